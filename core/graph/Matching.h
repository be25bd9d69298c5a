// Questions about float arithmetic, for the passes that look for a formula in it.
#pragma once

#include "core/graph/Expressions.h"

namespace tenon::graph {

using Extents = llvm::SmallVector<tn::Extent>;

inline Extents extentsOf(mlir::Value tensor) {
  return tn::extentsOf(tensor.getType());
}

/// The axes of `tensor` whose size is not 1.
Axes wideAxes(mlir::Value tensor);

/// The sizes along those axes.
Extents wideSizes(mlir::Value tensor);

/// Whether `op` is a reshape or a broadcast that gives just its input's elements, in their order.
bool onlyReshapes(mlir::Operation *op);

/// What `value` was before any such ops.
mlir::Value unshaped(mlir::Value value);

/// The axes of the result along which the elements differ.
Axes varyingAxes(tn::BroadcastOp broadcast);

/// The float that fills `value`, if that is a splat.
std::optional<double> splatNumber(mlir::Value value);

/// The definition of `unshaped(value)`, if it is a map of `kind`.
tn::MapOp mapOf(mlir::Value value, tn::MapKind kind);

struct WithNumber {
  mlir::Value tensor;
  double number;
};

/// The terms of a sum of a tensor and a splat.
std::optional<WithNumber> asShifted(mlir::Value value);

/// The factors of a product of a tensor and a splat. A divisor counts as its reciprocal.
std::optional<WithNumber> asScaled(mlir::Value value);

/// Whether `actual` is `exact`, but for two roundings to the elements of `like`, or to f32.
bool isRoundingOf(double actual, double exact, mlir::Value like);

} // namespace tenon::graph
