#pragma once

#include "sim/Launch.h"

#include <tenon/sim/Energy.h>
#include <tenon/sim/Timing.h>

namespace tenon::sim {

/// What an instruction asks of the chip.
struct Demand {
  Timing timing;
  int64_t macs = 0;
  int64_t dramBytes = 0; ///< In whole bursts.
  Energy energy;
};

/// Of any instruction but a pad; nothing for one that touches no memory.
Demand demandOf(const Chip &chip, const Decoded &decoded);

Demand demandOf(const Chip &chip, const Pad &pad, const Box &box);

} // namespace tenon::sim
