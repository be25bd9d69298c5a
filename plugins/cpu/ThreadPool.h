// Runs the parts of one launch on several threads, without a system call while they are awake.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

namespace tenon::cpu {

/// Does the `part`th of `parts` even shares of a launch's work, for any `parts` of at least 1.
using KernelFunction = void (*)(void *const *buffers, int64_t part, int64_t parts);

class ThreadPool {
public:
  /// The caller of `run` counts as one of the threads. They spin only if each can have a core.
  ThreadPool(uint32_t threads, uint32_t cores);
  ThreadPool(const ThreadPool &) = delete;
  ThreadPool &operator=(const ThreadPool &) = delete;
  ~ThreadPool();

  /// Returns when every part is done. A caller that finds the workers taken does all by itself.
  void run(KernelFunction kernel, void *const *buffers);

private:
  static constexpr size_t kCacheLine = 64;

  /// Where threads wait for a condition on sequentially consistent atomics.
  class WaitingRoom {
  public:
    template <typename Condition>
    void waitUntil(bool maySpin, Condition isMet);
    /// Call after making the condition true. It costs one load while nobody sleeps.
    void wake();

  private:
    std::atomic<uint32_t> sleepers_ = 0;
    std::mutex mutex_;
    std::condition_variable woken_;
  };

  void work();
  void runUnclaimedParts();
  void stop();

  const int64_t parts_;
  const bool maySpin_;
  std::vector<std::thread> workers_;
  std::atomic<bool> stopping_ = false;
  /// Held by the caller whose launch the workers serve.
  std::mutex turn_;
  WaitingRoom idleWorkers_;
  WaitingRoom caller_;

  // A thread reads the launch only while it holds a part, and the launch cannot change until that
  // part is finished. So a launch never waits for a worker that has not woken.
  alignas(kCacheLine) std::atomic<int64_t> unclaimed_ = 0;
  KernelFunction kernel_ = nullptr;
  void *const *buffers_ = nullptr;
  alignas(kCacheLine) std::atomic<int64_t> unfinished_ = 0;
};

} // namespace tenon::cpu
