#include "Device.h"

#include "Description.h"

namespace tenon::npu {
namespace {

class Kernel : public sdk::HostKernel {
public:
  explicit Kernel(sim::Program program) : program_(std::move(program)) {}

  void run(const sdk::HostLaunch &launch) override {
    std::vector<sim::Binding> bindings;
    bindings.reserve(launch.buffers.size());
    for (size_t index = 0; index < launch.buffers.size(); ++index)
      bindings.push_back(
          {.bytes = {static_cast<std::byte *>(launch.buffers[index]), launch.sizes[index]},
           .writable = index >= launch.inputCount});
    counters_ = sim::simulate(program_, bindings);
  }

  void report(sdk::LaunchRecord &record) override {
    record.counters = {{"cycles", counters_.cycles},
                       {"macs", counters_.macs},
                       {"dram_bytes", counters_.dramBytes}};
  }

private:
  sim::Program program_;
  sim::Counters counters_;
};

} // namespace

Device::Device(const sdk::Machine &machine, const sdk::DeviceOptions &options)
    : HostDevice(machine, options), chip_(chipOf(machine)) {}

std::string Device::probe(const sdk::Machine &machine) {
  return "simulator:" + chipOf(machine).name;
}

std::unique_ptr<sdk::HostKernel> Device::loadKernel(const std::byte *binary, size_t size) {
  return std::make_unique<Kernel>(sim::Program({binary, size}, chip_));
}

} // namespace tenon::npu
