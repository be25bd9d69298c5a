#include "core/lower/VectorEmitter.h"

#include "core/lower/Expression.h"
#include "core/lower/Panels.h"
#include "core/lower/VectorArithmetic.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;

namespace tenon {
namespace {

/// One vector of a tile: `width` elements along the lanes loop, from `offsets` in the tile.
struct Strip {
  SmallVector<int64_t> offsets;
  int64_t width = 1;
};

/// Unrolls each tile into vectors, which a back end keeps in registers.
class VectorEmitter {
public:
  VectorEmitter(ImplicitLocOpBuilder &builder, const ScheduledNest &scheduled,
                const LoopContext &context)
      : builder_(builder), nest_(scheduled.nest), tiling_(scheduled.schedule.tiling),
        lanes_(nest_.lanes), loops_(builder, nest_, tiling_, context.block, context.symbols),
        buffers_(context.buffers), machine_(context.machine) {
    if (const Value factor = nest_.vectorFactor();
        factor && (nest_.read(factor).isPacked || tiling_.isStaged))
      panels_.emplace(builder, scheduled, context, loops_);
  }

  void emit(Value part, Value parts) {
    loops_.forEachTile(part, parts, [&](const Tile &tile) {
      const SmallVector<Strip, 0> results = resultStrips(tile);
      if (nest_.vectorFactor())
        prefetchNextRows(tile, results);
      Values totals;
      if (nest_.reduction)
        totals = nest_.isParallel(lanes_) ? reduceWithinLanes(tile, results)
                                          : reduceAcrossLanes(tile, results);
      const size_t perRow =
          nest_.isParallel(lanes_) ? llvm::divideCeil(tile.sizes[lanes_], tiling_.width) : 1;
      for (size_t first = 0; first < results.size(); first += perRow)
        finishRow(tile, ArrayRef(results).slice(first, perRow),
                  totals.empty() ? ValueRange() : ValueRange(totals).slice(first, perRow));
    });
  }

private:
  /// Where tiles follow one another down a column, hardware cannot foresee the rows that the next
  /// one's epilogue reads and writes.
  void prefetchNextRows(const Tile &tile, ArrayRef<Strip> results) {
    const Loops readers = llvm::filter_to_vector(panelReaders(nest_, tiling_), [&](unsigned loop) {
      return tiling_.tileCount(nest_, loop) > 1;
    });
    if (readers.empty() || tiling_.tileCount(nest_, lanes_) == 1)
      return;
    SmallVector<const Access *> accesses(llvm::make_pointer_range(nest_.writes));
    for (const Value value : nest_.expression(nest_.stored))
      if (nest_.reads.contains(value))
        accesses.push_back(&nest_.read(value));
    for (const Access *access : accesses) {
      if (!isContiguous(*access) || access->isLocal || !access->indirections.empty() ||
          !access->uses(readers.back()))
        continue;
      Prefetcher prefetcher(builder_, machine_, buffers_.of(*access));
      if (!prefetcher.pays(cast<ShapedType>(access->tensor.getType()).getNumElements(),
                           Prefetcher::Into::OuterCache))
        continue;
      const int64_t next = tiledAccess(nest_, tiling_, *access).tileSteps[readers.back()];
      for (const Strip &strip : results)
        if (strip.offsets[lanes_] == 0)
          prefetcher.fetch(positionOf(*access, tile, strip, 0), next, next + tile.sizes[lanes_],
                           Prefetcher::Into::OuterCache);
    }
  }

  /// A row is one long vector here, so that the operations on its strips alternate and overlap.
  void finishRow(const Tile &tile, ArrayRef<Strip> strips, ValueRange totals) {
    Strip row = strips.front();
    for (const Strip &strip : strips.drop_front())
      row.width += strip.width;
    Expression expression = expressionFor(tile, row);
    if (nest_.reduction)
      expression.setTotal(joinVectors(builder_, totals));
    for (const Access &write : nest_.writes)
      store(expression(nest_.stored), write, tile, row);
  }

  /// Cuts the lanes loop of `tile` into vectors, in the row that `row` starts.
  SmallVector<Strip, 0> stripsOfRow(const Tile &tile, SmallVector<int64_t> row) const {
    SmallVector<Strip, 0> strips;
    for (; row[lanes_] < tile.sizes[lanes_]; row[lanes_] += tiling_.width)
      strips.push_back({row, std::min(tiling_.width, tile.sizes[lanes_] - row[lanes_])});
    return strips;
  }

  SmallVector<Strip, 0> resultStrips(const Tile &tile) const {
    SmallVector<int64_t> rows(nest_.loopCount(), 1);
    for (const unsigned loop : nest_.parallelLoops())
      rows[loop] = loop == lanes_ ? 1 : tile.sizes[loop];
    SmallVector<Strip, 0> strips;
    for (const int64_t index : llvm::seq(computeProduct(rows))) {
      const SmallVector<int64_t> row = delinearize(index, computeStrides(rows));
      if (nest_.isParallel(lanes_))
        strips.append(stripsOfRow(tile, row));
      else
        strips.push_back({row});
    }
    return strips;
  }

  /// Each lane is a result of its own.
  Values reduceWithinLanes(const Tile &tile, ArrayRef<Strip> results) {
    const Values initial =
        llvm::map_to_vector(results, [&](const Strip &strip) { return identity(strip.width); });
    if (panels_)
      panels_->prepare(tile);
    return loops_.forEachStep(tile, initial, [&](const Tile &step, ValueRange totals) {
      return nest_.vectorFactor() ? stepByTerms(step, results, totals)
                                  : stepByResults(step, results, totals);
    });
  }

  /// The rows of an outer product share each term's vectors, so they take the terms together.
  Values stepByTerms(const Tile &step, ArrayRef<Strip> results, Values totals) {
    for (int64_t term = 0; term < termsOf(step); term += tiling_.depth) {
      if (panels_)
        panels_->prefetch(step, term);
      for (auto [strip, total] : llvm::zip_equal(results, totals))
        total = tiling_.depth > 1 ? addDotProducts(total, step, atTerm(strip, term))
                                  : accumulate(total, step, atTerm(strip, term));
    }
    return totals;
  }

  /// The windows of neighbouring rows overlap, so what one loads serves the next.
  Values stepByResults(const Tile &step, ArrayRef<Strip> results, Values totals) {
    for (int64_t lane = 0; lane < step.sizes[lanes_]; lane += tiling_.width)
      for (auto [strip, total] : llvm::zip_equal(results, totals))
        if (strip.offsets[lanes_] == lane)
          for (const int64_t term : llvm::seq(termsOf(step)))
            total = accumulate(total, step, atTerm(strip, term));
    return totals;
  }

  /// A reduction of one term has no loop.
  int64_t termsOf(const Tile &step) const {
    return nest_.parallelCount == nest_.loopCount() ? 1 : step.sizes.back();
  }

  static Strip atTerm(Strip strip, int64_t term) {
    strip.offsets.back() += term;
    return strip;
  }

  /// The panel has zeros for the terms that the last dot product lacks, so any scalars will do.
  Value addDotProducts(Value total, const Tile &step, const Strip &strip) {
    const Access &access = nest_.read(nest_.scalarFactor());
    const int64_t count = std::min(tiling_.depth, step.sizes.back() - strip.offsets.back());
    const Type element = nest_.scalarFactor().getType();
    Value scalars = vector::LoadOp::create(builder_, VectorType::get(count, storageTypeOf(element)),
                                           buffers_.of(access), positionOf(access, step, strip, 0));
    if (count < tiling_.depth) {
      const auto mask =
          llvm::map_to_vector(llvm::seq(tiling_.depth), [&](int64_t term) { return term % count; });
      scalars = vector::ShuffleOp::create(builder_, scalars, scalars, mask);
    }
    if (element.isUnsignedInteger())
      scalars = mapVectors(builder_, tn::MapKind::Cast, scalars, element, builder_.getI16Type());
    const Value vectors = panels_->load(step, strip.offsets, strip.width * tiling_.depth);
    return dotProducts(builder_, vectors, scalars, total);
  }

  /// The lanes hold partial results, which are combined after the loops.
  Values reduceAcrossLanes(const Tile &tile, ArrayRef<Strip> results) {
    const SmallVector<Strip, 0> wholeRow = stripsOfRow(tile, results.front().offsets);
    const size_t perRow = wholeRow.size();
    const Values initial(results.size() * perRow, identity(wholeRow.front().width));
    const Values partials =
        loops_.forEachStep(tile, initial, [&](const Tile &step, ValueRange old) {
          Values updated = old;
          for (auto [row, result] : llvm::enumerate(results))
            for (auto [column, strip] : llvm::enumerate(stripsOfRow(step, result.offsets)))
              updated[row * perRow + column] = accumulate(old[row * perRow + column], step, strip);
          return updated;
        });

    Values totals;
    for (ArrayRef<Value> rest = partials; !rest.empty(); rest = rest.drop_front(perRow)) {
      Value total = rest.front();
      for (const Value partial : rest.slice(1, perRow - 1))
        total = combine(builder_, nest_, total, partial);
      totals.push_back(reduceVector(builder_, nest_.reduction->combiner, total, totalType()));
    }
    return totals;
  }

  Value accumulate(Value total, const Tile &step, const Strip &strip) {
    Expression expression = expressionFor(step, strip);
    const int64_t width = cast<VectorType>(total.getType()).getNumElements();
    if (!step.validLanes && strip.width == width)
      return expression.accumulate(total);
    Value terms = expression(nest_.reduction->term);
    if (step.validLanes)
      terms = maskWithIdentity(terms, strip, step.validLanes);
    if (strip.width < width)
      terms = padWithIdentity(terms, strip.width, width);
    return combine(builder_, nest_, total, terms);
  }

  Value maskWithIdentity(Value vector, const Strip &strip, Value validLanes) {
    const auto first = static_cast<int32_t>(strip.offsets[lanes_]);
    const Value lanes = arith::ConstantOp::create(
        builder_,
        builder_.getI32VectorAttr(llvm::to_vector(llvm::seq<int32_t>(first, first + strip.width))));
    const Value count = arith::IndexCastOp::create(builder_, builder_.getI32Type(), validLanes);
    const Value limit = vector::BroadcastOp::create(builder_, lanes.getType(), count);
    const Value isValid = arith::CmpIOp::create(builder_, arith::CmpIPredicate::slt, lanes, limit);
    return arith::SelectOp::create(builder_, isValid, vector, identity(strip.width));
  }

  Value padWithIdentity(Value vector, int64_t from, int64_t to) {
    const SmallVector<int64_t> mask =
        llvm::map_to_vector(llvm::seq(to), [&](int64_t lane) { return std::min(lane, from); });
    return vector::ShuffleOp::create(builder_, vector, identity(from), mask);
  }

  Type totalType() const { return nest_.reduction->result.getType(); }

  Value identity(int64_t width) { return splatVector(builder_, nest_.reduction->identity, width); }

  Expression expressionFor(const Tile &tile, const Strip &strip) {
    return {builder_, nest_, strip.width, [&](Value read, Expression &expression) {
              return fromStorage(builder_, load(read, tile, strip, expression), read.getType());
            }};
  }

  Value load(Value value, const Tile &tile, const Strip &strip, Expression &expression) {
    if (panels_ && value == nest_.vectorFactor())
      return panels_->load(tile, strip.offsets, strip.width);
    const Access &access = nest_.read(value);
    const auto type = VectorType::get(strip.width, storageTypeOf(value.getType()));
    auto loadLane = [&](int64_t lane) -> Value {
      const Value position = positionOf(access, tile, strip, lane, &expression);
      if (!access.tensor)
        return arith::IndexCastOp::create(builder_, type.getElementType(), position);
      return memref::LoadOp::create(builder_, buffers_.of(access), position);
    };
    if (!nest_.varies(value, lanes_))
      return vector::BroadcastOp::create(builder_, type, loadLane(0));
    if (isContiguous(access))
      return vector::LoadOp::create(builder_, type, buffers_.of(access),
                                    positionOf(access, tile, strip, 0, &expression));
    return vector::FromElementsOp::create(builder_, type,
                                          llvm::map_to_vector(llvm::seq(strip.width), loadLane));
  }

  void store(Value vector, const Access &write, const Tile &tile, const Strip &strip) {
    const Value stored = toStorage(builder_, vector, nest_.stored.getType());
    const Value buffer = buffers_.of(write);
    if (isContiguous(write)) {
      vector::StoreOp::create(builder_, stored, buffer, positionOf(write, tile, strip, 0));
      return;
    }
    for (const int64_t lane : llvm::seq(strip.width)) {
      const Value element = vector::ExtractOp::create(builder_, stored, lane);
      memref::StoreOp::create(builder_, element, buffer, positionOf(write, tile, strip, lane));
    }
  }

  bool isContiguous(const Access &access) const {
    return tenon::isContiguous(nest_, tiling_, access, lanes_);
  }

  /// The constant part comes last, where it can fold into the addressing mode. Only a gather needs
  /// `indices`.
  Value positionOf(const Access &access, const Tile &tile, const Strip &strip, int64_t lane,
                   Expression *indices = nullptr) {
    const TiledAccess tiled = tiledAccess(nest_, tiling_, access);
    Value position = loops_.offsetOf(access, tile);
    for (auto [index, stride] : access.indirections) {
      Value row = vector::ExtractOp::create(builder_, (*indices)(index), lane);
      row = arith::IndexCastOp::create(builder_, builder_.getIndexType(), row);
      row = arith::MulIOp::create(builder_, row, loops_.constant(stride));
      position = arith::AddIOp::create(builder_, position, row);
    }
    const int64_t inTile = linearize(strip.offsets, tiled.strides) + lane * tiled.strides[lanes_];
    return builder_.createOrFold<arith::AddIOp>(position, loops_.constant(inTile));
  }

  ImplicitLocOpBuilder &builder_;
  const LoopNest &nest_;
  const Tiling &tiling_;
  unsigned lanes_;
  TileLoops loops_;
  const Buffers &buffers_;
  const sdk::Machine &machine_;
  /// If the vector factor is packed or staged.
  std::optional<Panels> panels_;
};

} // namespace

void emitVectorLoops(ImplicitLocOpBuilder &builder, const ScheduledNest &scheduled,
                     const LoopContext &context) {
  VectorEmitter(builder, scheduled, context).emit(context.part, context.parts);
}

} // namespace tenon
