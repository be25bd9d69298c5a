#pragma once

#include <tenon/sim/Chip.h>
#include <tenon/sim/Timing.h>

/// Energy and area, from a description's costs for each event and unit. All are zero without them.
namespace tenon::sim {

/// In picojoules, by where it is spent.
struct Energy {
  double dram = 0;
  double scratchpads = 0;
  double matrix = 0;
  double vector = 0;

  double total() const { return dram + scratchpads + matrix + vector; }
  Energy &operator+=(const Energy &other);
};

/// Of reading or writing a memory.
Energy accessEnergy(const Chip &chip, MemoryId memory, int64_t bytes);

/// Of the cells, and of the operands that each fold moves.
Energy matmulEnergy(const Chip &chip, const ProductShape &product, bool accumulate);

/// Of the lanes alone.
Energy vectorEnergy(const Chip &chip, const VectorPass &pass);

/// Of all cores' arithmetic and scratchpads, in square micrometres.
double areaOf(const Chip &chip);

} // namespace tenon::sim
