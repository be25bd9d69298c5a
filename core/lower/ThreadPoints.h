// Where a thread's vectors lie, in a nest's loops and in its tensors.
#pragma once

#include "core/lower/Arrays.h"
#include "core/lower/Buffers.h"
#include "core/lower/Expression.h"
#include "core/lower/Loops.h"

namespace tenon {

/// What a nest's threads take from the kernel around them.
struct WorkgroupContext {
  const sdk::Machine &machine;
  const Buffers &buffers;
  mlir::Value scratchpad;
  mlir::Value thread;
  /// The kernel's, as indices.
  mlir::ValueRange symbols;
  /// For a nest of a chain: the indices along the band, and whether the block is the short one.
  const Locals *locals = nullptr;
  mlir::ValueRange block = {};
  mlir::Value isShort = {};

  /// Does nothing for a workgroup of one.
  void emitBarrier(mlir::ImplicitLocOpBuilder &builder) const;
};

/// The constant part is kept apart, so that it can fold into an instruction's address.
struct Offset {
  mlir::Value base;
  int64_t constant = 0;
};

/// One vector of a thread: `width` elements along one loop.
struct Point {
  /// For each loop: which of its tiles, and where in that.
  Values tiles;
  llvm::SmallVector<Offset> offsets;
  unsigned along = 0;
  int64_t width = 1;
};

/// All tiles are whole, so that threads stay together at barriers. A point beyond the end of a loop
/// reads what the last one reads, and must not be stored or counted.
class ThreadPoints {
public:
  ThreadPoints(mlir::ImplicitLocOpBuilder &builder, const LoopNest &nest, const Tiling &tiling,
               const WorkgroupContext &context);

  /// Whether the point is before the ends of `loops`; null if it always is.
  mlir::Value isInside(const Point &point, llvm::ArrayRef<unsigned> loops);
  /// Whether a tile starts before the ends of the bounded parallel loops; null if there are none.
  mlir::Value isNeeded(mlir::ValueRange tiles);
  mlir::Value tileCount(unsigned loop);

  /// One of the nest's `reads`. `indices` gives those of a gather.
  mlir::Value read(mlir::Value value, const Point &point, Expression &indices);
  void write(mlir::Value vector, const Access &access, const Point &point);

  /// In an array that holds only the point's tile.
  Place placeInTile(llvm::ArrayRef<int64_t> strides, const Point &point);

  /// Either may be null, for true.
  mlir::Value both(mlir::Value first, mlir::Value second);
  mlir::Value constant(int64_t value);
  template <typename Op>
  mlir::Value apply(mlir::Value lhs, mlir::Value rhs) {
    return builder_.createOrFold<Op>(lhs, rhs);
  }

private:
  bool overhangs(unsigned loop) const;
  Offset indexOf(const Point &point, unsigned loop);
  Offset clampedIndexOf(const Point &point, unsigned loop);
  mlir::Value valueOf(const Offset &offset);
  void advance(Offset &position, const Offset &index, int64_t stride);
  Array arrayOf(const Access &access, mlir::Type element) const;
  Place placeOf(const Access &access, const Point &point, Expression *indices);
  Place spread(const Offset &first, int64_t stride, int64_t width);

  mlir::ImplicitLocOpBuilder &builder_;
  const LoopNest &nest_;
  const Tiling &tiling_;
  const WorkgroupContext &context_;
  /// For each loop: how far its tensors reach, and how far it runs if it is bounded.
  Values limits_;
  Values extents_;
};

} // namespace tenon
