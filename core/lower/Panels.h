// Has the panels of a contraction's vector factor at hand when its tiles read them.
#pragma once

#include "core/lower/Prefetcher.h"
#include "core/lower/TileLoops.h"
#include "core/lower/VectorEmitter.h"

namespace tenon {

/// The bytes of the stack that the nest needs, to stage a panel.
int64_t stagedBytes(const ScheduledNest &scheduled);

/// A panel is read where it lies, or from a copy if the schedule stages it. Where the machine
/// prefetches, the tiles that read one packed panel bring the next from main memory between them,
/// and each tile brings the scalars of the next.
class Panels {
public:
  /// The nest must have a vector factor.
  Panels(mlir::ImplicitLocOpBuilder &builder, const ScheduledNest &scheduled,
         const LoopContext &context, TileLoops &loops);

  /// Comes before the steps of each tile.
  void prepare(const Tile &tile);

  /// Comes before the terms from `offset` along the last loop of a step.
  void prefetch(const Tile &step, int64_t offset);

  /// The `count` elements from `offsets` in a step, if they lie side by side.
  mlir::Value load(const Tile &step, llvm::ArrayRef<int64_t> offsets, int64_t count);

private:
  mlir::Value plus(mlir::Value position, int64_t distance);
  /// Which of the tiles along `loops` it is, in row-major order.
  mlir::Value numberOf(const Tile &tile, llvm::ArrayRef<unsigned> loops);
  /// The first step of its tile.
  Tile cornerOf(Tile step);
  void stage(const Tile &tile);
  void prefetchNextPanel(const Tile &step);
  void prefetchNextScalars(const Tile &step);
  /// The steps along `loops` read `size` elements from `start`, and share the fetch of the next.
  void prefetchShare(Prefetcher &prefetcher, mlir::Value start, int64_t size, const Tile &step,
                     llvm::ArrayRef<unsigned> loops);

  mlir::ImplicitLocOpBuilder &builder_;
  const LoopNest &nest_;
  const Tiling &tiling_;
  TileLoops &loops_;
  const Access &factor_;
  Loops readers_;
  mlir::Value source_;
  /// Where the steps read.
  mlir::Value buffer_;
  TiledAccess layout_;
  Prefetcher prefetcher_;
  Prefetcher scalarPrefetcher_;
};

} // namespace tenon
