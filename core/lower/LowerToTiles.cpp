#include "core/lower/Lower.h"
#include "core/lower/StepEmitter.h"

#include <set>

using namespace mlir;

namespace tenon {
namespace {

using Step = Dataflow::Step;
using Wait = TilePlan::Wait;

void emitPair(ImplicitLocOpBuilder &builder, unsigned from, unsigned to, unsigned event) {
  tile::SignalOp::create(builder, from, to, event);
  tile::WaitOp::create(builder, from, to, event);
}

/// Holds each of `engines` until all have finished their earlier work.
void emitBarrier(ImplicitLocOpBuilder &builder, const std::set<unsigned> &engines) {
  const unsigned hub = *engines.begin();
  for (const unsigned engine : llvm::drop_begin(engines))
    emitPair(builder, engine, hub, /*event=*/0);
  for (const unsigned engine : llvm::drop_begin(engines))
    emitPair(builder, hub, engine, /*event=*/0);
}

/// Emits the loops of a plan around its steps.
class PlanEmitter {
public:
  PlanEmitter(ImplicitLocOpBuilder &builder, const TilePlan &plan, ValueRange arguments)
      : builder_(builder), plan_(plan), indices_(builder), steps_(builder, plan, arguments) {}

  void emit() {
    const Value zero = indices_.constant(0);
    TilePosition position{zero, SmallVector<Value>(plan_.nest.loopCount(), zero),
                          plan_.schedule.tiles};
    emitPhase(Phase::Setup, position);
    emitForEachLag<tile::SignalOp>();

    const int64_t cores = plan_.machine.cores;
    const Value core = cores > 1 ? tile::CoreIdOp::create(builder_, builder_.getIndexType()) : zero;
    const Value scaled = indices_.mul(core, plan_.tileCount);
    firstTile_ = indices_.div(scaled, cores);
    const Value end = indices_.div(indices_.add(scaled, indices_.constant(plan_.tileCount)), cores);
    indices_.loop(firstTile_, end, [&](Value number) {
      locate(position, number);
      splitShortTiles(position, plan_.schedule.order);
    });
    emitForEachLag<tile::WaitOp>();
  }

private:
  /// Primes or drains the events.
  template <typename Op>
  void emitForEachLag() {
    for (const Wait &wait : plan_.waits)
      for (int64_t count = 0; count < wait.lag; ++count)
        Op::create(builder_, wait.from, plan_.dataflow.steps[wait.step].engine, wait.event);
  }

  int64_t tileCount(unsigned loop) const { return plan_.schedule.tileCount(plan_.nest, loop); }

  /// The size of the loop's last tile, or 0 if that is whole.
  int64_t remainder(unsigned loop) const {
    return plan_.nest.extents[loop] % plan_.schedule.tiles[loop];
  }

  void locate(TilePosition &position, Value number) {
    position.number = number;
    int64_t rest = plan_.tileCount;
    for (const unsigned loop : llvm::reverse(plan_.schedule.order)) {
      const int64_t count = tileCount(loop);
      if (count == 1)
        continue;
      position.indices[loop] = count == rest ? number : indices_.rem(number, count);
      number = indices_.div(number, count);
      rest /= count;
    }
  }

  void splitShortTiles(const TilePosition &position, ArrayRef<unsigned> loops) {
    if (loops.empty())
      return emitTile(position);
    const unsigned loop = loops.consume_front();
    if (remainder(loop) == 0)
      return splitShortTiles(position, loops);
    TilePosition last = position;
    last.sizes[loop] = remainder(loop);
    indices_.ifEqual(
        position.indices[loop], indices_.constant(tileCount(loop) - 1),
        [&] { splitShortTiles(last, loops); }, [&] { splitShortTiles(position, loops); });
  }

  void emitTile(const TilePosition &position) {
    emitPhase(Phase::Prologue, position);
    stepThrough(position, plan_.dataflow.outerLoops, [&](const TilePosition &outer) {
      emitPhase(Phase::Outer, outer);
      stepThrough(outer, plan_.dataflow.innerLoops,
                  [&](const TilePosition &inner) { emitPhase(Phase::Inner, inner); });
    });
    emitPhase(Phase::Epilogue, position);
  }

  void stepThrough(TilePosition position, ArrayRef<unsigned> loops,
                   function_ref<void(const TilePosition &)> body) {
    if (loops.empty())
      return body(position);
    const unsigned loop = loops.consume_front();
    auto visit = [&](Value index) {
      position.indices[loop] = index;
      stepThrough(position, loops, body);
    };
    const Value end = indices_.constant(plan_.nest.extents[loop] / plan_.schedule.tiles[loop]);
    indices_.loop(indices_.constant(0), end, visit);
    position.sizes[loop] = remainder(loop);
    if (remainder(loop) != 0)
      visit(end);
  }

  void emitPhase(Phase phase, const TilePosition &position) {
    for (auto [index, step] : llvm::enumerate(plan_.dataflow.steps)) {
      if (step.phase != phase)
        continue;
      const int64_t run = plan_.tileRunOf(step);
      if (run == 1)
        emitStep(index, position);
      else
        indices_.ifEqual(position.number, startOfRun(position.number, run),
                         [&] { emitStep(index, position); });
    }
  }

  /// The first of this core's tiles in the same run as tile `number`.
  Value startOfRun(Value number, int64_t run) {
    if (run == plan_.tileCount)
      return firstTile_;
    return indices_.max(indices_.mul(indices_.div(number, run), run), firstTile_);
  }

  void emitStep(unsigned index, const TilePosition &position) {
    const Step &step = plan_.dataflow.steps[index];
    for (const Wait &wait : plan_.waits)
      if (wait.step == index)
        emitPair(builder_, wait.from, step.engine, wait.event);
    steps_.emit(step, position);
  }

  ImplicitLocOpBuilder &builder_;
  const TilePlan &plan_;
  TileIndices indices_;
  StepEmitter steps_;
  Value firstTile_;
};

} // namespace

FailureOr<tile::KernelOp> lowerToTiles(func::FuncOp statements, const sdk::Machine &machine) {
  ImplicitLocOpBuilder builder(statements.getLoc(), statements);
  auto kernel = tile::KernelOp::create(builder);
  Block *body = builder.createBlock(&kernel.getBodyRegion());
  for (auto [type, size] : llvm::zip_equal(bufferTypesOf(statements), bufferSizesOf(statements)))
    body->addArgument(flatViewType(size, type.getElementType(), kMainMemory), builder.getLoc());

  std::set<unsigned> engines;
  for (const LoopNest &nest : loopNestsOf(statements)) {
    const Schedule schedule = Schedule::of(nest);
    const Staging staging = Staging::of(nest);
    llvm::Expected<Dataflow> dataflow = planDataflow(nest, machine, staging);
    if (!dataflow)
      return emitError(nest.root->getLoc()) << toString(dataflow.takeError());
    const TilePlan plan(nest, *dataflow, machine, schedule, staging);
    if (plan.overflowingMemory())
      return emitError(nest.root->getLoc(), "the schedule's tiles do not fit the scratchpads");

    // Each nest has all of the scratchpads to itself.
    const bool followsAnother = !engines.empty();
    for (const Step &step : dataflow->steps)
      engines.insert(step.engine);
    if (followsAnother)
      emitBarrier(builder, engines);
    builder.setLoc(nest.root->getLoc());
    PlanEmitter(builder, plan, body->getArguments()).emit();
  }
  hoistIndices(kernel);
  return kernel;
}

} // namespace tenon
