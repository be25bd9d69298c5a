// The sizes of a nest's tiles, and where the elements of a tile lie.
#pragma once

#include "core/schedule/LoopNest.h"

#include <tenon/sdk/Machine.h>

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
  /// there. The step is then the tile of the last loop. Without workgroups: whether a core copies
  /// each panel of the vector factor to its stack, and reads it there.
  bool isStaged = false;
  /// How many terms along the last loop each lane sums at once, in a dot product.
  int64_t depth = 1;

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

/// The loops that `access` uses, the lanes loop among them.
Loops loopsOf(const LoopNest &nest, const Access &access);

/// A packed constant is stored in the order in which it is read: by the loops that it uses, with
/// the lanes loop in whole tiles, and then the lanes. The terms of one dot product lie side by side
/// in each lane. What the last tile and the last dot product lack is zeros. Returns the sizes of
/// those dimensions.
llvm::SmallVector<int64_t> packedShape(const LoopNest &nest, const Tiling &tiling,
                                       const Access &access);

/// The elements of a panel: what one tile reads of a contraction's vector factor.
int64_t panelSize(const LoopNest &nest, const Tiling &tiling);

/// The innermost parallel loops, as far as all their tiles read one panel.
Loops panelReaders(const LoopNest &nest, const Tiling &tiling);

/// The vector engine's dot product, if a machine at loop level has one and no workgroups.
const sdk::Intrinsic *dotProductOf(const sdk::Machine &machine);

} // namespace tenon
