// Orders commands for devices that work side by side. Each runs its own in order, and waits for
// another only where it needs a tensor from it.
#pragma once

#include "hal/Device.h"
#include "hal/Program.h"

namespace tenon::hal {

class Lanes {
public:
  struct Work {
    Command command;
    std::vector<Program::Range> reads;
    std::vector<Program::Range> writes;
    /// Set for a launch: its place in the program's steps, and its predicted time.
    std::optional<uint32_t> step;
    double nanoseconds = 0;
  };

  /// Commands of one device that need no other device between them.
  struct Batch {
    uint32_t device = 0;
    std::vector<Command> commands;
    /// The steps of its launches.
    std::vector<uint32_t> steps;
    /// The earlier batches, of other devices, that must have finished.
    std::vector<size_t> needs;
  };

  explicit Lanes(size_t deviceCount) : lanes_(deviceCount) {}

  /// These are called in the program's order.
  void add(uint32_t device, Work work);
  /// The download runs as soon as its tensor is there, and the upload as late as it can.
  void addTransfer(const Program::Transfer &transfer, Command download, Command upload);

  /// Empties the lanes. The batches are in the order in which they are predicted to become ready.
  std::vector<Batch> take();

private:
  struct Item {
    Work work;
    /// The number of the transfer that it starts or ends.
    std::optional<size_t> sends;
    std::optional<size_t> receives;
  };

  struct Lane {
    std::vector<Item> items;
    std::vector<Item> heldUploads;

    /// Appends the uploads that must come before `work`.
    void releaseUploads(const Work &work);
  };

  friend class Batcher;

  std::vector<Lane> lanes_;
  size_t transferCount_ = 0;
};

} // namespace tenon::hal
