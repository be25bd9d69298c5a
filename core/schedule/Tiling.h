// The sizes of a nest's tiles, and where the elements of a tile lie.
#pragma once

#include "core/schedule/LoopNest.h"

namespace tenon {

/// Cores share the tiles of the parallel loops, and each runs the reduction loops inside a tile.
/// The last tile along a loop may be smaller than the others.
struct Tiling {
  /// For each loop.
  llvm::SmallVector<int64_t> tiles;
  /// At loop level, the most elements of the lanes loop in one vector; otherwise 1.
  int64_t width = 1;
  /// With workgroups: for each loop, how many threads share a tile along it. They take its elements
  /// in turn, or its vectors. At most one reduction loop has several.
  llvm::SmallVector<int64_t> threads = {};
  /// Whether those threads bring each step's part of both factors to the scratchpad, and read it
  /// there. The step is then the tile of the last loop.
  bool isStaged = false;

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

TiledAccess tiledAccess(const LoopNest &nest, const Tiling &tiling, const Access &access);

/// Whether the elements of `access` lie side by side along `loop`.
bool isContiguous(const LoopNest &nest, const Tiling &tiling, const Access &access, unsigned loop);

/// The loops other than the lanes loop that `access` uses.
Loops loopsAcrossLanes(const LoopNest &nest, const Access &access);

/// A packed constant is stored in the order in which it is read: a panel for each tile of the
/// lanes loop, then the other loops that it uses, then the lanes. The last panel ends in zeros.
/// Returns the sizes of those dimensions.
llvm::SmallVector<int64_t> packedShape(const LoopNest &nest, const Tiling &tiling,
                                       const Access &access);

} // namespace tenon
