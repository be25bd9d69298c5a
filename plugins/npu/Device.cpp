#include "Device.h"

#include "Description.h"

namespace tenon::npu {
namespace {

class Kernel : public sdk::HostKernel {
public:
  Kernel(sim::Program program, sim::Counters &totals)
      : program_(std::move(program)), totals_(totals) {}

  void run(const sdk::HostLaunch &launch) override {
    std::vector<sim::Binding> bindings;
    bindings.reserve(launch.buffers.size());
    for (size_t index = 0; index < launch.buffers.size(); ++index)
      bindings.push_back(
          {.bytes = {static_cast<std::byte *>(launch.buffers[index]), launch.sizes[index]},
           .writable = index >= launch.inputCount});
    sim::Counters counters = sim::simulate(program_, bindings);
    totals_.cycles += counters.cycles;
    totals_.macs += counters.macs;
    totals_.dramBytes += counters.dramBytes;
  }

private:
  sim::Program program_;
  sim::Counters &totals_;
};

} // namespace

Device::Device(const sdk::Machine &machine, const sdk::DeviceOptions & /*options*/)
    : HostDevice(machine), chip_(chipOf(machine)) {}

std::string Device::probe(const sdk::Machine &machine) {
  return "simulator:" + chipOf(machine).name;
}

std::unique_ptr<sdk::HostKernel> Device::loadKernel(const std::byte *binary, size_t size) {
  return std::make_unique<Kernel>(sim::Program({binary, size}, chip_), totals_);
}

sdk::Counters Device::counters() const {
  return {{"cycles", totals_.cycles}, {"macs", totals_.macs}, {"dram_bytes", totals_.dramBytes}};
}

} // namespace tenon::npu
