#include "core/lower/PlanEmitter.h"

#include "core/lower/StepEmitter.h"

using namespace mlir;

namespace tenon {
namespace {

using Step = Dataflow::Step;
using Wait = TilePlan::Wait;

class PlanEmitter {
public:
  PlanEmitter(ImplicitLocOpBuilder &builder, const TilePlan &plan, const Buffers &buffers,
              ValueRange block)
      : builder_(builder), plan_(plan), indices_(builder), steps_(builder, plan, buffers, block) {}

  void emit(Value core) {
    const Value zero = indices_.constant(0);
    TilePosition position{zero, SmallVector<Value>(plan_.nest.loopCount(), zero),
                          plan_.tiling.tiles};
    emitPhase(Phase::Setup, position);
    emitForEachLag<tile::SignalOp>();

    const Loops parallel = plan_.nest.parallelLoops();
    const auto counts =
        llvm::map_to_vector(parallel, [&](unsigned loop) { return tileCount(loop); });
    Value end;
    std::tie(firstTile_, end) =
        indices_.evenShare(plan_.tileCount, core, plan_.nest.allotment.cores);
    indices_.loop(firstTile_, end, [&](Value number) {
      position.number = number;
      llvm::copy(indices_.delinearize(number, counts), position.indices.begin());
      splitShortTiles(position, parallel);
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

  int64_t tileCount(unsigned loop) const { return plan_.tiling.tileCount(plan_.nest, loop); }

  /// The size of the loop's last tile, or 0 if that is whole.
  int64_t remainder(unsigned loop) const {
    return plan_.nest.extents[loop] % plan_.tiling.tiles[loop];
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
    const Value end = indices_.constant(plan_.nest.extents[loop] / plan_.tiling.tiles[loop]);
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

void emitPlan(ImplicitLocOpBuilder &builder, const TilePlan &plan, const Buffers &buffers,
              Value core, ValueRange block) {
  PlanEmitter(builder, plan, buffers, block).emit(core);
}

void emitPair(ImplicitLocOpBuilder &builder, unsigned from, unsigned to, unsigned event) {
  tile::SignalOp::create(builder, from, to, event);
  tile::WaitOp::create(builder, from, to, event);
}

} // namespace tenon
