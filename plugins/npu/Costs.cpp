// The cost model. It uses the simulator's own formulas for single instructions, and runs nothing.

#include "Compiler.h"
#include "Description.h"

#include <tenon/sim/Energy.h>
#include <tenon/sim/Timing.h>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tenon::npu {
namespace {

using sim::ceilDiv;

// The core may price work before the rules refuse it, so another type stands in for a missing one.

sim::Type matrixType(const sim::Chip &chip, TenonElementType element) {
  std::optional<sim::Type> type = toChipType(element);
  return type && chip.matrix.rates.contains(*type) ? *type : chip.matrix.rates.begin()->first;
}

sim::Type vectorType(TenonElementType element) {
  return toChipType(element).value_or(sim::Type::Int32);
}

const sim::DmaEngine &engineFor(const sim::Chip &chip, sim::Route route, uint32_t engine) {
  if (engine < sim::kFirstDmaEngine || engine >= chip.engineCount() ||
      std::ranges::count(chip.dma(engine).routes, route) == 0)
    throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT,
                     fmt::format("engine {} does not copy from {} to {}", engine,
                                 chip.memoryName(route.from), chip.memoryName(route.to)));
  return chip.dma(engine);
}

/// How long DRAM takes to serve `cores` cores that each move `bytes`.
int64_t dramCycles(const sim::Dram &dram, int64_t bytes, int64_t cores) {
  return std::max(ceilDiv(bytes, dram.coreBytesPerCycle),
                  ceilDiv(bytes * cores, dram.bytesPerCycle));
}

struct VectorWork {
  int64_t cycles = 0;
  sim::Energy energy;

  /// Each pass is taken to read two arrays and to write one.
  void add(const sim::Chip &chip, const sim::VectorPass &pass, int64_t passes) {
    sim::VectorPass all{passes * pass.elements, pass.widest, pass.slow};
    cycles += passes * sim::vectorCycles(chip.vector, pass);
    energy += sim::vectorEnergy(chip, all);
    energy +=
        sim::accessEnergy(chip, chip.vector.memory, 3 * all.elements * sim::sizeOf(all.widest));
  }
};

} // namespace

sdk::Cost Compiler::toCost(sim::Timing timing, const sim::Energy &energy) const {
  constexpr double kJoulesPerPicojoule = 1e-12;
  sdk::Cost cost{.nanoseconds = (timing.busy + timing.latency) / machine().clockGhz,
                 .latencyNs = timing.latency / machine().clockGhz};
  if (chip_.energy)
    cost.joules = energy.total() * kJoulesPerPicojoule;
  return cost;
}

sdk::Cost Compiler::groupCost(const TenonGroupWork &work) const {
  auto share = [&](uint64_t total) { return ceilDiv(static_cast<int64_t>(total), chip_.cores); };
  VectorWork vector;
  vector.add(chip_, {share(work.simple_operations), vectorType(work.type), false}, chip_.cores);
  vector.add(chip_, {share(work.slow_operations), vectorType(work.type), true}, chip_.cores);
  sim::Type type = matrixType(chip_, work.type);
  auto matrix = static_cast<int64_t>(std::ceil(share(work.macs) / chip_.matrix.macsPerCycle(type)));
  int64_t dram = dramCycles(chip_.dram, share(work.bytes), chip_.cores);

  sim::Energy energy = vector.energy;
  energy += sim::accessEnergy(chip_, sim::kDram, static_cast<int64_t>(work.bytes));
  if (chip_.energy)
    energy.matrix = chip_.energy->mac.at(type) * work.macs;
  // The engines overlap, but for the first load's latency and the last store's.
  int64_t slowest = std::max({matrix, vector.cycles / chip_.cores, dram});
  return toCost({slowest + 2 * chip_.dram.latencyCycles}, energy);
}

sdk::Cost Compiler::tileCost(const TenonTileWork &work) const {
  auto m = static_cast<int64_t>(work.m);
  auto n = static_cast<int64_t>(work.n);
  if (work.kind == TENON_TILE_CONTRACT) {
    sim::ProductShape product{matrixType(chip_, work.type), m, n, static_cast<int64_t>(work.k)};
    return toCost(sim::matmulTiming(chip_.matrix, product),
                  sim::matmulEnergy(chip_, product, /*accumulate=*/true));
  }
  VectorWork vector;
  vector.add(chip_, {m * n, vectorType(work.type), false}, work.simple_operations);
  vector.add(chip_, {m * n, vectorType(work.type), true}, work.slow_operations);
  return toCost({vector.cycles}, vector.energy);
}

sdk::Cost Compiler::copyCost(const TenonCopyWork &work) const {
  sim::Route route{toChipMemory(work.from_memory), toChipMemory(work.to_memory)};
  const sim::DmaEngine &dma = engineFor(chip_, route, work.engine);
  auto bytes = static_cast<int64_t>(work.bytes);
  int64_t run = std::max<int64_t>(static_cast<int64_t>(work.run_bytes), 1);
  const sim::Dram &dram = chip_.dram;
  int64_t busBytes = ceilDiv(bytes, run) * ceilDiv(run, dram.burstBytes) * dram.burstBytes;

  sim::Timing timing{sim::dmaCycles(dma, bytes)};
  sim::Energy energy;
  for (sim::MemoryId memory : {route.from, route.to}) {
    energy += sim::accessEnergy(chip_, memory, memory == sim::kDram ? busBytes : bytes);
    if (memory == sim::kDram)
      timing = {std::max(timing.busy, dma.setupCycles + dramCycles(dram, busBytes, work.cores)),
                dram.latencyCycles};
  }
  return toCost(timing, energy);
}

sdk::Cost Compiler::launchCost() const {
  return toCost({chip_.launchCycles}, {});
}

} // namespace tenon::npu
