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

/// Far enough to hide the latency of an outer cache.
constexpr int64_t kLinesAhead = 12;
/// The hints of `memref.prefetch`.
constexpr uint32_t kIntoFirstCache = 3;
constexpr uint32_t kIntoOuterCache = 2;

const sdk::Memory *firstCacheOf(const sdk::Machine &machine) {
  const sdk::Memory *first = nullptr;
  for (const sdk::Memory &memory : machine.memories)
    first = memory.kind == TENON_MEMORY_CACHE ? &memory : first;
  return first;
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
      source_(context.buffers.of(factor_)), buffer_(source_),
      layout_(tiledAccess(nest_, tiling_, factor_)) {
  const Type element = storageTypeOf(nest_.vectorFactor().getType());
  const int64_t size = panelSize(nest_, tiling_);
  if (tiling_.isStaged) {
    buffer_ = memref::ViewOp::create(builder, MemRefType::get(size, element), context.stage,
                                     loops.constant(0), ValueRange());
    layout_ = stagedLayout(nest_, tiling_, factor_);
  }

  const sdk::Memory *cache = firstCacheOf(context.machine);
  if (!cache || !(factor_.isPacked || tiling_.isStaged) ||
      !context.machine.findEngine(TENON_ENGINE_VECTOR)->hasFlags(TENON_ENGINE_PREFETCHES))
    return;
  // The other factor needs half of the cache.
  const int64_t room = static_cast<int64_t>(cache->size) / 2 / tn::elementBytes(element);
  if (cast<MemRefType>(buffer_.getType()).getNumElements() > room)
    line_ =
        llvm::divideCeilSigned(static_cast<int64_t>(cache->alignment), tn::elementBytes(element));
  staysInFirstCache_ = size <= room && tiling_.tileCount(nest_, readers_) > 1;
}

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
  if (line_ == 0)
    return;
  if (offset == 0 && factor_.isPacked)
    prefetchNextPanel(step);
  if (staysInFirstCache_)
    return;
  const int64_t row = layout_.strides.back();
  const int64_t first = llvm::divideCeilSigned(offset * row, line_) * line_;
  for (int64_t start = first; start < (offset + tiling_.depth) * row; start += line_)
    emitPrefetch(plus(loops_.offsetOf(layout_, step), start + kLinesAhead * line_),
                 kIntoFirstCache);
}

/// Each step of each reader takes an even share, so main memory is never waited for.
void Panels::prefetchNextPanel(const Tile &step) {
  if (tiling_.tileCount(nest_, readers_) == 1)
    return;
  Loops loops = readers_;
  loops.append(nest_.reductionLoops());
  const int64_t size = panelSize(nest_, tiling_);
  const int64_t share = llvm::divideCeilSigned(size, tiling_.tileCount(nest_, loops));

  Tile corner = step;
  for (const unsigned loop : nest_.reductionLoops())
    corner.indices[loop] = loops_.constant(0);
  const Value done = builder_.createOrFold<MulIOp>(numberOf(step, loops), loops_.constant(share));
  const Value position = builder_.createOrFold<AddIOp>(loops_.offsetOf(layout_, corner), done);
  for (int64_t start = 0; start < share; start += line_)
    emitPrefetch(plus(position, size + start), kIntoOuterCache);
}

void Panels::emitPrefetch(Value position, uint32_t locality) {
  memref::PrefetchOp::create(builder_, buffer_, position, /*isWrite=*/false, locality,
                             /*isDataCache=*/true);
}

} // namespace tenon
