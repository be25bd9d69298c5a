// Real factors as the operands of `tn.map "requantize"`.
#pragma once

#include "core/graph/Expressions.h"

namespace tenon::graph {

/// i32 tensors that stand for `multiplier / 2^shift`.
struct FixedPoint {
  mlir::Value multiplier;
  mlir::Value shift;
};

/// Constants of `shape` with 31 bits of each of `factors`, so an f32 is exact; or scalars, if the
/// factors are all equal. Nothing if there is none, or one is too large or not a number.
std::optional<FixedPoint> fixedPoint(Expressions &e, llvm::ArrayRef<double> factors,
                                     llvm::ArrayRef<int64_t> shape);

/// `round(x * factor) + offset`, saturated to the offset's type. Each of `factor` and `offset` is
/// a scalar, lies along `axes` of `x`, or has its shape.
mlir::Value requantize(Expressions &e, mlir::Value x, FixedPoint factor, mlir::Value offset,
                       llvm::ArrayRef<int64_t> axes);

} // namespace tenon::graph
