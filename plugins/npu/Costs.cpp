// The cost model. It uses the simulator's own formulas for single instructions, and runs nothing.

#include "Compiler.h"
#include "Description.h"

#include <tenon/sim/Timing.h>

#include <fmt/core.h>

#include <algorithm>

namespace tenon::npu {
namespace {

using sim::ceilDiv;

/// The core may price work before the rules refuse it, so a missing type stands in as the first.
sim::Type matrixType(const sim::Chip &chip, TenonElementType element) {
  std::optional<sim::Type> type = toChipType(element);
  return type && chip.matrix.steps.contains(*type) ? *type : chip.matrix.steps.begin()->first;
}

int64_t elementBytes(TenonElementType element) {
  return sim::sizeOf(toChipType(element).value_or(sim::Type::Fp32));
}

const sim::DmaEngine &engineFor(const sim::Chip &chip, sim::Route route) {
  for (const sim::DmaEngine &dma : chip.dmas)
    if (std::ranges::find(dma.routes, route) != dma.routes.end())
      return dma;
  throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT,
                   fmt::format("no DMA engine copies from {} to {}", chip.memoryName(route.from),
                               chip.memoryName(route.to)));
}

/// How long DRAM takes to serve `cores` cores that each move `bytes`.
int64_t dramCycles(const sim::Dram &dram, int64_t bytes, int64_t cores) {
  return std::max(ceilDiv(bytes, dram.coreBytesPerCycle),
                  ceilDiv(bytes * cores, dram.bytesPerCycle));
}

} // namespace

sdk::Cost Compiler::fromCycles(int64_t cycles) const {
  return {static_cast<double>(cycles) / machine().clockGhz};
}

sdk::Cost Compiler::groupCost(const TenonGroupWork &work) const {
  auto share = [&](uint64_t total) { return ceilDiv(static_cast<int64_t>(total), chip_.cores); };
  auto onVectorEngine = [&](uint64_t operations, bool slow) {
    return sim::vectorCycles(chip_.vector, share(operations) * elementBytes(work.type), slow);
  };
  const sim::MatrixStep &step = chip_.matrix.steps.at(matrixType(chip_, work.type));
  int64_t matrix = ceilDiv(share(work.macs), step.m * step.n * step.k);
  int64_t vector =
      onVectorEngine(work.simple_operations, false) + onVectorEngine(work.slow_operations, true);
  int64_t dram = dramCycles(chip_.dram, share(work.bytes), chip_.cores);
  // The engines overlap, but for the first load's latency and the last store's.
  return fromCycles(std::max({matrix, vector, dram}) + 2 * chip_.dram.latencyCycles);
}

sdk::Cost Compiler::tileCost(const TenonTileWork &work) const {
  auto m = static_cast<int64_t>(work.m);
  auto n = static_cast<int64_t>(work.n);
  if (work.kind == TENON_TILE_CONTRACT)
    return fromCycles(sim::matmulCycles(chip_.matrix, matrixType(chip_, work.type), m, n,
                                        static_cast<int64_t>(work.k)));
  int64_t bytes = m * n * elementBytes(work.type);
  return fromCycles(work.simple_operations * sim::vectorCycles(chip_.vector, bytes, false) +
                    work.slow_operations * sim::vectorCycles(chip_.vector, bytes, true));
}

sdk::Cost Compiler::copyCost(const TenonCopyWork &work) const {
  sim::Route route{toChipMemory(work.from_memory), toChipMemory(work.to_memory)};
  const sim::DmaEngine &dma = engineFor(chip_, route);
  auto bytes = static_cast<int64_t>(work.bytes);
  int64_t cycles = ceilDiv(bytes, dma.bytesPerCycle);
  if (route.from == sim::kDram || route.to == sim::kDram) {
    const sim::Dram &dram = chip_.dram;
    int64_t run = std::max<int64_t>(static_cast<int64_t>(work.run_bytes), 1);
    int64_t busBytes = ceilDiv(bytes, run) * ceilDiv(run, dram.burstBytes) * dram.burstBytes;
    cycles = std::max(cycles, dramCycles(dram, busBytes, work.cores)) + dram.latencyCycles;
  }
  return fromCycles(dma.setupCycles + cycles);
}

sdk::Cost Compiler::launchCost() const {
  return fromCycles(chip_.launchCycles);
}

} // namespace tenon::npu
