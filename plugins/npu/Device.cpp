#include "Device.h"

#include "Description.h"

#include <fmt/core.h>

#include <cmath>
#include <thread>

namespace tenon::npu {
namespace {

sdk::Counters toCounters(const sim::Report &report, const sim::Chip &chip) {
  sdk::Counters counters = {{"cycles", report.cycles},
                            {"macs", report.macs},
                            {"dram_bytes", report.dramBytes},
                            {"limit." + report.limit, report.cycles}};
  auto addAll = [&](const std::string &prefix, const sim::Tally &tally) {
    for (const auto &[name, value] : tally)
      counters[prefix + name] = value;
  };
  addAll("busy.", report.busy);
  addAll("peak.", report.peakBytes);
  for (const auto &[engine, causes] : report.stalls)
    addAll("stall." + engine + ".", causes);
  if (chip.energy) {
    const sim::Energy &energy = report.energy;
    sim::Tally parts = {{"dram", std::llround(energy.dram)},
                        {"scratchpads", std::llround(energy.scratchpads)},
                        {"matrix", std::llround(energy.matrix)},
                        {"vector", std::llround(energy.vector)}};
    addAll("energy_pj.", parts);
    for (const auto &[part, picojoules] : parts)
      counters["energy_pj"] += picojoules;
  }
  if (chip.area)
    counters["area_um2"] = std::llround(sim::areaOf(chip));
  return counters;
}

/// Its mnemonic, with the operation or the sizes that tell it from its neighbours.
std::string spanName(const sim::Instruction &instruction, const sim::Chip &chip) {
  if (const auto *map = std::get_if<sim::Map>(&instruction))
    return std::string(sim::infoOf(map->op).name);
  if (const auto *matmul = std::get_if<sim::Matmul>(&instruction))
    return fmt::format("matmul {}x{}x{}", matmul->m, matmul->n, matmul->k);
  if (const auto *copy = std::get_if<sim::Copy>(&instruction))
    return fmt::format("{} to {}", chip.memoryName(copy->source.address.memory),
                       chip.memoryName(copy->result.address.memory));
  return std::string(sim::kMnemonics[instruction.index()]);
}

class Kernel : public sdk::HostKernel {
public:
  Kernel(sim::Program program, const sim::Options &options)
      : program_(std::move(program)), options_(options) {}

  void run(const sdk::HostLaunch &launch) override {
    std::vector<sim::Binding> bindings;
    bindings.reserve(launch.buffers.size());
    for (size_t index = 0; index < launch.buffers.size(); ++index)
      bindings.push_back(
          {.bytes = {static_cast<std::byte *>(launch.buffers[index]), launch.sizes[index]},
           .isOutput = index >= launch.inputCount});
    report_ = sim::simulate(program_, bindings, options_);
  }

  void report(sdk::LaunchRecord &record) override {
    const sim::Chip &chip = program_.chip();
    auto toNanoseconds = [&](int64_t cycles) { return cycles * 1000.0 / chip.clockMhz; };
    record.durationNs = toNanoseconds(report_.cycles);
    record.counters = toCounters(report_, chip);
    for (const sim::Interval &interval : std::exchange(report_.trace, {}))
      record.spans.push_back({.group = fmt::format("core {}", interval.core),
                              .track = std::string(chip.engineName(interval.engine)),
                              .name = spanName(program_[interval.instruction], chip),
                              .startNs = toNanoseconds(interval.start),
                              .durationNs = toNanoseconds(interval.end - interval.start)});
  }

private:
  sim::Program program_;
  sim::Options options_;
  sim::Report report_;
};

} // namespace

Device::Device(const sdk::Machine &machine, const sdk::DeviceOptions &options)
    : HostDevice(machine, options), chip_(chipOf(machine)),
      options_{.computesValues = !options.has(TENON_OPEN_TIMING_ONLY),
               .checks = !options.has(TENON_OPEN_UNCHECKED),
               .traces = options.has(TENON_OPEN_RECORD_SPANS),
               .threads =
                   options.threads != 0 ? options.threads : std::thread::hardware_concurrency()} {}

std::string Device::probe(const sdk::Machine &machine) {
  return "simulator:" + chipOf(machine).name;
}

std::unique_ptr<sdk::HostKernel> Device::loadKernel(const std::byte *binary, size_t size) {
  return std::make_unique<Kernel>(sim::Program(sim::decode({binary, size}), chip_), options_);
}

} // namespace tenon::npu
