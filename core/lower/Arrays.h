// Loads and stores of a workgroup's threads, in a kernel's buffers and in the scratchpad.
#pragma once

#include <mlir/IR/Builders.h>

namespace tenon {

/// The elements of one tensor, of a `tn` type.
struct Array {
  mlir::Value buffer;
  mlir::Type element;
  /// If the buffer is the scratchpad: the first word, and the number of elements. The high words of
  /// 64-bit elements follow all the low ones.
  std::optional<int64_t> address = std::nullopt;
  int64_t count = 0;
};

/// Where a vector's elements lie in an array.
struct Place {
  /// Of the first, or of each if they are not adjacent or all the same.
  llvm::SmallVector<mlir::Value, 1> positions;
  int64_t width = 1;
  bool isRepeated = false;
  /// Whether adjacent elements start at a multiple of their number.
  bool isAligned = false;
};

/// The vectors are those of VectorArithmetic.h.
mlir::Value loadVector(mlir::ImplicitLocOpBuilder &builder, const Array &array, const Place &place);
void storeVector(mlir::ImplicitLocOpBuilder &builder, mlir::Value vector, const Array &array,
                 const Place &place);

/// A vector of one.
mlir::Value laneOf(mlir::ImplicitLocOpBuilder &builder, mlir::Value vector, int64_t lane);

/// Joins vectors of one.
mlir::Value joinLanes(mlir::ImplicitLocOpBuilder &builder, mlir::ValueRange lanes);

} // namespace tenon
