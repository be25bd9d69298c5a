// The composites `quantize` and `dequantize`, in which the importer states every quantized op.
#pragma once

#include "core/graph/Expressions.h"

namespace tenon::graph {

inline constexpr llvm::StringLiteral kQuantize = "quantize";
inline constexpr llvm::StringLiteral kDequantize = "dequantize";

/// A tensor and the rule by which integers stand for its numbers: `(integer - zero) * scale`.
struct Scaled {
  /// The integers, or for `quantize` the numbers.
  mlir::Value values;
  /// Of the numbers' element type.
  mlir::Value scale;
  /// Of the integers' element type, and of the shape of `scale`.
  mlir::Value zero;
  /// The axis of `values` for each axis of `scale`, in increasing order.
  Axes axes;
};

/// Rounds `values / scale` to even, then adds `zero`, and saturates.
mlir::Value quantize(Expressions &e, const Scaled &numbers);
mlir::Value dequantize(Expressions &e, const Scaled &integers);

/// The operands of `op`, if it is a static composite called `name`, one of the two above.
std::optional<Scaled> scaledOperand(mlir::Operation *op, llvm::StringRef name);

/// Transposes the values, and the scales and zero points to suit.
Scaled transposed(Expressions &e, const Scaled &tensor, llvm::ArrayRef<int64_t> permutation);

/// The parameter by which a composite states that it rounds halves to even.
mlir::NamedAttribute roundingParameter(mlir::Builder &builder);

/// f32 for the narrower floats, and otherwise `type`.
mlir::Type workingType(mlir::Type type);

} // namespace tenon::graph
