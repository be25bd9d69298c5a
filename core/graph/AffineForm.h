// Float arithmetic between quantized tensors, as a sum of integer tensors times constants.
#pragma once

#include "core/graph/Expressions.h"

namespace tenon::graph {

/// One number for a whole tensor, or one for each position along a form's `axes`.
using Coefficient = llvm::SmallVector<double>;

struct AffineForm {
  struct Term {
    /// Of i8 or i32.
    mlir::Value integers;
    Coefficient factor;
  };
  llvm::SmallVector<Term, 2> terms;
  Coefficient offset = {0};
  Axes axes = {};

  void scaleBy(const Coefficient &factor);
};

/// The form of the floats `value`, if it has one with a term. The integers of a sum over
/// dequantized elements, or of a product of two, are new `integer_*` composites. It may leave
/// unused ops behind.
std::optional<AffineForm> affineFormOf(Expressions &e, mlir::Value value);

} // namespace tenon::graph
