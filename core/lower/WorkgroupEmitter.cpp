#include "core/lower/WorkgroupEmitter.h"

#include "core/lower/VectorArithmetic.h"
#include "core/schedule/Workgroup.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;
using namespace mlir::arith;

namespace tenon {
namespace {

using Points = SmallVector<Point, 0>;

class WorkgroupEmitter {
public:
  WorkgroupEmitter(ImplicitLocOpBuilder &builder, const ScheduledNest &scheduled,
                   const WorkgroupContext &context)
      : builder_(builder), nest_(scheduled.nest), tiling_(scheduled.schedule.tiling),
        context_(context), points_(builder, nest_, tiling_, context),
        staged_(stagedFactorsOf(nest_, tiling_)), split_(splitLoopOf(nest_, tiling_)) {
    mapThreads();
  }

  void emit(Value part, int64_t length) {
    const auto counts = llvm::map_to_vector(
        nest_.parallelLoops(), [&](unsigned loop) { return tiling_.tileCount(nest_, loop); });
    forEachInRun(builder_, llvm::product_of(counts), part, length, [&](Value number) {
      Point corner = first_;
      llvm::copy(splitNumber(builder_, number, counts), corner.tiles.begin());
      emitIf(builder_, points_.isNeeded(corner.tiles), [&] { emitTile(corner); });
    });
  }

private:
  /// Neighbouring threads lie along the lanes loop, so that their accesses coalesce.
  void mapThreads() {
    Loops loops = nest_.reductionLoops();
    loops.append(nest_.parallelLoops());
    llvm::erase(loops, nest_.lanes);
    loops.push_back(nest_.lanes);
    const auto counts =
        llvm::map_to_vector(loops, [&](unsigned loop) { return tiling_.threads[loop]; });
    const Value zero = points_.constant(0);
    first_ = {Values(loops.size(), zero), {loops.size(), {zero}}, nest_.lanes, tiling_.width};
    for (auto [loop, index, stride] : llvm::zip_equal(
             loops, splitNumber(builder_, context_.thread, counts), computeStrides(counts))) {
      first_.offsets[loop].base = points_.apply<MulIOp>(index, points_.constant(spanOf(loop)));
      if (loop == split_)
        std::tie(splitIndex_, splitStride_) = std::pair(index, stride);
    }
  }

  int64_t spanOf(unsigned loop) const { return loop == nest_.lanes ? tiling_.width : 1; }

  /// The thread's points along `loops`, from `corner`. The last loop changes fastest.
  Points pointsAlong(ArrayRef<unsigned> loops, const Point &corner) const {
    if (loops.empty())
      return {corner};
    const unsigned loop = loops.front();
    Points points;
    for (const int64_t index : llvm::seq(perThread(nest_, tiling_, loop))) {
      Point next = corner;
      next.offsets[loop].constant = index * tiling_.threads[loop] * spanOf(loop);
      points.append(pointsAlong(loops.drop_front(), next));
    }
    return points;
  }

  /// A thread's accumulators lie along these. Each row uses all the vectors of the other factor.
  Loops rowsAndLanes() const {
    Loops loops = nest_.parallelLoops();
    llvm::erase(loops, nest_.lanes);
    loops.push_back(nest_.lanes);
    return loops;
  }

  void emitTile(const Point &corner) {
    const bool hasLanes = nest_.isParallel(nest_.lanes);
    const Values totals = nest_.reduction ? reduce(corner) : Values();
    Points results = pointsAlong(hasLanes ? rowsAndLanes() : nest_.parallelLoops(), corner);
    for (auto [index, point] : llvm::enumerate(results)) {
      point.width = hasLanes ? tiling_.width : 1;
      Value isStored = points_.isInside(point, nest_.parallelLoops());
      if (split_)
        isStored = points_.both(isStored, CmpIOp::create(builder_, CmpIPredicate::eq, splitIndex_,
                                                         points_.constant(0)));
      Expression expression = expressionAt(point);
      if (nest_.reduction)
        expression.setTotal(totals[index]);
      const Value result = expression(nest_.stored);
      emitIf(builder_, isStored, [&] {
        for (const Access &write : nest_.writes)
          points_.write(result, write, point);
      });
    }
  }

  Expression expressionAt(const Point &point) {
    return {builder_, nest_, point.width,
            [&](Value read, Expression &indices) { return points_.read(read, point, indices); }};
  }

  /// A vector for each of the thread's results. Threads that share them all get the whole totals.
  Values reduce(const Point &corner) {
    const Value identity = splatVector(builder_, nest_.reduction->identity, tiling_.width);
    const Values initial(pointsAlong(rowsAndLanes(), corner).size(), identity);
    Values totals = stepThrough(corner, nest_.parallelCount, initial);
    if (!nest_.isParallel(nest_.lanes))
      totals = combineLanes(totals);
    return split_ ? combineThreads(totals) : totals;
  }

  Values stepThrough(Point corner, unsigned loop, ValueRange totals) {
    if (loop == nest_.loopCount())
      return tiling_.isStaged ? stagedStep(corner, totals) : step(corner, totals);
    if (tiling_.tileCount(nest_, loop) == 1)
      return stepThrough(corner, loop + 1, totals);
    return emitLoop(builder_, points_.constant(0), points_.tileCount(loop), totals,
                    [&](Value index, ValueRange carried) {
                      corner.tiles[loop] = index;
                      return stepThrough(corner, loop + 1, carried);
                    });
  }

  Values step(const Point &corner, ValueRange totals) {
    const Points points = pointsAlong(rowsAndLanes(), corner);
    Values updated;
    for (auto [point, total] : llvm::zip_equal(points, totals))
      updated.push_back(select(points_.isInside(point, nest_.reductionLoops()),
                               expressionAt(point).accumulate(total), total));
    return updated;
  }

  /// `condition` is a scalar, or null for true.
  Value select(Value condition, Value vector, Value otherwise) {
    if (!condition)
      return vector;
    const VectorType type = cast<VectorType>(vector.getType()).clone(condition.getType());
    const Value mask = vector::BroadcastOp::create(builder_, type, condition);
    return SelectOp::create(builder_, mask, vector, otherwise);
  }

  Array arrayOf(const StagedFactor &factor) const {
    const Type element = factor.value.getType();
    return {context_.scratchpad, element, factor.address, factor.words / wordsOf(element)};
  }

  /// One vector of a factor, on its way to the scratchpad.
  struct Fetch {
    const StagedFactor *factor;
    Point point;
    Value vector;
    /// Null if every thread has one.
    Value exists;
  };

  Fetch fetch(const StagedFactor &factor, const Point &corner, int64_t first) {
    Fetch fetched{&factor, corner};
    Value number = points_.apply<AddIOp>(context_.thread, points_.constant(first));
    if (first + context_.machine.workgroups->threads > factor.vectorCount) {
      const Value last = points_.constant(factor.vectorCount - 1);
      fetched.exists = CmpIOp::create(builder_, CmpIPredicate::sle, number, last);
      number = points_.apply<MinSIOp>(number, last);
    }
    auto counts =
        llvm::map_to_vector(factor.loops, [&](unsigned loop) { return tiling_.tiles[loop]; });
    counts.back() /= factor.width;
    Values indices = splitNumber(builder_, number, counts);
    indices.back() = points_.apply<MulIOp>(indices.back(), points_.constant(factor.width));

    Point &point = fetched.point;
    for (auto [loop, index] : llvm::zip_equal(factor.loops, indices))
      point.offsets[loop] = {index};
    point.along = factor.loops.back();
    point.width = factor.width;
    const Value zero =
        splatVector(builder_, builder_.getZeroAttr(factor.value.getType()), point.width);
    fetched.vector = select(points_.isInside(point, nest_.reductionLoops()),
                            expressionAt(point)(factor.value), zero);
    return fetched;
  }

  /// The loads come before the first barrier, so they overlap other threads' end of the last step.
  Values stagedStep(Point corner, ValueRange totals) {
    SmallVector<Fetch, 0> fetches;
    for (const StagedFactor &factor : staged_)
      for (int64_t first = 0; first < factor.vectorCount;
           first += context_.machine.workgroups->threads)
        fetches.push_back(fetch(factor, corner, first));
    context_.emitBarrier(builder_);
    for (const Fetch &fetched : fetches)
      emitIf(builder_, fetched.exists, [&] {
        storeVector(builder_, fetched.vector, arrayOf(*fetched.factor),
                    points_.placeInTile(fetched.factor->strides, fetched.point));
      });
    context_.emitBarrier(builder_);

    const Value depth = points_.constant(tiling_.tiles.back());
    return emitLoop(builder_, points_.constant(0), depth, totals, [&](Value term, ValueRange old) {
      corner.offsets.back() = {term};
      const Points points = pointsAlong(rowsAndLanes(), corner);
      Values updated;
      for (auto [point, total] : llvm::zip_equal(points, old))
        updated.push_back(accumulateStaged(point, total));
      return updated;
    });
  }

  Value accumulateStaged(const Point &point, Value total) {
    auto read = [&](Value value, Expression &) {
      const StagedFactor &factor = *std::ranges::find(staged_, value, &StagedFactor::value);
      return loadVector(builder_, arrayOf(factor), points_.placeInTile(factor.strides, point));
    };
    return Expression(builder_, nest_, point.width, read).accumulate(total);
  }

  Value combineAll(ValueRange partials) {
    if (partials.size() == 1)
      return partials.front();
    const Value first = combineAll(partials.take_front(partials.size() / 2));
    return combine(builder_, nest_, first, combineAll(partials.drop_front(partials.size() / 2)));
  }

  /// Each result has a row of vectors.
  Values combineLanes(ValueRange partials) {
    const int64_t perRow = perThread(nest_, tiling_, nest_.lanes);
    Values totals;
    for (; !partials.empty(); partials = partials.drop_front(perRow)) {
      const Value row = combineAll(partials.take_front(perRow));
      totals.push_back(combineAll(llvm::map_to_vector(
          llvm::seq(tiling_.width), [&](int64_t lane) { return laneOf(builder_, row, lane); })));
    }
    return totals;
  }

  /// In each round all the threads publish their totals, and each combines a few, so none diverges.
  Values combineThreads(Values totals) {
    const int64_t width = cast<VectorType>(totals.front().getType()).getNumElements();
    const int64_t perResult = context_.machine.workgroups->threads * width;
    const Array partials{context_.scratchpad, nest_.reduction->result.getType(),
                         nest_.allotment.reservedBytes / kWordBytes,
                         std::ssize(totals) * perResult};
    auto placeOf = [&](int64_t result, Value thread, int64_t further) -> Place {
      const Value start = points_.apply<MulIOp>(thread, points_.constant(width));
      const Value offset = points_.constant(result * perResult + further * width);
      return {
          .positions = {points_.apply<AddIOp>(start, offset)}, .width = width, .isAligned = true};
    };

    int64_t left = tiling_.threads[*split_];
    for (const int64_t combined : combiningRounds(left)) {
      context_.emitBarrier(builder_);
      for (auto [result, total] : llvm::enumerate(totals))
        storeVector(builder_, total, partials, placeOf(result, context_.thread, 0));
      context_.emitBarrier(builder_);

      left /= combined;
      const Value round = points_.apply<DivUIOp>(splitIndex_, points_.constant(left));
      const Value firstPeer = points_.apply<SubIOp>(
          context_.thread, points_.apply<MulIOp>(round, points_.constant(left * splitStride_)));
      for (auto [result, total] : llvm::enumerate(totals))
        total = combineAll(llvm::map_to_vector(llvm::seq(combined), [&](int64_t peer) {
          return loadVector(builder_, partials,
                            placeOf(result, firstPeer, peer * left * splitStride_));
        }));
    }
    return totals;
  }

  ImplicitLocOpBuilder &builder_;
  const LoopNest &nest_;
  const Tiling &tiling_;
  const WorkgroupContext &context_;
  ThreadPoints points_;
  SmallVector<StagedFactor, 2> staged_;
  /// The reduction loop that threads share, this thread's index along it, and how far apart in
  /// number those threads are.
  std::optional<unsigned> split_;
  Value splitIndex_;
  int64_t splitStride_ = 1;
  /// The thread's first point of the first tile.
  Point first_;
};

} // namespace

void emitWorkgroupTiles(ImplicitLocOpBuilder &builder, const ScheduledNest &scheduled,
                        const WorkgroupContext &context, Value part, int64_t length) {
  WorkgroupEmitter(builder, scheduled, context).emit(part, length);
}

} // namespace tenon
