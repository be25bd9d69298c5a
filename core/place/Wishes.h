// What the user asks of placement.
#pragma once

#include "hal/Compiler.h"

namespace tenon {

/// Devices are the indices of backends.
struct Wishes {
  struct Pin {
    std::string pattern;
    unsigned device = 0;
  };

  /// The first this many devices are the requested targets.
  unsigned requestedCount = 0;
  /// If set, the next device takes what they decline. Any after that take only pinned nodes.
  bool hasFallback = false;
  std::vector<Pin> pins;
  hal::Objective objective = hal::Objective::Latency;
  hal::FusionLevel fusion = hal::FusionLevel::All;

  /// The devices that may get a node which is not pinned.
  unsigned unpinnedCount() const { return requestedCount + (hasFallback ? 1 : 0); }
};

} // namespace tenon
