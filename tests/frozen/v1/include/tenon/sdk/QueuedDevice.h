// A Device for an API with a queue of its own. A command list hands its work to that queue and
// waits for it, while a HostQueue orders the lists and keeps the semaphores, which can also fail.
#pragma once

#include <tenon/sdk/Driver.h>
#include <tenon/sdk/HostQueue.h>

#include <mutex>
#include <utility>

namespace tenon::sdk {

/// Its `record` returns HostCommandLists.
class QueuedDevice : public Device {
public:
  static constexpr uint32_t kOpenFlags = TENON_OPEN_RECORD_LAUNCHES;

  explicit QueuedDevice(const DeviceOptions &options, Concurrency concurrency = Concurrency::Serial)
      : recordsLaunches_(options.has(TENON_OPEN_RECORD_LAUNCHES)), queue_(concurrency) {}

  std::unique_ptr<Semaphore> createSemaphore() final { return queue_.createSemaphore(); }
  void submit(const Submission &submission) final { queue_.submit(submission); }

  Profile takeProfile() final {
    const std::lock_guard<std::mutex> lock(mutex_);
    return std::exchange(profile_, {});
  }

  /// Whether the profile wants each launch, and not only the totals of their counters.
  bool recordsLaunches() const { return recordsLaunches_; }

  /// Adds a finished launch to the profile, and takes its spans.
  void report(LaunchRecord &launch) {
    if (launch.counters.empty() && launch.spans.empty() && !recordsLaunches_)
      return;
    const std::lock_guard<std::mutex> lock(mutex_);
    accumulate(profile_.totals, launch.counters);
    std::vector<Span> spans = std::exchange(launch.spans, {});
    if (recordsLaunches_)
      profile_.launches.push_back(
          {launch.label, launch.durationNs, launch.counters, std::move(spans)});
  }

protected:
  static void checkMemory(uint32_t memory) {
    if (memory != 0)
      throw Error(TENON_ERROR_INVALID_ARGUMENT,
                  "buffers live in memory 0, not in memory " + std::to_string(memory));
  }

private:
  bool recordsLaunches_;
  std::mutex mutex_;
  Profile profile_;
  HostQueue queue_;
};

} // namespace tenon::sdk
