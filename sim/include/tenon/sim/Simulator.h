#pragma once

#include <tenon/sim/Program.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace tenon::sim {

/// A region of DRAM that a launch may address, held in host memory.
struct Binding {
  std::span<std::byte> bytes;
  bool writable = true;
};

struct Counters {
  int64_t cycles = 0;    ///< From the launch until the last core has finished.
  int64_t macs = 0;      ///< Of the matrix engines, without the padding to whole steps.
  int64_t dramBytes = 0; ///< Loaded and stored, in whole bursts.
};

/// Runs one launch of `program`. A fault (an access out of bounds or misaligned, a deadlock)
/// throws an `Error` before any binding is written. Thread-safe for launches that write to
/// different memory.
Counters simulate(const Program &program, std::span<const Binding> bindings);

} // namespace tenon::sim
