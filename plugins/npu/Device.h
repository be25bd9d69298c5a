#pragma once

#include <tenon/sdk/HostDevice.h>
#include <tenon/sim/Simulator.h>

namespace tenon::npu {

/// Runs kernels in the simulator, with host memory as its DRAM.
class Device : public sdk::HostDevice {
public:
  static constexpr uint32_t kOpenFlags = HostDevice::kOpenFlags | TENON_OPEN_RECORD_SPANS |
                                         TENON_OPEN_TIMING_ONLY | TENON_OPEN_UNCHECKED;

  Device(const sdk::Machine &machine, const sdk::DeviceOptions &options);

  static std::string probe(const sdk::Machine &machine);

  std::unique_ptr<sdk::HostKernel> loadKernel(const std::byte *binary, size_t size) override;

private:
  sim::Chip chip_;
  sim::Options options_;
};

} // namespace tenon::npu
