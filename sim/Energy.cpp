#include <tenon/sim/Energy.h>

#include <cmath>

namespace tenon::sim {

Energy &Energy::operator+=(const Energy &other) {
  dram += other.dram;
  scratchpads += other.scratchpads;
  matrix += other.matrix;
  vector += other.vector;
  return *this;
}

Energy accessEnergy(const Chip &chip, MemoryId memory, int64_t bytes) {
  if (!chip.energy)
    return {};
  if (memory == kDram)
    return {.dram = chip.energy->dramByte * bytes};
  // Wires grow with the side of the array.
  constexpr double kReferenceBytes = 8192;
  double scale = std::sqrt(chip.scratchpads[memory].bytes / kReferenceBytes);
  return {.scratchpads = chip.energy->scratchpadByte * scale * bytes};
}

Energy matmulEnergy(const Chip &chip, const ProductShape &product, bool accumulate) {
  if (!chip.energy)
    return {};
  auto [type, m, n, k] = product;
  Folds folds = foldsOf(chip.matrix, product);
  int64_t sumAccesses = 2 * folds.k - (accumulate ? 0 : 1);
  Energy energy{.matrix = chip.energy->mac.at(type) * (m * n * k)};
  energy += accessEnergy(chip, chip.matrix.lhs, folds.n * m * k * sizeOf(type));
  energy += accessEnergy(chip, chip.matrix.rhs, folds.m * k * n * sizeOf(type));
  energy += accessEnergy(chip, chip.matrix.accumulator,
                         sumAccesses * m * n * sizeOf(accumulatorOf(type)));
  return energy;
}

Energy vectorEnergy(const Chip &chip, const VectorPass &pass) {
  if (!chip.energy)
    return {};
  int64_t bytes = laneBytes(chip.vector, pass) * (pass.slow ? chip.vector.slowFactor : 1);
  return {.vector = chip.energy->laneOperation * bytes / kLaneBytes};
}

double areaOf(const Chip &chip) {
  if (!chip.area)
    return 0;
  double core = chip.area->lane * chip.vector.bytesPerCycle / kLaneBytes;
  for (const Scratchpad &scratchpad : chip.scratchpads)
    core += chip.area->scratchpadByte * scratchpad.bytes;
  for (const auto &[type, rate] : chip.matrix.rates)
    core += chip.area->mac.at(type) * chip.matrix.macsPerCycle(type);
  return core * chip.cores;
}

} // namespace tenon::sim
