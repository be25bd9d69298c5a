// Makes an imported model give its intermediate values, for finding where results go wrong.
#pragma once

#include "hal/Compiler.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

/// Replaces the outputs of `main`, and says where each new one comes from. Constants and tensors of
/// bounded size are left out.
std::vector<hal::ProbedValue> applyProbe(mlir::func::FuncOp main, const hal::Probe &probe);

} // namespace tenon
