// What the devices measured during one run.
#pragma once

#include "hal/Block.h"

namespace tenon::hal {

struct RunProfile {
  struct Launch {
    /// Its place in the program's steps.
    uint32_t step = 0;
    uint32_t device = 0;
    sdk::LaunchRecord record;
    /// When it would start if launches alone took time, since a simulator's clock is its own.
    double startNs = 0;
  };

  /// For each of the program's devices.
  std::vector<sdk::Counters> totals;
  /// In the order in which they were submitted, on the devices that were opened to record them.
  std::vector<Launch> launches;
};

/// Takes from the devices what they measured while the blocks of `path` ran.
Result<RunProfile> takeProfile(std::span<const Device> devices, std::span<const Block *const> path);

} // namespace tenon::hal
