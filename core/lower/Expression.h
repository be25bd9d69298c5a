// A nest's values at loop level, as vectors.
#pragma once

#include "core/schedule/LoopNest.h"

#include <mlir/IR/IRMapping.h>

namespace tenon {

/// Computes the values for one vector of a tile, each once.
class Expression {
public:
  /// Gives the vector of one of the nest's `reads`. It may ask for the indices of a gather.
  using Read = std::function<mlir::Value(mlir::Value, Expression &)>;

  Expression(mlir::ImplicitLocOpBuilder &builder, const LoopNest &nest, int64_t width, Read read)
      : builder_(builder), nest_(nest), width_(width), read_(std::move(read)) {}

  mlir::Value operator()(mlir::Value value);

  /// Gives the reduction its result, for the epilogue.
  void setTotal(mlir::Value total) { vectors_.map(nest_.reduction->result, total); }

  /// `total` combined with the reduction's term, in one rounding if that is a product of floats.
  mlir::Value accumulate(mlir::Value total);

private:
  mlir::Value compute(mlir::Value value);

  mlir::ImplicitLocOpBuilder &builder_;
  const LoopNest &nest_;
  int64_t width_;
  Read read_;
  mlir::IRMapping vectors_;
};

/// Applies the combiner of the nest's reduction.
mlir::Value combine(mlir::ImplicitLocOpBuilder &builder, const LoopNest &nest, mlir::Value total,
                    mlir::Value term);

} // namespace tenon
