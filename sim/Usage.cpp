#include "sim/Usage.h"

#include <tenon/sim/Timing.h>

#include <algorithm>

namespace tenon::sim {
namespace {

class Summary {
public:
  Summary(const Chip &chip, Report &report) : chip_(chip), report_(report) {}

  void addCore(const CoreWork &work, const CoreUsage &usage) {
    report_.dramBytes += usage.dramBytes;
    for (size_t engine = 0; engine < chip_.engineCount(); ++engine)
      addEngine(engineName(engine), usage.engines[engine]);
    addBusy("scalar", work.scalarCycles);
    addBusy("dram_port", ceilDiv(usage.dramBytes, chip_.dram.coreBytesPerCycle));
    for (size_t memory = 0; memory < chip_.scratchpads.size(); ++memory) {
      int64_t &peak = report_.peakBytes[chip_.scratchpads[memory].name];
      peak = std::max(peak, work.scratchpadBytes[memory]);
    }
  }

  void finish() {
    average(report_.busy);
    for (auto &[engine, causes] : report_.stalls)
      average(causes);
    addBusy("launch", chip_.launchCycles);
    addBusy("dram", ceilDiv(report_.dramBytes, chip_.dram.bytesPerCycle));
  }

private:
  std::string engineName(size_t engine) const {
    return std::string(chip_.engineName(static_cast<EngineId>(engine)));
  }

  /// Of equals, the last is the limit: so it is DRAM, not a port that is as wide.
  void addBusy(const std::string &resource, int64_t cycles) {
    report_.busy[resource] += cycles;
    if (cycles >= longest_) {
      longest_ = cycles;
      report_.limit = resource;
    }
  }

  void addEngine(const std::string &name, const EngineUsage &usage) {
    addBusy(name, usage.busy);
    auto addStall = [&](const std::string &cause, int64_t cycles) {
      if (cycles != 0)
        report_.stalls[name][cause] += cycles;
    };
    for (size_t other = 0; other < chip_.engineCount(); ++other)
      addStall(engineName(other), usage.awaitingEngine[other]);
    addStall("scalar", usage.awaitingScalar);
    addStall("dram", usage.awaitingDram);
    addStall("latency", usage.awaitingLatency);
  }

  void average(Tally &sums) const {
    for (auto &[name, cycles] : sums)
      cycles = (cycles + chip_.cores / 2) / chip_.cores;
  }

  const Chip &chip_;
  Report &report_;
  int64_t longest_ = 0;
};

} // namespace

void summarize(const Launch &launch, std::span<const CoreUsage> cores, Report &report) {
  Summary summary(launch.program.chip(), report);
  for (size_t core = 0; core < cores.size(); ++core)
    summary.addCore(launch.cores[core], cores[core]);
  summary.finish();
}

} // namespace tenon::sim
