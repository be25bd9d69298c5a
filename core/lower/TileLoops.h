// The loops over a nest's tiles at loop level.
#pragma once

#include "core/lower/Loops.h"
#include "core/schedule/Tiling.h"

namespace tenon {

/// One tile. Its sizes are static: a remainder gets its own copy of the code.
struct Tile {
  /// For each loop, which of its tiles this is. The reduction loops are at 0 outside their loops.
  llvm::SmallVector<mlir::Value> indices;
  llvm::SmallVector<int64_t> sizes;
  /// In the step of a bounded reduction that crosses its extent, how many lanes count; else null.
  mlir::Value validLanes;
  /// Whether it is the first of its share.
  mlir::Value isFirst;
};

/// The value of a bounded extent. Clamping keeps every access inside its buffer, whatever the
/// symbols are.
mlir::Value emitExtent(mlir::ImplicitLocOpBuilder &builder, mlir::AffineExpr extent, int64_t bound,
                       mlir::ValueRange block, mlir::ValueRange symbols);

/// Emits `scf` loops and `arith` index computations at the builder's insertion point.
class TileLoops {
public:
  using TileBody = llvm::function_ref<void(const Tile &)>;
  using StepBody = llvm::function_ref<Values(const Tile &, mlir::ValueRange)>;

  /// `block` has the indices along the band, if the nest has one, and `symbols` the kernel's.
  TileLoops(mlir::ImplicitLocOpBuilder &builder, const LoopNest &nest, const Tiling &tiling,
            mlir::ValueRange block, mlir::ValueRange symbols);

  /// Runs `body` on the `part`th of `parts` even shares of the parallel tiles.
  void forEachTile(mlir::Value part, mlir::Value parts, TileBody body);

  /// Runs `body` on each step of the tile's reduction, passing on the values that it returns.
  Values forEachStep(const Tile &tile, mlir::ValueRange initial, StepBody body);

  /// The position of the tile's first element.
  mlir::Value offsetOf(const Access &access, const Tile &tile);
  /// The same in a buffer that does not move with the blocks.
  mlir::Value offsetOf(const TiledAccess &access, const Tile &tile);

  mlir::Value constant(int64_t value);

private:
  template <typename Op>
  mlir::Value apply(mlir::Value lhs, mlir::Value rhs) {
    return builder_.createOrFold<Op>(lhs, rhs);
  }

  mlir::Value tileCount(unsigned loop);
  void splitRemainders(Tile tile, unsigned loop, TileBody body);
  Values stepThrough(Tile tile, unsigned firstLoop, mlir::ValueRange carried, StepBody body);
  Values stepToExtent(Tile tile, unsigned loop, mlir::ValueRange carried, StepBody body);

  mlir::ImplicitLocOpBuilder &builder_;
  const LoopNest &nest_;
  const Tiling &tiling_;
  mlir::ValueRange block_;
  /// For each loop, null unless it is bounded.
  Values extents_;
};

} // namespace tenon
