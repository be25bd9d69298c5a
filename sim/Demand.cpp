#include "sim/Demand.h"

#include <algorithm>
#include <utility>

namespace tenon::sim {
namespace {

/// A copy that reads `reads` separate arrays, each of `readExtents`.
Demand transfer(const Chip &chip, const Copy &copy, const Extents &readExtents, int64_t reads) {
  const DmaEngine &dma = chip.dma(copy.engine);
  int64_t payload = elementCount(copy.extents) * sizeOf(copy.result.type);
  // Each read takes at least a cycle to ask for.
  Demand demand{.timing = {dmaCycles(dma, std::max(payload, reads * dma.bytesPerCycle))}};
  auto access = [&](const View &view, const Extents &extents, int64_t count) {
    int64_t bytes = count * elementCount(extents) * sizeOf(view.type);
    if (view.address.memory == kDram && bytes != 0) {
      bytes = count * burstBytes(chip.dram, view.type, extents, view.strides);
      demand.dramBytes = bytes;
      demand.timing.latency = chip.dram.latencyCycles;
    }
    demand.energy += accessEnergy(chip, view.address.memory, bytes);
  };
  access(copy.source, readExtents, reads);
  access(copy.result, copy.extents, 1);
  return demand;
}

/// Each index starts a read of its own, whatever its value.
Demand indexedTransfer(const Chip &chip, const Gather &gather) {
  Extents row = gather.copy.extents;
  int64_t rows = 1;
  for (size_t dim = 0; dim < kRank; ++dim)
    if (gather.indices.strides[dim] != 0)
      rows *= std::exchange(row[dim], 1);
  Demand demand = transfer(chip, gather.copy, row, rows);
  demand.energy +=
      accessEnergy(chip, gather.indices.address.memory, rows * sizeOf(gather.indices.type));
  return demand;
}

Demand product(const Chip &chip, const Matmul &matmul) {
  ProductShape shape{matmul.type, matmul.m, matmul.n, matmul.k};
  return {.timing = matmulTiming(chip.matrix, shape),
          .macs = shape.m * shape.n * shape.k,
          .energy = matmulEnergy(chip, shape, matmul.accumulate)};
}

/// A broadcast element is read once.
int64_t accessedBytes(Operand operand) {
  for (size_t dim = 0; dim < kRank; ++dim)
    if (operand.view.strides[dim] == 0)
      operand.extents[dim] = 1;
  return operand.bytes();
}

Demand vectorPass(const Chip &chip, const Decoded &decoded) {
  const auto *map = decoded.as<Map>();
  VectorPass pass{.elements = elementCount(decoded.operands.back().extents),
                  .widest = Type::Bool,
                  .slow = map ? infoOf(map->op).slow : decoded.as<Gather>() != nullptr};
  Demand demand;
  for (const Operand &operand : decoded.operands) {
    pass.widest = std::ranges::max(pass.widest, operand.view.type, {}, sizeOf);
    demand.energy += accessEnergy(chip, chip.vector.memory, accessedBytes(operand));
  }
  demand.timing.busy = vectorCycles(chip.vector, pass);
  demand.energy += vectorEnergy(chip, pass);
  return demand;
}

} // namespace

Demand demandOf(const Chip &chip, const Decoded &decoded) {
  if (decoded.engine == kVectorEngine && !decoded.operands.empty())
    return vectorPass(chip, decoded);
  if (const auto *copy = decoded.as<Copy>())
    return transfer(chip, *copy, copy->extents, 1);
  if (const auto *gather = decoded.as<Gather>())
    return indexedTransfer(chip, *gather);
  if (const auto *matmul = decoded.as<Matmul>())
    return product(chip, *matmul);
  return {};
}

Demand demandOf(const Chip &chip, const Pad &pad, const Box &box) {
  return transfer(chip, pad.copy, box.extents, 1);
}

} // namespace tenon::sim
