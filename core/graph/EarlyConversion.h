// A conversion that keeps the order of elements gives the same result before an op that only
// selects elements as after it. Done first, it lets that op work on the narrower type.
#pragma once

#include "core/graph/Expressions.h"

namespace tenon::graph {

/// The operands from which `op` picks its elements, by position or by order. None if it computes.
mlir::ValueRange selectedOperands(mlir::Operation *op);

/// Converts tensors as close to their sources as it can, and each only once.
class EarlyConversion {
public:
  /// Builds the conversion, which must be elementwise, never decreasing, and need no other value.
  using Apply = std::function<mlir::Value(Expressions &, mlir::Value)>;
  /// The tensor that `Apply` would only restore; otherwise null.
  using Undo = std::function<mlir::Value(mlir::Value)>;

  EarlyConversion(Apply apply, Undo undo) : apply_(std::move(apply)), undo_(std::move(undo)) {}

  /// The result is defined right after `x` or before it. The old ops stay.
  mlir::Value convert(mlir::Value x);

private:
  /// The values to convert in place of `x`.
  mlir::ValueRange sourcesOf(mlir::Value x) const;
  mlir::Value build(mlir::Value x) const;

  Apply apply_;
  Undo undo_;
  llvm::DenseMap<mlir::Value, mlir::Value> converted_;
};

} // namespace tenon::graph
