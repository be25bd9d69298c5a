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

/// The rule of a whole i8 tensor, known at compile time. Its scale is positive.
struct Grid {
  double scale;
  double zero;
  /// The type of the numbers.
  mlir::Type real;

  Scaled over(Expressions &e, mlir::Value values) const;
  bool operator==(const Grid &) const = default;
};

std::optional<Grid> gridOf(const Scaled &tensor);

/// Rounds `values / scale` to even, then adds `zero`, and saturates.
mlir::Value quantize(Expressions &e, const Scaled &numbers);
mlir::Value dequantize(Expressions &e, const Scaled &integers);

/// The operands of `op`, if it is a composite called `name`, one of the two above.
std::optional<Scaled> scaledOperand(mlir::Operation *op, llvm::StringRef name);

/// The i8 tensor that `value` dequantizes, perhaps through views or a border of zeros, which are
/// redone on the integers. It may leave unused ops behind.
std::optional<Scaled> integersOf(Expressions &e, mlir::Value value);

/// Transposes the values, and the scales and zero points to suit.
Scaled transposed(Expressions &e, const Scaled &tensor, llvm::ArrayRef<int64_t> permutation);

// The parameters by which a composite states the axes along which its scales vary, that it sums in
// 32 bits, and that it rounds halves to even.
mlir::NamedAttribute axesParameter(mlir::Builder &builder, llvm::ArrayRef<int64_t> axes);
mlir::NamedAttribute accumulatorParameter(mlir::Builder &builder);
mlir::NamedAttribute roundingParameter(mlir::Builder &builder);

/// f32 for the narrower floats, and otherwise `type`.
mlir::Type workingType(mlir::Type type);

} // namespace tenon::graph
