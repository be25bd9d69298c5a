#include "Compiler.h"

#include <algorithm>
#include <cmath>

namespace tenon::cpu {
namespace {

constexpr double kLoadsPerCycle = 2;
constexpr double kMultiplyAddLatencyCycles = 4;

// Out-of-order execution hides most of these, but not all.
constexpr double kUnhiddenCyclesPerLoad = 0.1;
constexpr double kUnhiddenCyclesPerIteration = 0.25;

/// One step of a register tile, whose accumulators stay in registers: it loads a row of `vectors`,
/// broadcasts `rows` scalars, and updates each accumulator once.
double contractStepCycles(double rows, double vectors, double cyclesPerOperation) {
  const double loads = rows + vectors;
  const double bound = std::max(
      {rows * vectors * cyclesPerOperation, loads / kLoadsPerCycle, kMultiplyAddLatencyCycles});
  return bound + loads * kUnhiddenCyclesPerLoad + kUnhiddenCyclesPerIteration;
}

} // namespace

Compiler::Compiler(sdk::Machine machine) : sdk::Compiler(std::move(machine)) {
  if (this->machine().clockGhz <= 0)
    throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT, "the description gives no clock rate");
}

sdk::Cost Compiler::tileCost(const TenonTileWork &work) const {
  const sdk::Engine &engine = machine().engines.at(work.engine);
  const sdk::Intrinsic *dot = findDotProduct(engine);
  const bool isDot = dot && work.kind == TENON_TILE_CONTRACT && work.type == dot->operandType;
  const sdk::Intrinsic &vector = isDot ? *dot : intrinsicFor(engine, work.type);
  const double clockGhz = machine().clockGhz;
  const double cyclesPerOperation = vector.n * vector.k / vector.operationsPerNs * clockGhz;
  const double rows = work.m;
  const double vectors = std::ceil(double(work.n) / vector.n);

  if (work.kind == TENON_TILE_CONTRACT)
    return {double(work.k) / vector.k * contractStepCycles(rows, vectors, cyclesPerOperation) /
            clockGhz};
  // Even a map that computes nothing moves each vector.
  const double operations = std::max(weigh(work.simple_operations, work.slow_operations), 1.0);
  return {rows * (vectors * operations * cyclesPerOperation + kUnhiddenCyclesPerIteration) /
          clockGhz};
}

/// Prefetching hides the latency.
sdk::Cost Compiler::copyCost(const TenonCopyWork &work) const {
  return {work.bytes / bandwidth(work.from_memory, work.cores)};
}

std::optional<double> Compiler::watts() const {
  constexpr double kTypicalWattsPerCore = 5;
  return kTypicalWattsPerCore * machine().cores;
}

} // namespace tenon::cpu
