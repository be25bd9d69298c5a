// The devices that programs share, so that a tensor can stay on one from a run to the next.
#pragma once

#include "hal/Device.h"
#include "hal/Program.h"
#include "hal/Registry.h"

#include <mutex>

namespace tenon::hal {

/// Thread-safe.
class DevicePool {
public:
  /// Each device takes those flags of `options` that it honors.
  DevicePool(Registry registry, const sdk::DeviceOptions &options)
      : registry_(std::move(registry)), options_(options) {}

  const Registry &registry() const { return registry_; }
  const sdk::DeviceOptions &options() const { return options_; }

  /// Fails if its plugin is not installed.
  Result<Target> targetOf(const Program::Device &device) const;

  /// Opens it if no program has yet, or if it was lost since.
  Result<Device> open(const Target &target);

private:
  Registry registry_;
  sdk::DeviceOptions options_;
  std::mutex mutex_;
  std::vector<Device> devices_;
};

} // namespace tenon::hal
