// Runs a Program on its devices.
#pragma once

#include "hal/LoadedProgram.h"
#include "hal/RunProfile.h"

namespace tenon::hal {

/// It owns the memory that a run works in, so one thread at a time may use it.
class Executor {
public:
  /// Allocates the arenas.
  static Result<Executor> create(std::shared_ptr<const LoadedProgram> loaded);
  /// Loads the program on devices of its own first. The registry need not outlive it.
  static Result<Executor> create(Program program, const Registry &registry,
                                 const sdk::DeviceOptions &options = {});

  Executor(Executor &&) noexcept;
  Executor &operator=(Executor &&) noexcept;
  ~Executor();

  /// `inputs` are in the program's order, and are checked against it. `outputs` is resized and
  /// filled, each in its storage if it has any, which may be an input's. Pass the same tensors
  /// again and the run allocates nothing. A failed run leaves the executor usable, unless a device
  /// was lost. With TENON_OPEN_TIMING_ONLY there are no outputs.
  ///
  /// A `profile` gets all that the devices measured meanwhile, so nothing else should run on them.
  Result<> run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs,
               RunProfile *profile = nullptr);

private:
  class Plan;
  explicit Executor(std::unique_ptr<Plan> plan);

  std::unique_ptr<Plan> plan_;
};

} // namespace tenon::hal
