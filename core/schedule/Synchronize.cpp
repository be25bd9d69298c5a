// Every wait comes with its signal, right before the step that needs it. Steps are queued in
// program order, so the pair covers all the earlier work of the signalling engine, whatever
// branches were taken. All such pairs share one event.
//
// A ring with n spare slots may be filled n times ahead of its readers. Its pair has an event of
// its own, primed with n signals, so that each wait takes the signal of n fillings earlier.

#include "core/schedule/TilePlan.h"

using namespace mlir;

namespace tenon {
namespace {

using Step = Dataflow::Step;
using Wait = TilePlan::Wait;

class Synchronizer {
public:
  explicit Synchronizer(const TilePlan &plan)
      : plan_(plan), steps_(plan.dataflow.steps), lastWrites_(plan.rings.size()) {}

  SmallVector<Wait, 16> run() && {
    for (const unsigned position : llvm::seq(steps_.size())) {
      waitForSources(position);
      waitForSlot(position);
      lastWrites_[steps_[position].target] = position;
    }
    llvm::erase_if(waits_, [&, all = waits_](const Wait &wait) { return isImplied(wait, all); });
    assignEvents();
    return std::move(waits_);
  }

private:
  /// Whether `wait` is from `from` to the engine of `step`, and is made whenever `step` runs.
  bool precedes(const Wait &wait, unsigned from, const Step &step) const {
    const Step &waiting = steps_[wait.step];
    return wait.from == from && waiting.engine == step.engine &&
           plan_.tileRunOf(step) % plan_.tileRunOf(waiting) == 0;
  }

  void waitForSources(unsigned position) {
    const Step &step = steps_[position];
    for (const unsigned source : step.sources) {
      const std::optional<unsigned> write = lastWrites_[source];
      if (!write || steps_[*write].engine == step.engine)
        continue;
      const unsigned from = steps_[*write].engine;
      auto covers = [&](const Wait &wait) {
        return precedes(wait, from, step) && wait.lag == 0 && wait.step > *write;
      };
      if (llvm::none_of(waits_, covers))
        waits_.push_back({.step = position, .from = from});
    }
  }

  void waitForSlot(unsigned position) {
    const Step &step = steps_[position];
    const Dataflow::Buffer &buffer = plan_.dataflow.buffers[step.target];
    const TilePlan::Ring &ring = plan_.rings[step.target];
    if (buffer.writer != position || !ring.wraps())
      return;
    for (const unsigned from : buffer.lastReaders) {
      auto covers = [&](const Wait &wait) {
        return precedes(wait, from, step) && wait.lag <= ring.spare &&
               steps_[wait.step].phase == step.phase;
      };
      if (llvm::none_of(waits_, covers))
        waits_.push_back({.step = position, .from = from, .lag = ring.spare, .isForSlot = true});
    }
  }

  /// Whether a wait at a later step makes this one for a slot needless.
  bool isImplied(const Wait &wait, ArrayRef<Wait> all) const {
    const Step &step = steps_[wait.step];
    return wait.isForSlot && llvm::any_of(all, [&](const Wait &later) {
             // A claim writes nothing, so the product's wait comes in time. Otherwise it is the
             // later wait of the visit before that counts.
             const bool isInTime = step.kind == Step::Kind::Claim ||
                                   (steps_[later.step].phase == step.phase && later.lag < wait.lag);
             return later.step > wait.step && precedes(later, wait.from, step) && isInTime;
           });
  }

  /// Without an event to prime, a writer waits for all that the reader has been given.
  void assignEvents() {
    llvm::SmallDenseMap<std::pair<unsigned, unsigned>, unsigned, 16> lastEvents;
    for (Wait &wait : waits_) {
      unsigned &last = lastEvents[{wait.from, steps_[wait.step].engine}];
      if (wait.lag > 0 && last + 1 < plan_.machine.events)
        wait.event = ++last;
      else
        wait.lag = 0;
    }
  }

  const TilePlan &plan_;
  ArrayRef<Step> steps_;
  /// For each buffer, the latest step so far that wrote it.
  SmallVector<std::optional<unsigned>, 16> lastWrites_;
  SmallVector<Wait, 16> waits_;
};

} // namespace

SmallVector<Wait, 16> synchronize(const TilePlan &plan) {
  return Synchronizer(plan).run();
}

} // namespace tenon
