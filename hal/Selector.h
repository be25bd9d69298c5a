// Runs each call on the best variant of an artifact that can serve it.
#pragma once

#include "hal/Artifact.h"
#include "hal/ExecutorPool.h"
#include "hal/Preferences.h"

namespace tenon::hal {

/// It looks at a variant's devices, and reads its data, only when no better one serves. A variant
/// that fails to load or loses a device is passed over from then on, with a warning. Thread-safe.
class Selector {
public:
  /// Those of a call. Without them, any shapes will do.
  using Inputs = std::optional<std::span<const Tensor>>;

  Selector(Artifact artifact, std::shared_ptr<DevicePool> devices, Preferences preferences,
           Warn warn);

  const Artifact &artifact() const { return artifact_; }
  const std::vector<Program> &variants() const { return artifact_.variants(); }

  /// Loads the variant that serves, and returns its index. Fails with the reason of each if none
  /// can, and at once if the data of the best is corrupt.
  Result<size_t> select(Inputs inputs = std::nullopt);

  /// The variant that `select` would try first, without loading it.
  Result<size_t> foresee(Inputs inputs = std::nullopt);

  /// Loads a variant, which then serves every call, whatever the preferences, unless it fails.
  /// Nothing goes back to the best.
  Result<> choose(std::optional<size_t> variant);

  /// As `Executor::run`. Returns the variant that served.
  Result<size_t> run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs,
                     RunProfile *profile = nullptr);

  /// Fails, with the reason, if the variant cannot run here.
  Result<> checkRunnable(size_t variant);
  /// The cheapest that the preferences and the inputs allow, whether or not it can run here.
  std::optional<size_t> findAdmitted(Inputs inputs) const;
  /// Why `variant` does not serve, given that `winner` does.
  std::string whyPassedOver(size_t variant, size_t winner, Inputs inputs = std::nullopt);

private:
  struct State {
    /// Whether the preferences allow it.
    Result<> admission;
    /// Unset until its devices are looked at. Then whether it needs a stand-in, or why it cannot
    /// run.
    std::optional<Result<bool>> standing;
    std::shared_ptr<ExecutorPool> executors;
  };

  /// These need the mutex.
  Result<size_t> pick(Inputs inputs);
  std::optional<size_t> findBest(Inputs inputs);
  const Result<bool> &standingOf(size_t variant);
  Result<> checkServes(size_t variant, Inputs inputs);
  Result<> load(size_t variant);
  tl::unexpected<Error> refuse(Inputs inputs);
  void retire(size_t variant, const Error &cause);

  void deliverWarnings(std::unique_lock<std::mutex> &lock);

  Artifact artifact_;
  std::shared_ptr<DevicePool> devices_;
  Preferences preferences_;
  Warn warn_;
  std::vector<size_t> ranking_;
  /// Guards what follows.
  std::mutex mutex_;
  std::vector<State> states_;
  std::optional<size_t> chosen_;
  /// They wait until the mutex is free, since a handler may call back.
  std::vector<std::string> warnings_;
};

/// "variant 1 (acme:large,other)".
std::string nameVariant(std::span<const Program> variants, size_t index);

} // namespace tenon::hal
