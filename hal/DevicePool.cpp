#include "hal/DevicePool.h"

namespace tenon::hal {

Result<Target> DevicePool::targetOf(const Program::Device &device) const {
  TENON_TRY_ASSIGN(auto plugin, registry_.plugin(device.plugin));
  return Target{std::move(plugin), device.machine};
}

Result<Device> DevicePool::open(const Target &target) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(devices_, [](const Device &device) { return device.isLost(); });
  for (const Device &device : devices_)
    if (device.target() == target)
      return device;
  TENON_TRY_ASSIGN(Device device, Device::open(target, options_));
  return devices_.emplace_back(std::move(device));
}

} // namespace tenon::hal
