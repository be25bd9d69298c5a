#include "hal/Block.h"

#include <utility>

namespace tenon::hal {

Result<Block> Block::record(std::span<const Device> devices, std::vector<Lanes::Batch> batches) {
  Block block(devices);
  std::vector<std::optional<size_t>> latest(devices.size());
  for (Lanes::Batch &batch : batches) {
    const Device &device = devices[batch.device];
    const auto explain = [&](auto outcome) {
      return withContext(std::move(outcome), "cannot record commands on '{}'",
                         device.target().name());
    };
    TENON_TRY_ASSIGN(CommandList commands, explain(device.record(batch.commands)));
    TENON_TRY_ASSIGN(Semaphore done, explain(device.createSemaphore()));
    block.lists_.push_back({batch.device, std::move(batch.steps), std::move(batch.needs),
                            std::exchange(latest[batch.device], block.lists_.size()),
                            std::move(commands), std::move(done)});
  }
  return block;
}

Result<> Block::run() {
  ++runs_;
  Result<> outcome;
  size_t submitted = 0;
  while (submitted < lists_.size() && (outcome = submit(submitted)))
    ++submitted;
  for (size_t index = 0; index < submitted; ++index)
    if (Result<> waited = wait(index); outcome)
      outcome = std::move(waited);
  return outcome;
}

/// Semaphores do not cross devices, so the host does the waiting between them.
Result<> Block::submit(size_t index) const {
  const List &list = lists_[index];
  for (const size_t need : list.needs)
    TENON_TRY(wait(need));
  const bool isAwaitedNext =
      index + 1 == lists_.size() || std::ranges::count(lists_[index + 1].needs, index) != 0;
  const TenonTimepoint done = list.done.at(runs_);
  const TenonTimepoint previous = lists_[list.previous.value_or(index)].done.at(runs_);
  const Submission submission{.waits = {&previous, list.previous ? 1U : 0U},
                              .signals = {&done, 1},
                              .mayBlock = isAwaitedNext};
  return blame(devices_[list.device].submit(list.commands, submission), list);
}

Result<> Block::wait(size_t index) const {
  return blame(lists_[index].done.wait(runs_), lists_[index]);
}

Result<> Block::blame(Result<> outcome, const List &list) const {
  if (outcome)
    return outcome;
  return withContext(std::move(outcome), "the run failed on '{}'",
                     devices_[list.device].target().name());
}

} // namespace tenon::hal
