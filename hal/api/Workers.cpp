#include "hal/api/Workers.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace tenon::hal::api {
namespace {

/// Even on few cores, since a job may only be waiting for a device.
constexpr unsigned kLeastThreadLimit = 4;

class Workers {
public:
  void start(std::function<void()> job) {
    const std::scoped_lock lock(mutex_);
    if (jobs_.size() >= idle_ && threads_ < limit_) {
      std::thread([this] { work(); }).detach();
      ++threads_;
    }
    jobs_.push_back(std::move(job));
    queued_.notify_one();
  }

private:
  [[noreturn]] void work() {
    while (true)
      take()();
  }

  std::function<void()> take() {
    std::unique_lock lock(mutex_);
    ++idle_;
    queued_.wait(lock, [&] { return !jobs_.empty(); });
    --idle_;
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    return job;
  }

  const unsigned limit_ = std::max(kLeastThreadLimit, std::thread::hardware_concurrency());
  std::mutex mutex_;
  std::condition_variable queued_;
  std::deque<std::function<void()>> jobs_;
  unsigned threads_ = 0;
  size_t idle_ = 0;
};

} // namespace

void startJob(std::function<void()> job) {
  // Never destroyed: its threads may be waiting in it while the process exits.
  static auto *const workers = new Workers;
  workers->start(std::move(job));
}

} // namespace tenon::hal::api
