// A core is a pipeline. Its time is the longest path through its first tile, and then one period
// for each further tile. The period is the largest of these bounds:
//
// - the work of each engine, of the scalar unit, and of the way to main memory, which copies share;
// - the path from an engine's first step to its last, since it takes them in order;
// - the path from filling a ring to freeing it, over the number of fillings that may overlap.
//
// A tile's reduction is such a pipeline too, and counts as one long step in the tile's paths.

#include "core/schedule/PredictTime.h"

#include "core/schedule/Instruction.h"

#include <cmath>

using namespace mlir;

namespace tenon {
namespace {

using Axis = Instruction::Axis;
using Step = Dataflow::Step;
/// Nanoseconds for each engine.
using EngineTimes = SmallVector<double, 8>;

int64_t volumeOf(ArrayRef<Axis> axes) {
  return llvm::product_of(llvm::map_range(axes, [](const Axis &axis) { return axis.size; }));
}

/// The length of the runs in which an operand's elements are adjacent, in whichever order.
int64_t runLength(ArrayRef<Axis> axes, unsigned operand) {
  SmallVector<std::pair<int64_t, int64_t>, 8> strided;
  for (const Axis &axis : axes)
    strided.emplace_back(std::abs(axis.strides[operand]), axis.size);
  llvm::sort(strided);
  int64_t length = 1;
  for (auto [stride, size] : strided)
    if (stride <= length)
      length += stride * (size - 1);
  return length;
}

/// One instruction of the step at `position`.
Duration durationOf(const TilePlan &plan, unsigned position, ArrayRef<Axis> axes,
                    const TileCounts &counts, StepCosts &costs) {
  const Step &step = plan.dataflow.steps[position];
  if (costs.isCopy(position)) {
    const bool isStore = plan.dataflow.buffers[step.target].memory == kMainMemory;
    const int64_t run = runLength(axes, isStore ? step.sources.size() : 0);
    return costs.copy(position, volumeOf(axes), run, counts.busyCores);
  }
  if (step.kind == Step::Kind::Contract)
    return costs.compute(position, axes[0].size, axes[1].size, axes[2].size);
  return costs.compute(position, volumeOf(axes.drop_back()), axes.back().size);
}

/// The time of one run of a step.
struct StepTime {
  double busy = 0;
  double latency = 0;
  double issue = 0;
};

/// The work in some steps of one tile.
struct Load {
  EngineTimes engines;
  double mainMemory = 0;
  double issue = 0;

  double largest() const { return std::max({*llvm::max_element(engines), mainMemory, issue}); }
};

/// When each engine can take another step, and when its results are all there.
struct Progress {
  EngineTimes free;
  EngineTimes done;
};

bool isInReduction(const Step &step) {
  return step.phase == Phase::Outer || step.phase == Phase::Inner;
}

/// One tile, in which each step takes the given time.
class TileModel {
public:
  TileModel(const TilePlan &plan, const TileCounts &counts, ArrayRef<StepTime> times)
      : plan_(plan), steps_(plan.dataflow.steps), times_(times),
        outerCount_(counts.effective(plan.dataflow.outerLoops)),
        innerCount_(outerCount_ * counts.effective(plan.dataflow.innerLoops)),
        reductionLoad_(loadOf(isInReduction)), reductionPeriod_(reductionPeriod()) {}

  double latency() const {
    const EngineTimes zeros(plan_.machine.engines.size(), 0);
    return *llvm::max_element(advance({zeros, zeros}, 0).done);
  }

  double period() const {
    double period =
        std::max(reductionPeriod_,
                 loadOf([](const Step &step) { return step.phase != Phase::Setup; }).largest());
    SmallVector<unsigned, 8> started;
    for (auto [position, step] : llvm::enumerate(steps_)) {
      if (step.phase == Phase::Setup || llvm::is_contained(started, step.engine))
        continue;
      started.push_back(step.engine);
      period = std::max(period, pathsFrom(position).free[step.engine]);
    }
    for (const TilePlan::Wait &wait : plan_.waits)
      if (wait.isForSlot && !isInReduction(steps_[wait.step]))
        period = std::max(period, pathsFrom(wait.step).done[wait.from] / overlapOf(wait));
    return period;
  }

private:
  double runsOf(const Step &step) const {
    if (step.phase == Phase::Inner)
      return innerCount_;
    return step.phase == Phase::Outer ? outerCount_ : 1;
  }

  static double overlapOf(const TilePlan::Wait &wait) { return static_cast<double>(wait.lag + 1); }

  bool touchesMainMemory(const Step &step) const {
    const auto &buffers = plan_.dataflow.buffers;
    return buffers[step.target].memory == kMainMemory ||
           (!step.sources.empty() && buffers[step.sources[0]].memory == kMainMemory);
  }

  Load loadOf(function_ref<bool(const Step &)> isCounted) const {
    Load load{EngineTimes(plan_.machine.engines.size(), 0)};
    for (auto [step, time] : llvm::zip_equal(steps_, times_)) {
      const double runs = isCounted(step) ? runsOf(step) : 0;
      load.engines[step.engine] += runs * time.busy;
      load.mainMemory += touchesMainMemory(step) ? runs * time.busy : 0;
      load.issue += runs * time.issue;
    }
    return load;
  }

  /// The time that a whole reduction adds to a full pipeline.
  double reductionPeriod() const {
    double period = reductionLoad_.largest();
    for (const TilePlan::Wait &wait : plan_.waits) {
      const Step &step = steps_[wait.step];
      if (!wait.isForSlot || !isInReduction(step))
        continue;
      double latency = times_[wait.step].latency;
      for (auto [reader, time] : llvm::zip_equal(steps_, times_))
        if (llvm::is_contained(reader.sources, step.target))
          latency += time.latency;
      const double cycle = reductionLoad_.engines[step.engine] + reductionLoad_.engines[wait.from] +
                           runsOf(step) * latency;
      period = std::max(period, cycle / overlapOf(wait));
    }
    return period;
  }

  /// The longest paths from the start of a step. An engine that none reaches is at minus infinity.
  Progress pathsFrom(unsigned first) const {
    const EngineTimes unreached(plan_.machine.engines.size(), -HUGE_VAL);
    Progress progress{unreached, unreached};
    progress.free[steps_[first].engine] = 0;
    return advance(progress, first);
  }

  Progress advance(Progress progress, unsigned first) const {
    ArrayRef<TilePlan::Wait> waits = plan_.waits;
    for (const unsigned position : llvm::seq<unsigned>(first, steps_.size())) {
      const Step &step = steps_[position];
      double &free = progress.free[step.engine];
      for (; !waits.empty() && waits.front().step <= position; waits = waits.drop_front())
        if (!waits.front().isForSlot)
          free = std::max(free, progress.done[waits.front().from]);
      free += times_[position].busy;
      if (step.phase == Phase::Inner && steps_[position + 1].phase == Phase::Epilogue)
        finishReduction(progress, step.engine);
      progress.done[step.engine] =
          std::max(progress.done[step.engine], free + times_[position].latency);
    }
    return progress;
  }

  /// Adds all but the first round. The engines that feed `computing` run ahead of it.
  void finishReduction(Progress &progress, unsigned computing) const {
    const double rest = 1 - 1 / innerCount_;
    for (auto [engine, free] : llvm::enumerate(progress.free))
      free += rest * (engine == computing ? reductionPeriod_ : reductionLoad_.engines[engine]);
  }

  const TilePlan &plan_;
  ArrayRef<Step> steps_;
  ArrayRef<StepTime> times_;
  double outerCount_;
  double innerCount_;
  Load reductionLoad_;
  double reductionPeriod_;
};

double issueTime(const TilePlan &plan, unsigned position, const Instruction &instruction) {
  const Step &step = plan.dataflow.steps[position];
  auto moves = [&](unsigned buffer) {
    return plan.dataflow.buffers[buffer].access || plan.rings[buffer].slots() > 1;
  };
  const double addresses = llvm::count_if(step.sources, moves) + moves(step.target) +
                           llvm::count_if(instruction.axes, std::mem_fn(&Axis::border));
  const double waits = std::ranges::count(plan.waits, position, &TilePlan::Wait::step);
  const double ops = 1 + kAddressingOps * addresses;
  return (ops * static_cast<double>(volumeOf(instruction.repeats)) + 2 * waits) *
         plan.machine.issueNs;
}

/// Spreads the steps that consecutive tiles share over the tiles after a core's first.
void amortize(const TilePlan &plan, const TileCounts &counts, MutableArrayRef<StepTime> times) {
  for (auto [step, time] : llvm::zip_equal(plan.dataflow.steps, times)) {
    const double share = counts.shareOfLaterTiles(plan.tileRunOf(step));
    time = {time.busy * share, time.latency * share, time.issue * share};
  }
}

} // namespace

double predictTime(const TilePlan &plan, const TileCounts &counts, StepCosts &costs) {
  SmallVector<StepTime, 24> times(plan.dataflow.steps.size());
  for (auto [position, step] : llvm::enumerate(plan.dataflow.steps)) {
    if (step.kind == Step::Kind::Claim)
      continue;
    const std::optional<Instruction> instruction = Instruction::of(plan, step, plan.tiling.tiles);
    if (!instruction)
      return HUGE_VAL;
    const Duration each = durationOf(plan, position, instruction->axes, counts, costs);
    const auto repeats = static_cast<double>(volumeOf(instruction->repeats));
    times[position] = {repeats * (each.total - each.latency), each.latency,
                       issueTime(plan, position, *instruction)};
  }

  const double first =
      kStartingOps * plan.machine.issueNs + TileModel(plan, counts, times).latency();
  if (counts.perCore == 1)
    return first;
  amortize(plan, counts, times);
  return first + (counts.effectivePerCore - 1) * TileModel(plan, counts, times).period();
}

} // namespace tenon
