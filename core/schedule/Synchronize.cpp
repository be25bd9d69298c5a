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
    llvm::erase_if(waits_, [&, all = waits_](const Wait &wait) { return isMadeLater(wait, all); });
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
      if (llvm::any_of(waits_, covers))
        continue;
      // Without an event to prime, the writer waits for all that the reader has been given.
      const unsigned event = ring.spare > 0 ? unusedEvent(from, step.engine) : 0;
      waits_.push_back({position, from, event == 0 ? 0 : ring.spare, event, /*isForSlot=*/true});
    }
  }

  /// 0, which cannot be primed, if there is none.
  unsigned unusedEvent(unsigned from, unsigned to) const {
    const unsigned primed = llvm::count_if(waits_, [&](const Wait &wait) {
      return wait.from == from && steps_[wait.step].engine == to && wait.lag > 0;
    });
    return primed + 1 < plan_.machine.events ? primed + 1 : 0;
  }

  /// Whether `wait` is a claim's, and the product waits for the same engine before it writes.
  bool isMadeLater(const Wait &wait, ArrayRef<Wait> all) const {
    return steps_[wait.step].kind == Step::Kind::Claim && llvm::any_of(all, [&](const Wait &later) {
             return steps_[later.step].kind == Step::Kind::Contract && later.from == wait.from;
           });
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
