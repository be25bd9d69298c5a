// Steps that run without a decision by the host, as command lists that are replayed.
#pragma once

#include "hal/Lanes.h"

namespace tenon::hal {

class Block {
public:
  struct List {
    uint32_t device = 0;
    /// As in Lanes::Batch.
    std::vector<uint32_t> steps;
    std::vector<size_t> needs;
    /// The list before it on its device.
    std::optional<size_t> previous;
    CommandList commands;
    /// Each has its own, since a failed semaphore does not say whether later work has ended.
    Semaphore done;
  };

  /// The devices must outlive the block.
  static Result<Block> record(std::span<const Device> devices, std::vector<Lanes::Batch> batches);

  /// In the order in which they are submitted.
  const std::vector<List> &lists() const { return lists_; }

  /// Returns when no device is at work. After a failure, the block cannot run again.
  Result<> run();

private:
  explicit Block(std::span<const Device> devices) : devices_(devices) {}

  Result<> submit(size_t index) const;
  Result<> wait(size_t index) const;
  Result<> blame(Result<> outcome, const List &list) const;

  std::span<const Device> devices_;
  std::vector<List> lists_;
  uint64_t runs_ = 0;
};

} // namespace tenon::hal
