#pragma once

#include <tenon/sim/Energy.h>
#include <tenon/sim/Program.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace tenon::sim {

/// A region of DRAM that a launch may address, held in host memory. Bindings may overlap.
struct Binding {
  std::span<std::byte> bytes;
  bool isOutput = false; ///< Only an output may be written. What no input overlaps is unwritten.
};

/// None of these changes what a launch counts.
struct Options {
  bool computesValues = true;
  /// Whether races and reads of unwritten memory are faults. If not, they give unspecified values.
  bool checks = true;
  bool traces = false;
  uint32_t threads = 1;
};

/// The time for which one instruction held its engine, in cycles from the launch.
struct Interval {
  uint32_t core;
  EngineId engine;
  uint32_t instruction;
  int64_t start;
  int64_t end;
};

using Tally = std::map<std::string, int64_t>;

struct Report {
  int64_t cycles = 0;    ///< From the launch until the last core has finished.
  int64_t macs = 0;      ///< Of the matrix engines, without the padding to whole folds.
  int64_t dramBytes = 0; ///< Loaded and stored, in whole bursts.
  /// Cycles, averaged over the chip's cores, by engine and for "scalar", "dram_port", "dram" and
  /// "launch".
  Tally busy;
  /// Cycles, averaged likewise, by engine and then by what it waited for: another engine, "scalar",
  /// "dram", or the "latency" of its own earlier instruction.
  std::map<std::string, Tally> stalls;
  /// The key of `busy` that is the largest on any one core.
  std::string limit;
  /// By scratchpad: the end of the highest byte that any core accessed.
  Tally peakBytes;
  Energy energy;
  std::vector<Interval> trace;
};

/// Runs one launch of `program`. A fault throws an `Error`, before any binding is written unless
/// it is a gather's index. Thread-safe for launches that write to different memory.
Report simulate(const Program &program, std::span<const Binding> bindings,
                const Options &options = {});

} // namespace tenon::sim
