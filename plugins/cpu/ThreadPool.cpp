#include "ThreadPool.h"

#include "LargeStack.h"

#include <tenon/sdk/Error.h>

#include <chrono>
#include <string>

namespace tenon::cpu {
namespace {

/// Enough that a thread which starts late, or loses its core, does not hold the others up.
constexpr int64_t kPartsPerThread = 4;
/// Covers the wait for another thread's last part, so that workers stay awake through a model.
constexpr std::chrono::microseconds kSpinTime(1000);

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

template <typename Condition>
bool spinUntil(Condition isMet) {
  constexpr int kPollsPerClockReading = 64;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int poll = 0; poll < kPollsPerClockReading; ++poll) {
      if (isMet())
        return true;
      relax();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

} // namespace

template <typename Condition>
void ThreadPool::WaitingRoom::waitUntil(bool maySpin, Condition isMet) {
  if (isMet() || (maySpin && spinUntil(isMet)))
    return;
  std::unique_lock lock(mutex_);
  ++sleepers_;
  woken_.wait(lock, isMet);
  --sleepers_;
}

void ThreadPool::WaitingRoom::wake() {
  if (sleepers_ == 0)
    return;
  // Under the lock, a sleeper is either waiting or has yet to test the condition.
  const std::lock_guard lock(mutex_);
  woken_.notify_all();
}

ThreadPool::ThreadPool(uint32_t threads, uint32_t cores)
    : parts_(threads * kPartsPerThread), maySpin_(threads <= cores) {
  try {
    while (workers_.size() + 1 < threads)
      workers_.emplace_back([this] { runOnLargeStack([this] { work(); }); });
  } catch (const std::exception &error) {
    stop();
    throw sdk::Error(TENON_ERROR_UNAVAILABLE,
                     "cannot start " + std::to_string(threads) + " threads: " + error.what());
  }
}

ThreadPool::~ThreadPool() {
  stop();
}

void ThreadPool::stop() {
  stopping_ = true;
  idleWorkers_.wake();
  for (std::thread &worker : workers_)
    worker.join();
}

void ThreadPool::run(KernelFunction kernel, void *const *buffers) {
  std::unique_lock turn(turn_, std::defer_lock);
  if (workers_.empty() || !turn.try_lock())
    return kernel(buffers, 0, 1);
  unfinished_.store(parts_, std::memory_order_relaxed);
  kernel_ = kernel;
  buffers_ = buffers;
  unclaimed_ = parts_;
  idleWorkers_.wake();
  runUnclaimedParts();
  caller_.waitUntil(maySpin_, [this] { return unfinished_ == 0; });
}

void ThreadPool::work() {
  while (!stopping_) {
    idleWorkers_.waitUntil(maySpin_, [this] { return unclaimed_ > 0 || stopping_; });
    runUnclaimedParts();
  }
}

void ThreadPool::runUnclaimedParts() {
  int64_t finished = 0;
  for (int64_t ticket = unclaimed_--; ticket > 0; ticket = unclaimed_--) {
    kernel_(buffers_, parts_ - ticket, parts_);
    ++finished;
  }
  if (finished != 0 && unfinished_.fetch_sub(finished) == finished)
    caller_.wake();
}

} // namespace tenon::cpu
