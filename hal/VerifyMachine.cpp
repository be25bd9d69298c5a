#include "hal/Description.h"

#include "hal/Tensor.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tenon::hal {
namespace {

Result<> checkPositive(std::string_view what, double value) {
  if (!std::isfinite(value) || value <= 0)
    return fail("{} must be positive, not {}", what, value);
  return {};
}

Result<> checkNotNegative(std::string_view what, double value) {
  if (!std::isfinite(value) || value < 0)
    return fail("{} must be zero or positive, not {}", what, value);
  return {};
}

Result<> checkEnumerator(std::string_view what, uint32_t value, uint32_t last) {
  if (value > last)
    return fail("{} {} is unknown", what, value);
  return {};
}

Result<> checkElementType(TenonElementType type) {
  if (elementSize(type) == 0)
    return fail("element type {} is unknown", type);
  return {};
}

Result<> checkMemory(const sdk::Memory &memory, bool isFirst) {
  TENON_TRY(checkEnumerator("kind", memory.kind, TENON_MEMORY_REGISTERS));
  if (isFirst != (memory.kind == TENON_MEMORY_MAIN))
    return fail("the first memory, and no other, must be the main one");
  if (!std::has_single_bit(memory.alignment))
    return fail("the alignment {} is not a power of two", memory.alignment);
  TENON_TRY(checkPositive("the size", memory.size));
  TENON_TRY(checkPositive("the bandwidth", memory.bytesPerNs));
  return checkNotNegative("the latency", memory.latencyNs);
}

Result<> checkIntrinsic(const sdk::Intrinsic &intrinsic) {
  TENON_TRY(checkElementType(intrinsic.operandType));
  TENON_TRY(checkElementType(intrinsic.accumulatorType));
  if (intrinsic.m == 0 || intrinsic.n == 0 || intrinsic.k == 0)
    return fail("the shape {}x{}x{} is empty", intrinsic.m, intrinsic.n, intrinsic.k);
  TENON_TRY(checkEnumerator("rounding", intrinsic.rounding, TENON_ROUND_TOWARD_ZERO));
  TENON_TRY(checkPositive("the rate", intrinsic.operationsPerNs));
  return checkNotNegative("the relative error", intrinsic.relativeError);
}

Result<> checkEngine(const sdk::Engine &engine, size_t memoryCount) {
  TENON_TRY(checkEnumerator("kind", engine.kind, TENON_ENGINE_DMA));
  uint32_t lastMemory = std::max({engine.lhsMemory, engine.rhsMemory, engine.resultMemory});
  for (const sdk::Route &route : engine.routes)
    lastMemory = std::max({lastMemory, route.from, route.to});
  if (lastMemory >= memoryCount)
    return fail("it uses memory {}, but the machine has only {}", lastMemory, memoryCount);
  for (size_t index = 0; index < engine.intrinsics.size(); ++index)
    TENON_TRY(withContext(checkIntrinsic(engine.intrinsics[index]), "intrinsic {}", index));
  return {};
}

Result<> checkWorkgroups(const sdk::Machine &machine, const sdk::Workgroups &grid) {
  // An elementwise op may read three tensors, and then writes one.
  constexpr uint32_t kFewestBuffers = 4;
  if (machine.level != TENON_LEVEL_LOOP)
    return fail("only a machine at loop level can have them");
  if (!machine.findEngine(TENON_ENGINE_VECTOR) || !machine.findMemory(TENON_MEMORY_SCRATCHPAD) ||
      !machine.findMemory(TENON_MEMORY_REGISTERS))
    return fail("they need a vector engine, a scratchpad and registers");
  for (const uint32_t threads : {grid.threads, grid.subgroupThreads})
    if (!std::has_single_bit(threads))
      return fail("{} threads are not a power of two", threads);
  if (grid.maxBuffers < kFewestBuffers)
    return fail("a launch must take {} buffers, not just {}", kFewestBuffers, grid.maxBuffers);
  if (std::max(grid.maxBufferBytes, grid.maxWorkgroups) > INT32_MAX)
    return fail("a buffer's bytes and a launch's workgroups must be at most {}", INT32_MAX);
  TENON_TRY(checkPositive("the number that a core overlaps", grid.resident));
  TENON_TRY(checkPositive("the most in a launch", grid.maxWorkgroups));
  TENON_TRY(checkPositive("the most bytes in a buffer", grid.maxBufferBytes));
  return checkPositive("the most iterations", grid.maxIterations);
}

template <typename Part>
Result<> checkNames(std::string_view kind, const std::vector<Part> &parts) {
  for (size_t index = 0; index < parts.size(); ++index) {
    const std::string &name = parts[index].name;
    if (name.empty())
      return fail("{} {} has no name", kind, index);
    if (std::ranges::count(parts, name, &Part::name) > 1)
      return fail("more than one {} is named '{}'", kind, name);
  }
  return {};
}

} // namespace

Result<> verify(const sdk::Machine &machine) {
  TENON_TRY(checkEnumerator("device kind", machine.kind, TENON_DEVICE_SIMULATOR));
  TENON_TRY(checkEnumerator("level", machine.level, TENON_LEVEL_LOOP));
  TENON_TRY(checkPositive("the number of cores", machine.cores));
  TENON_TRY(checkNotNegative("the clock", machine.clockGhz));
  TENON_TRY(checkNotNegative("the time to issue an op", machine.issueNs));
  for (const TenonElementType type : machine.types)
    TENON_TRY(checkElementType(type));

  if (machine.memories.empty())
    return fail("it has no memory");
  TENON_TRY(checkNames("memory", machine.memories));
  for (const sdk::Memory &memory : machine.memories)
    TENON_TRY(withContext(checkMemory(memory, &memory == machine.memories.data()), "memory '{}'",
                          memory.name));

  TENON_TRY(checkNames("engine", machine.engines));
  for (const sdk::Engine &engine : machine.engines)
    TENON_TRY(
        withContext(checkEngine(engine, machine.memories.size()), "engine '{}'", engine.name));
  if (machine.workgroups)
    TENON_TRY(withContext(checkWorkgroups(machine, *machine.workgroups), "workgroups"));
  return {};
}

} // namespace tenon::hal
