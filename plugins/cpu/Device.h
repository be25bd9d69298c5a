// The driver. An executable is an ELF shared object that exports a KernelFunction as tenon_kernel.
#pragma once

#include "ThreadPool.h"

#include <tenon/sdk/HostDevice.h>

namespace tenon::cpu {

class Device final : public sdk::HostDevice {
public:
  /// Uses one thread for each of this host's cores, unless the options give a number.
  Device(const sdk::Machine &machine, const sdk::DeviceOptions &options);

  static std::string probe(const sdk::Machine &machine);

  std::unique_ptr<sdk::HostKernel> loadKernel(const std::byte *binary, size_t size) override;

private:
  ThreadPool pool_;
};

} // namespace tenon::cpu
