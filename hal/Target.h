// Something to compile for and run on: a plugin, and one of its machines.
#pragma once

#include "hal/Plugin.h"
#include "hal/Result.h"

#include <tenon/sdk/Machine.h>
#include <tenon/sdk/Option.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace tenon::hal {

/// A value for an option, as a user typed it. An integer may end with KiB, MiB or GiB.
struct Setting {
  std::string key;
  std::string text;
};

/// The text that would set an option to `value`.
std::string toText(const sdk::OptionValue &value);

/// Simulators and software GPUs stand in for real devices, and run only when a user wants them.
inline bool isStandIn(TenonDeviceKind kind) {
  return kind == TENON_DEVICE_SIMULATOR || kind == TENON_DEVICE_SOFTWARE_GPU;
}

struct Target {
  std::shared_ptr<const Plugin> plugin;
  sdk::Machine machine;

  /// "NAME", or "NAME:variant" if the machine has a variant.
  std::string name() const;

  /// The stable id of the device here that runs its code, or the reason why none does. The reason
  /// does not repeat the target's name.
  Result<std::string> probe() const;

  /// The kind of that device, which for a description from elsewhere may differ from its own.
  Result<TenonDeviceKind> kindHere() const;

  /// Whether its driver has one of the TENON_OPEN flags.
  bool honors(uint32_t openFlag) const;

  /// With their present values.
  Result<std::vector<sdk::Option>> options() const;
  /// The target whose machine has these settings. An error names the key and says what would do.
  Result<Target> withOptions(std::span<const Setting> settings) const;

  bool operator==(const Target &) const = default;
};

/// Whether every one of them can compile a bounded dimension.
bool takeBoundedShapes(std::span<const Target> targets);

} // namespace tenon::hal
