// Runs one program for any number of threads.
#pragma once

#include "hal/Executor.h"

#include <condition_variable>
#include <list>
#include <thread>

namespace tenon::hal {

/// It has an executor for each run that was ever under way at once, or as many as the devices have
/// memory for. Thread-safe.
class ExecutorPool {
public:
  /// Loads the program and makes the first executor.
  static Result<std::shared_ptr<ExecutorPool>> create(Program program, DevicePool &devices);

  ExecutorPool(std::shared_ptr<const LoadedProgram> loaded, Executor first);

  /// As `Executor::run`.
  Result<> run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs,
               RunProfile *profile = nullptr);

private:
  struct Seat {
    Executor executor;
    /// It is likely to bring the buffers that the executor has commands for.
    std::thread::id lastUser;
  };
  class Booking;

  std::shared_ptr<const LoadedProgram> loaded_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::list<Seat> idle_;
};

} // namespace tenon::hal
