#include "core/lower/Panels.h"

#include "core/lower/VectorArithmetic.h"
#include "core/tn/Types.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;
using namespace mlir::arith;

namespace tenon {
namespace {

using enum Prefetcher::Into;

/// Far enough to hide the latency of an outer cache, and of main memory.
constexpr int64_t kLinesAheadOfCache = 12;
constexpr int64_t kLinesAheadOfMemory = 48;

Value stageOf(ImplicitLocOpBuilder &builder, const ScheduledNest &scheduled, Value bytes) {
  const auto type = MemRefType::get(panelSize(scheduled.nest, scheduled.schedule.tiling),
                                    storageTypeOf(scheduled.nest.vectorFactor().getType()));
  return memref::ViewOp::create(builder, type, bytes, ConstantIndexOp::create(builder, 0),
                                ValueRange());
}

/// A row of lanes for each term, and the same place for every tile.
TiledAccess stagedLayout(const LoopNest &nest, const Tiling &tiling, const Access &factor) {
  TiledAccess layout;
  layout.strides.assign(nest.loopCount(), 0);
  int64_t stride = tiling.tiles[nest.lanes];
  const Loops reductions = nest.reductionLoops();
  for (const unsigned loop : llvm::reverse(reductions))
    if (factor.uses(loop))
      layout.strides[loop] = std::exchange(stride, stride * nest.extents[loop]);
  layout.tileSteps = computeElementwiseMul(layout.strides, tiling.tiles);
  layout.strides[nest.lanes] = 1;
  return layout;
}

} // namespace

int64_t stagedBytes(const ScheduledNest &scheduled) {
  const auto &[nest, schedule] = scheduled;
  if (!schedule.tiling.isStaged)
    return 0;
  return panelSize(nest, schedule.tiling) * tn::elementBytes(nest.vectorFactor().getType());
}

Panels::Panels(ImplicitLocOpBuilder &builder, const ScheduledNest &scheduled,
               const LoopContext &context, TileLoops &loops)
    : builder_(builder), nest_(scheduled.nest), tiling_(scheduled.schedule.tiling), loops_(loops),
      factor_(nest_.read(nest_.vectorFactor())), readers_(panelReaders(nest_, tiling_)),
      source_(context.buffers.of(factor_)),
      buffer_(tiling_.isStaged ? stageOf(builder, scheduled, context.stage) : source_),
      layout_((tiling_.isStaged ? stagedLayout : tiledAccess)(nest_, tiling_, factor_)),
      prefetcher_(builder, context.machine, buffer_),
      scalarPrefetcher_(builder, context.machine,
                        context.buffers.of(nest_.read(nest_.scalarFactor()))) {}

Value Panels::plus(Value position, int64_t distance) {
  return builder_.createOrFold<AddIOp>(position, loops_.constant(distance));
}

Value Panels::numberOf(const Tile &tile, ArrayRef<unsigned> loops) {
  Value number = loops_.constant(0);
  for (const unsigned loop : loops) {
    number = builder_.createOrFold<MulIOp>(number, loops_.constant(tiling_.tileCount(nest_, loop)));
    number = builder_.createOrFold<AddIOp>(number, tile.indices[loop]);
  }
  return number;
}

Tile Panels::cornerOf(Tile step) {
  for (const unsigned loop : nest_.reductionLoops())
    step.indices[loop] = loops_.constant(0);
  return step;
}

void Panels::prepare(const Tile &tile) {
  if (!tiling_.isStaged)
    return;
  const Value isNewPanel =
      CmpIOp::create(builder_, CmpIPredicate::eq, numberOf(tile, readers_), loops_.constant(0));
  emitIf(builder_, OrIOp::create(builder_, isNewPanel, tile.isFirst), [&] { stage(tile); });
}

void Panels::stage(const Tile &tile) {
  const auto row = VectorType::get(tile.sizes[nest_.lanes], getElementTypeOrSelf(buffer_));
  loops_.forEachStep(tile, {}, [&](const Tile &step, ValueRange) {
    const Value from = loops_.offsetOf(factor_, step);
    const Value to = loops_.offsetOf(layout_, step);
    for (const int64_t term : llvm::seq(step.sizes.back())) {
      const Value lanes =
          vector::LoadOp::create(builder_, row, source_, plus(from, term * factor_.strides.back()));
      vector::StoreOp::create(builder_, lanes, buffer_, plus(to, term * layout_.strides.back()));
    }
    return Values();
  });
}

Value Panels::load(const Tile &step, ArrayRef<int64_t> offsets, int64_t count) {
  const Value start =
      tiling_.isStaged ? loops_.offsetOf(layout_, step) : loops_.offsetOf(factor_, step);
  return vector::LoadOp::create(builder_, VectorType::get(count, getElementTypeOrSelf(buffer_)),
                                buffer_, plus(start, linearize(offsets, layout_.strides)));
}

void Panels::prefetch(const Tile &step, int64_t offset) {
  if (offset == 0)
    prefetchNextScalars(step);
  if (!prefetcher_.pays(cast<MemRefType>(buffer_.getType()).getNumElements(), FirstCache))
    return;
  const bool isReused = tiling_.tileCount(nest_, readers_) > 1;
  if (isReused && offset == 0 && factor_.isPacked)
    prefetchNextPanel(step);
  if (isReused && !prefetcher_.pays(panelSize(nest_, tiling_), FirstCache))
    return;
  const int64_t line = prefetcher_.line();
  const int64_t ahead = (isReused ? kLinesAheadOfCache : kLinesAheadOfMemory) * line;
  const int64_t row = layout_.strides.back();
  prefetcher_.fetch(loops_.offsetOf(layout_, step),
                    ahead + llvm::divideCeilSigned(offset * row, line) * line,
                    ahead + (offset + tiling_.depth) * row, FirstCache);
}

/// Each step of each reader takes an even share, so main memory is never waited for.
void Panels::prefetchNextPanel(const Tile &step) {
  Loops loops = readers_;
  loops.append(nest_.reductionLoops());
  const Value start = loops_.offsetOf(layout_, cornerOf(step));
  prefetchShare(prefetcher_, start, panelSize(nest_, tiling_), step, loops);
}

/// Hardware is slow to notice the rows that a tile starts on. If those are one run of a large
/// tensor, each step of the tile before takes a share.
void Panels::prefetchNextScalars(const Tile &step) {
  const Access &scalars = nest_.read(nest_.scalarFactor());
  if (readers_.empty() || readers_.back() < nest_.lanes || scalars.isLocal || scalars.isPacked ||
      !scalars.indirections.empty() ||
      !scalarPrefetcher_.pays(cast<ShapedType>(scalars.tensor.getType()).getNumElements(),
                              OuterCache))
    return;
  const Loops reductions = nest_.reductionLoops();
  const int64_t size = tiledAccess(nest_, tiling_, scalars).tileSteps[readers_.back()];
  if (size != tiling_.tiles[readers_.back()] * tileVolume(nest_.extents, reductions))
    return;
  const Value start = loops_.offsetOf(scalars, cornerOf(step));
  prefetchShare(scalarPrefetcher_, start, size, step, reductions);
}

void Panels::prefetchShare(Prefetcher &prefetcher, Value start, int64_t size, const Tile &step,
                           ArrayRef<unsigned> loops) {
  const int64_t share = llvm::divideCeilSigned(size, tiling_.tileCount(nest_, loops));
  const Value done = builder_.createOrFold<MulIOp>(numberOf(step, loops), loops_.constant(share));
  prefetcher.fetch(builder_.createOrFold<AddIOp>(start, done), size, size + share, OuterCache);
}

} // namespace tenon
