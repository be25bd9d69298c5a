// A bound is the prediction for a kinder machine: one that has all the spare slots that it can use,
// waits only for the data that a step reads, and does each step in one instruction.

#include "core/schedule/BoundTime.h"

#include "core/schedule/PredictTime.h"
#include "core/tn/Types.h"

#include <numeric>

using namespace mlir;

namespace tenon {
namespace {

using Kind = Dataflow::Step::Kind;

/// Long enough that what a vector instruction costs to start is lost in it.
constexpr int64_t kLongRow = int64_t{1} << 20;

/// How often a step runs in a tile whose reduction has these rounds.
template <typename Count>
Count runsIn(Phase phase, Count outer, Count inner) {
  if (phase == Phase::Inner)
    return outer * inner;
  return phase == Phase::Outer ? outer : 1;
}

} // namespace

/// The work of each engine, then that of the way to main memory and of the scalar unit.
class TimeBound::Load {
public:
  explicit Load(const sdk::Machine &machine) : times_(machine.engines.size() + 2, 0) {}

  void add(const Step &step, double runs) {
    times_[step.step->engine] += runs * step.busy;
    times_.end()[-2] += step.access ? runs * step.busy : 0;
    times_.back() += runs * step.issue;
  }

  double largest() const { return *llvm::max_element(times_); }

private:
  SmallVector<double, 12> times_;
};

TimeBound::TimeBound(const LoopNest &nest, const Dataflow &dataflow, const sdk::Machine &machine,
                     StepCosts &costs)
    : nest_(nest), dataflow_(dataflow), machine_(machine), costs_(costs) {
  for (const unsigned position : llvm::seq(dataflow.steps.size()))
    steps_.push_back(describe(position));
}

TimeBound::Step TimeBound::describe(unsigned position) {
  const Dataflow::Step &step = dataflow_.steps[position];
  const Dataflow::Buffer &target = dataflow_.buffers[step.target];
  Step result{&step, &target};
  if (!target.access && target.writer == position)
    result.newBytes = tn::elementBytes(target.element);
  if (costs_.isCopy(position)) {
    const auto &access =
        target.memory == kMainMemory ? target.access : dataflow_.buffers[step.sources[0]].access;
    result.access = access && !access->isLocal ? &*access : nullptr;
  } else if (machine_.engines[step.engine].kind == TENON_ENGINE_VECTOR) {
    const Duration row = costs_.compute(position, 1, kLongRow);
    result.rate = (row.total - row.latency) / kLongRow;
  }
  result.shape = shapeOf(target, result.access);
  if (step.kind != Kind::Claim)
    result.issue = (1 + (result.access ? kAddressingOps : 0)) * machine_.issueNs;
  return result;
}

TimeBound::Shape TimeBound::shapeOf(const Dataflow::Buffer &buffer, const Access *access) const {
  SmallVector<int64_t> strides(nest_.loopCount(), 0);
  if (access) {
    // A panel's strides are multiples of its width, which `measure` puts back.
    const Tiling narrow{SmallVector<int64_t>(nest_.loopCount(), 1)};
    strides = tiledAccess(nest_, narrow, *access).strides;
    if (access->isPacked)
      strides[nest_.lanes] = 0;
  }
  Shape shape;
  for (const Window &window : buffer.windows)
    shape.dimensions.push_back({.stride = std::abs(window.stride)});
  for (const unsigned loop : buffer.loops) {
    const auto *window = llvm::find_if(
        buffer.windows, [&](const Window &window) { return window.steps[loop] != 0; });
    if (window == buffer.windows.end())
      shape.dimensions.push_back({{{loop, 1}}, std::abs(strides[loop])});
    else
      shape.dimensions[window - buffer.windows.begin()].loops.emplace_back(loop,
                                                                           window->steps[loop]);
  }
  llvm::sort(shape.dimensions,
             [](const Dimension &a, const Dimension &b) { return a.stride < b.stride; });
  for (const unsigned loop : buffer.wholeLoops)
    shape.wholeLoops |= uint64_t{1} << loop;
  return shape;
}

void TimeBound::measure(Step &step, ArrayRef<int64_t> sizes) const {
  int64_t elements = step.target->tableSize;
  int64_t run = elements;
  for (const Dimension &dimension : step.shape.dimensions) {
    int64_t reach = 0;
    int64_t pace = 0;
    for (const auto [loop, loopStep] : dimension.loops) {
      const int64_t size = step.shape.wholeLoops >> loop & 1 ? nest_.extents[loop] : sizes[loop];
      if (size == 1)
        continue;
      reach += (size - 1) * loopStep;
      pace = pace == 0 || loopStep == 1 ? loopStep : std::gcd(pace, loopStep);
    }
    elements *= (pace > 1 ? reach / pace : reach) + 1;
    if (dimension.stride * pace <= run)
      run += dimension.stride * reach;
  }
  step.elements = elements;
  if (step.access)
    step.run = step.access->isPacked ? run * sizes[nest_.lanes] : run;
  else
    step.run = elements;
}

void TimeBound::time(unsigned position, ArrayRef<int64_t> sizes, int64_t cores) {
  Step &step = steps_[position];
  Duration each;
  int64_t repeats = 1;
  if (costs_.isCopy(position)) {
    each = costs_.copy(position, step.elements, step.run, cores);
  } else if (step.step->kind == Kind::Contract) {
    const auto &[batch, m, n, k] = dataflow_.matrix;
    each =
        costs_.compute(position, tileVolume(sizes, m), tileVolume(sizes, n), tileVolume(sizes, k));
    repeats = tileVolume(sizes, batch);
  } else {
    const bool isReduction = step.step->kind == Kind::Reduce;
    each.total = step.rate * static_cast<double>(isReduction ? tileVolume(sizes, step.step->loops)
                                                             : step.elements);
  }
  step.busy = static_cast<double>(repeats) * (each.total - each.latency);
  step.latency = each.latency;
}

TimeBound::Times TimeBound::at(const Tiling &tiling, const TileCounts &counts) {
  for (Step &step : steps_)
    measure(step, tiling.tiles);
  if (!share(counts, /*keepsFactors=*/false))
    return {};
  for (const unsigned position : llvm::seq(steps_.size()))
    time(position, tiling.tiles, counts.busyCores);

  const double first = kStartingOps * machine_.issueNs + firstTile(counts);
  if (counts.perCore == 1)
    return {first};
  Times times{first + (counts.effectivePerCore - 1) * period(counts)};
  if (counts.of(dataflow_.outerLoops) * counts.of(dataflow_.innerLoops) > 1 &&
      share(counts, /*keepsFactors=*/true))
    times.keeping = first + (counts.effectivePerCore - 1) * period(counts);
  return times;
}

/// Finds which tiles share each input, as a plan does. Returns whether the buffers fit, and any
/// factor is kept if they should be.
bool TimeBound::share(const TileCounts &counts, bool keepsFactors) {
  const int64_t outer = counts.of(dataflow_.outerLoops);
  const int64_t inner = counts.of(dataflow_.innerLoops);
  SmallVector<uint64_t, 8> used = reservedBytesOf(nest_, machine_);
  bool isAnyKept = false;
  for (Step &step : steps_) {
    const Phase phase = step.step->phase;
    const int64_t fillings = runsIn(phase, outer, inner);
    step.tileRun = 1;
    if (step.newBytes && step.target->holdsInput && counts.perCore > 1 &&
        (fillings == 1 || (keepsFactors && dataflow_.buffers[step.step->sources.front()].access))) {
      for (const unsigned loop : llvm::reverse(llvm::seq(nest_.parallelCount))) {
        if (counts.ofLoop[loop] > 1 && llvm::is_contained(step.target->loops, loop))
          break;
        step.tileRun *= counts.ofLoop[loop];
      }
    }
    const int64_t held = step.tileRun > 1 ? fillings : 1;
    isAnyKept |= held > 1;
    used[step.target->memory] += held * step.elements * step.newBytes;
  }
  return isAnyKept == keepsFactors &&
         std::ranges::equal(used, machine_.memories, std::less_equal(), {}, &sdk::Memory::size);
}

double TimeBound::firstTile(const TileCounts &counts) const {
  const double outer = counts.effective(dataflow_.outerLoops);
  const double inner = counts.effective(dataflow_.innerLoops);
  SmallVector<double, 8> free(machine_.engines.size(), 0);
  SmallVector<double, 32> ready(dataflow_.buffers.size(), 0);
  Load reduction(machine_);
  for (const Step &step : steps_) {
    double &time = free[step.step->engine];
    for (const unsigned source : step.step->sources)
      time = std::max(time, ready[source]);
    time += step.busy;
    const Phase phase = step.step->phase;
    if (phase == Phase::Outer || phase == Phase::Inner)
      reduction.add(step, runsIn(phase, outer, inner));
    if (phase == Phase::Inner && step.step[1].phase == Phase::Epilogue)
      time += (1 - 1 / (outer * inner)) * reduction.largest();
    ready[step.step->target] = time + step.latency;
  }
  return *llvm::max_element(ready);
}

double TimeBound::period(const TileCounts &counts) const {
  const double outer = counts.effective(dataflow_.outerLoops);
  const double inner = counts.effective(dataflow_.innerLoops);
  Load load(machine_);
  for (const Step &step : steps_) {
    const Phase phase = step.step->phase;
    const double runs = runsIn(phase, outer, inner);
    if (phase != Phase::Setup)
      load.add(step, runs * counts.shareOfLaterTiles(step.tileRun));
  }
  return load.largest();
}

double TimeBound::vectorWork() const {
  double work = 0;
  for (const Step &step : steps_)
    work += step.rate * static_cast<double>(tileVolume(nest_.extents, step.step->loops));
  return work;
}

} // namespace tenon
