// One check of the conformance suite. Checks run in a child process, which a failure ends, since a
// plugin that has broken its contract cannot be trusted to tidy up.
#pragma once

#include "hal/DevicePool.h"

#include <filesystem>

namespace tenon::cli::conformance {

/// What a check has to work with.
class Examiner {
public:
  using Fail = std::function<void(const std::string &)>;

  /// `fail` does not return.
  Examiner(const hal::Registry &registry, hal::Target target, std::filesystem::path caseFolder,
           Fail fail)
      : target_(std::move(target)), devices_(registry, {.flags = TENON_OPEN_RECORD_LAUNCHES}),
        caseFolder_(std::move(caseFolder)), fail_(std::move(fail)) {}

  const hal::Target &target() const { return target_; }
  hal::DevicePool &devices() { return devices_; }
  /// What is in it when a check fails is the reproducer.
  const std::filesystem::path &caseFolder() const { return caseFolder_; }

  void require(bool holds, const std::string &complaint) const {
    if (!holds)
      fail_(complaint);
  }

  template <typename T>
  T must(hal::Result<T> result) const {
    if (!result)
      fail_(result.error().message);
    if constexpr (!std::is_void_v<T>)
      return *std::move(result);
  }

private:
  hal::Target target_;
  hal::DevicePool devices_;
  std::filesystem::path caseFolder_;
  Fail fail_;
};

/// Why a check does not apply, such as the plugin's reason for declining an op. Nothing if it
/// passed.
using Exemption = std::optional<std::string>;

struct Check {
  /// Such as "ops/Add/float32".
  std::string name;
  std::function<Exemption(Examiner &)> run;
};

/// What <tenon/abi/driver.h> promises.
std::vector<Check> driverChecks();
/// That the compiler loads, that all it accepts gives the right values, and that its costs rank
/// kernels as they are measured.
std::vector<Check> compilerChecks();

} // namespace tenon::cli::conformance
