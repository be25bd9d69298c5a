#pragma once

#include <mlir/Pass/Pass.h>
#include <tenon/sdk/Machine.h>

namespace tenon::cpu {

/// Rewrites each `vector.contract` as the instruction that `dot` describes.
std::unique_ptr<mlir::Pass> createLowerDotProductsPass(const sdk::Intrinsic &dot);

} // namespace tenon::cpu
