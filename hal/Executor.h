// Runs a Program on its devices.
#pragma once

#include "hal/Program.h"
#include "hal/Registry.h"
#include "hal/Result.h"
#include "hal/Tensor.h"

#include <tenon/sdk/Driver.h>
#include <tenon/sdk/Profile.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace tenon::hal {

/// What the devices measured during one run.
struct RunProfile {
  struct Launch {
    /// Its place in the program's steps.
    uint32_t step = 0;
    uint32_t device = 0;
    sdk::LaunchRecord record;
  };

  /// For each of the program's devices.
  std::vector<sdk::Counters> totals;
  /// In the order in which they ran, on the devices that were opened to record them.
  std::vector<Launch> launches;
};

/// Whether the program has no branch or check, which would need values.
bool canRunForTimingOnly(const Program &program);

/// One thread at a time may use an executor; several executors may share a program's storage.
class Executor {
public:
  /// Does all that can be done ahead: opens the devices, loads the executables and constants,
  /// allocates the arenas and records the commands. The registry need not outlive it. Each device
  /// takes those flags of `options` that it honors.
  static Result<Executor> create(Program program, const Registry &registry,
                                 const sdk::DeviceOptions &options = {});

  Executor(Executor &&) noexcept;
  Executor &operator=(Executor &&) noexcept;
  ~Executor();

  const Program &program() const;

  /// `inputs` are in the program's order, and are checked against it. `outputs` is resized and
  /// filled; pass the same vector again and the run allocates nothing. A failed run leaves the
  /// executor usable, unless a device was lost. With TENON_OPEN_TIMING_ONLY there are no outputs.
  Result<> run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs);

  /// Like `run`, and returns what the devices measured.
  Result<RunProfile> profile(std::span<const Tensor> inputs, std::vector<Tensor> &outputs);

private:
  class Plan;
  explicit Executor(std::unique_ptr<Plan> plan);

  std::unique_ptr<Plan> plan_;
};

} // namespace tenon::hal
