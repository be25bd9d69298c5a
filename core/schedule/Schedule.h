// The decisions that turn a loop nest into code: its tile sizes and its loop order.
#pragma once

#include "core/schedule/LoopNest.h"

namespace tenon {

/// Cores share the tiles of the parallel loops, and each runs the reduction loops inside a tile.
/// The last tile along a loop may be smaller than the others.
struct Schedule {
  /// For each loop.
  llvm::SmallVector<int64_t> tiles;
  /// The parallel loops, from the outermost.
  Loops order;
  /// The loop whose elements lie side by side in a tile.
  unsigned lanes = 0;
  /// At loop level, the most elements of that loop in one vector; otherwise 1.
  int64_t width = 1;

  /// The schedule that `attach` left on the nest.
  static Schedule of(const LoopNest &nest);
  void attach(const LoopNest &nest) const;

  int64_t tileCount(const LoopNest &nest, unsigned loop) const {
    return llvm::divideCeilSigned(nest.extents[loop], tiles[loop]);
  }
  int64_t tileCount(const LoopNest &nest, llvm::ArrayRef<unsigned> loops) const;
};

/// An access in terms of tiles.
struct TiledAccess {
  int64_t offset = 0;
  /// For each loop: the distance to the next tile, and to the next element in a tile.
  llvm::SmallVector<int64_t> tileSteps;
  llvm::SmallVector<int64_t> strides;
};

TiledAccess tiledAccess(const LoopNest &nest, const Schedule &schedule, const Access &access);

/// The loops other than the lanes loop that `access` uses.
Loops loopsAcrossLanes(const LoopNest &nest, const Schedule &schedule, const Access &access);

/// A packed constant is stored in the order in which it is read: a panel for each tile of the
/// lanes loop, then the other loops that it uses, then the lanes. The last panel ends in zeros.
/// Returns the sizes of those dimensions.
llvm::SmallVector<int64_t> packedShape(const LoopNest &nest, const Schedule &schedule,
                                       const Access &access);

/// The factor of a contraction that would be packed if `lanes` were the lanes loop: the only one
/// to use that parallel loop, if it is a constant that the kernel reads nowhere else.
mlir::BlockArgument packableFactor(const LoopNest &nest, unsigned lanes);

/// The number of elements in each of the kernel's buffers, with packing counted.
llvm::SmallVector<int64_t> bufferSizesOf(mlir::func::FuncOp kernel);

} // namespace tenon
