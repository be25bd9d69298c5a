#pragma once

#include "sim/Launch.h"

namespace tenon::sim {

/// Where one engine's cycles went. For the rest of the launch it had nothing to do.
struct EngineUsage {
  int64_t busy = 0;
  std::array<int64_t, kMaxEngines> awaitingEngine{};
  int64_t awaitingScalar = 0;
  int64_t awaitingDram = 0;
  int64_t awaitingLatency = 0;
};

struct CoreUsage {
  std::vector<EngineUsage> engines;
  int64_t dramBytes = 0;
};

/// Fills the report's `dramBytes`, `busy`, `stalls`, `limit` and `peakBytes`.
void summarize(const Launch &launch, std::span<const CoreUsage> cores, Report &report);

} // namespace tenon::sim
