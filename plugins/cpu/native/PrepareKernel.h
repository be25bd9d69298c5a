#pragma once

#include <mlir/Pass/Pass.h>

namespace tenon::cpu {

/// Expands into vector arithmetic what LLVM would do with a call for each element: exp, log, tanh
/// and erf of f32, and conversions between f32 and bf16. Also drops the attributes of the kernel's
/// arguments, which mean nothing to LLVM.
std::unique_ptr<mlir::Pass> createPrepareKernelPass();

} // namespace tenon::cpu
