// A queue and timeline semaphores in software, for devices that the host drives step by step.
#pragma once

#include <tenon/sdk/Driver.h>
#include <tenon/sdk/Error.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace tenon::sdk {

/// The command lists that a HostQueue takes.
class HostCommandList : public CommandList {
public:
  /// Returns when the commands have taken effect. An Error with TENON_ERROR_DEVICE_LOST loses the
  /// device; any other exception fails only this submission.
  virtual void run() = 0;
};

enum class Concurrency : uint8_t {
  Serial,
  /// Callers that may block run their lists side by side, each on its own thread. None of them has
  /// returned from `submit`, so the lists have no order to keep.
  Reentrant,
};

/// Runs submissions one at a time and in order: on the caller's thread when it may block and
/// nothing is in the way, else on a worker that starts when first needed. Once warm, it allocates
/// nothing. Thread-safe.
class HostQueue {
public:
  explicit HostQueue(Concurrency concurrency = Concurrency::Serial)
      : concurrency_(concurrency), spare_(kReadyJobs) {
    for (Job &job : spare_) {
      job.waits.reserve(1);
      job.signals.reserve(1);
    }
  }
  HostQueue(const HostQueue &) = delete;
  HostQueue &operator=(const HostQueue &) = delete;

  ~HostQueue() {
    if (!worker_.joinable())
      return;
    Lock lock(mutex_);
    closing_ = true;
    changed_.notify_all();
    lock.unlock();
    worker_.join();
  }

  std::unique_ptr<Semaphore> createSemaphore() { return std::make_unique<Timeline>(*this); }

  /// The list is a HostCommandList, and the semaphores are this queue's.
  void submit(const Submission &submission) {
    if (submission.queue != 0)
      throw Error(TENON_ERROR_INVALID_ARGUMENT,
                  "the device has no queue " + std::to_string(submission.queue));
    Lock lock(mutex_);
    if (lost_)
      throw Error(*lost_);
    Jobs job = prepare(submission);
    const bool hasRoom = running_ == 0 || (concurrency_ == Concurrency::Reentrant && !isWorking_);
    if (submission.mayBlock && pending_.empty() && hasRoom && isReady(job.front())) {
      run(job, lock);
      return;
    }
    if (!worker_.joinable())
      worker_ = std::thread([this] { work(); });
    pending_.splice(pending_.end(), job);
    changed_.notify_all();
  }

private:
  using Lock = std::unique_lock<std::mutex>;

  /// How many are pending at once depends on timing, so a warm caller may reach a new most.
  static constexpr size_t kReadyJobs = 16;

  /// Its state is guarded by the queue's mutex. A value reached before a failure stays reached.
  struct Timeline final : Semaphore {
    explicit Timeline(HostQueue &owner) : queue(owner) {}

    void signal(uint64_t target) override {
      const Lock lock(queue.mutex_);
      if (const Error *cause = failure())
        throw Error(*cause);
      if (target <= value)
        throw Error(TENON_ERROR_INVALID_ARGUMENT, "a semaphore at " + std::to_string(value) +
                                                      " cannot go to " + std::to_string(target));
      value = target;
      queue.changed_.notify_all();
    }

    bool wait(uint64_t target, uint64_t deadlineNs) override {
      Lock lock(queue.mutex_);
      const auto settled = [&] { return isSettled(target); };
      using Nanoseconds = std::chrono::nanoseconds;
      if (deadlineNs >= static_cast<uint64_t>(Nanoseconds::max().count()))
        queue.changed_.wait(lock, settled);
      else if (!queue.changed_.wait_until(
                   lock, std::chrono::steady_clock::time_point(Nanoseconds(deadlineNs)), settled))
        return false;
      if (value < target)
        throw Error(*failure());
      return true;
    }

    const Error *failure() const {
      const std::optional<Error> &cause = ownFailure ? ownFailure : queue.lost_;
      return cause ? &*cause : nullptr;
    }

    bool isSettled(uint64_t target) const { return value >= target || failure(); }

    HostQueue &queue;
    uint64_t value = 0;
    std::optional<Error> ownFailure;
  };

  struct Point {
    Timeline *timeline;
    uint64_t value;
  };

  struct Job {
    HostCommandList *commands = nullptr;
    std::vector<Point> waits;
    std::vector<Point> signals;
  };

  /// A job's node moves between lists, so that it and its vectors are reused.
  using Jobs = std::list<Job>;

  static void assign(std::vector<Point> &points, const Timepoints &source) {
    points.clear();
    for (size_t index = 0; index < source.size(); ++index)
      points.push_back({static_cast<Timeline *>(source[index].semaphore), source[index].value});
  }

  Jobs prepare(const Submission &submission) {
    if (spare_.empty())
      spare_.emplace_back();
    Jobs job;
    job.splice(job.end(), spare_, spare_.begin());
    job.front().commands = &static_cast<HostCommandList &>(submission.commands);
    assign(job.front().waits, submission.waits);
    assign(job.front().signals, submission.signals);
    return job;
  }

  static bool isReady(const Job &job) {
    return std::all_of(job.waits.begin(), job.waits.end(),
                       [](const Point &wait) { return wait.timeline->isSettled(wait.value); });
  }

  static std::optional<Error> failedWait(const Job &job) {
    for (const Point &wait : job.waits)
      if (wait.timeline->value < wait.value)
        return *wait.timeline->failure();
    return std::nullopt;
  }

  std::optional<Error> runUnlocked(HostCommandList &commands, Lock &lock) {
    ++running_;
    lock.unlock();
    StringSink message;
    const TenonStatus status = guard(message.get(), [&] { commands.run(); });
    lock.lock();
    --running_;
    if (status == TENON_OK)
      return std::nullopt;
    return Error(status, message.text());
  }

  void run(Jobs &node, Lock &lock) {
    const Job &job = node.front();
    std::optional<Error> failure = failedWait(job);
    if (!failure)
      failure = runUnlocked(*job.commands, lock);

    for (const auto &[timeline, value] : job.signals) {
      if (timeline->failure())
        continue;
      if (failure)
        timeline->ownFailure = failure;
      else
        timeline->value = std::max(timeline->value, value);
    }
    if (failure && failure->status() == TENON_ERROR_DEVICE_LOST) {
      // Every wait now fails, so the host may free what the pending jobs point to.
      lost_ = failure;
      spare_.splice(spare_.end(), pending_);
    }
    spare_.splice(spare_.end(), node);
    changed_.notify_all();
  }

  void work() {
    Lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] {
        return closing_ || (running_ == 0 && !pending_.empty() && isReady(pending_.front()));
      });
      if (closing_)
        return;
      Jobs job;
      job.splice(job.end(), pending_, pending_.begin());
      isWorking_ = true;
      run(job, lock);
      isWorking_ = false;
    }
  }

  const Concurrency concurrency_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Jobs pending_;
  Jobs spare_;
  size_t running_ = 0;
  /// Whether one of the running jobs is the worker's.
  bool isWorking_ = false;
  bool closing_ = false;
  std::optional<Error> lost_;
  std::thread worker_;
};

} // namespace tenon::sdk
