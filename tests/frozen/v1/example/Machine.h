// All that the compiler knows of the chip. `tenon targets --save` writes it to a file.
#pragma once

#include "Instruction.h"

namespace chip {

inline std::vector<sdk::Machine> listMachines() {
  sdk::Memory dram{"dram", TENON_MEMORY_MAIN};
  dram.size = 1 << 30;
  dram.alignment = 64;
  dram.bytesPerNs = 8;

  sdk::Machine machine;
  machine.summary = "a matrix multiplier, in software";
  // `auto` leaves a simulator out. Real hardware is a TENON_DEVICE_ACCELERATOR.
  machine.kind = TENON_DEVICE_SIMULATOR;
  machine.level = TENON_LEVEL_GRAPH;
  machine.memories = {dram};
  machine.types = {TENON_TYPE_F32};
  return {machine};
}

} // namespace chip
