// Joins kernels into one stream of instructions, which the host launches once.
#pragma once

#include "Instruction.h"

namespace chip::stream {

/// Holds every unit until all are idle.
inline constexpr int64_t kBarrier = 5;

/// An address in a kernel's buffer becomes one in the arena, or in a constant.
inline std::vector<Instruction> link(const std::vector<sdk::LinkedLaunch> &launches) {
  std::vector<Instruction> stream;
  for (const sdk::LinkedLaunch &launch : launches) {
    for (Instruction instruction : sdk::fromBytes<Instruction>(launch.binary)) {
      for (Address &address : instruction.addresses) {
        if (address.buffer < 0)
          continue;
        const TenonLinkedRange &range = launch.ranges.at(address.buffer);
        address = {static_cast<int64_t>(range.buffer),
                   static_cast<int64_t>(range.offset) + address.offset};
      }
      stream.push_back(instruction);
    }
    stream.push_back({kBarrier});
  }
  return stream;
}

} // namespace chip::stream
