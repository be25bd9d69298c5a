// Runs a Program on its devices.
#pragma once

#include "hal/Program.h"
#include "hal/Registry.h"
#include "hal/Result.h"
#include "hal/Tensor.h"

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace tenon::hal {

struct ExecutorOptions {
  /// How many host threads a device may keep busy; 0 lets it choose.
  uint32_t threads = 0;
};

/// What one device's counters gained during one run.
struct DeviceCounters {
  /// The target's name.
  std::string target;
  std::map<std::string, uint64_t> values;
};

/// One thread at a time may use an executor; several executors may share a program's storage.
class Executor {
public:
  /// Does all that can be done ahead: opens the devices, loads the executables and constants,
  /// allocates the arenas and records the commands. The registry need not outlive it.
  static Result<Executor> create(Program program, const Registry &registry,
                                 const ExecutorOptions &options = {});

  Executor(Executor &&) noexcept;
  Executor &operator=(Executor &&) noexcept;
  ~Executor();

  const Program &program() const;

  /// `inputs` are in the program's order, and are checked against it. `outputs` is resized and
  /// filled; pass the same vector again and the run allocates nothing. A failed run leaves the
  /// executor usable, unless a device was lost.
  Result<> run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs);

  /// Like `run`, and returns the counters of each of the program's devices, in their order.
  Result<std::vector<DeviceCounters>> runWithCounters(std::span<const Tensor> inputs,
                                                      std::vector<Tensor> &outputs);

private:
  class Plan;
  explicit Executor(std::unique_ptr<Plan> plan);

  std::unique_ptr<Plan> plan_;
};

} // namespace tenon::hal
