#include "Description.h"

#include "Host.h"

#include <tenon/sdk/Error.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <string>
#include <unistd.h>

namespace tenon::cpu {
namespace {

// Typical figures. Measuring them would give each process another description.
constexpr double kClockGhz = 2.5;
constexpr double kMainBytesPerNsPerCore = 10;
constexpr double kMainLatencyNs = 90;
constexpr uint64_t kCacheLine = 64;

constexpr uint32_t kRegisterMemory = 3;

struct VectorUnit {
  std::string_view name;
  uint32_t registers;
  uint32_t bytes;
  /// Vector multiply-accumulates that start in one cycle.
  double macsPerCycle;
};

/// The defaults are typical.
struct Processor {
  std::string_view triple;
  std::vector<std::string_view> features;
  uint32_t cores = 4;
  uint64_t memoryBytes = uint64_t{64} << 30;
  uint64_t l2Bytes = 512 << 10;
  uint64_t l1Bytes = 32 << 10;

  bool has(std::string_view feature) const { return std::ranges::count(features, feature) != 0; }
};

VectorUnit vectorUnitOf(const Processor &processor) {
  if (processor.has("neon"))
    return {"NEON", 32, 16, 2};
  if (processor.has("avx512f") && processor.has("avx512vl"))
    return {"AVX-512", 32, 64, 2};
  if (processor.has("avx2") && processor.has("fma"))
    return {"AVX2", 16, 32, 2};
  return {"SSE", 16, 16, 1};
}

struct ElementType {
  TenonElementType type;
  /// The type that it is computed in, and that type's bytes.
  TenonElementType computedAs;
  uint32_t laneBytes;
  /// Instructions for each that float32 needs.
  double slowdown;
};

constexpr auto kElementTypes = std::to_array<ElementType>({
    {TENON_TYPE_F32, TENON_TYPE_F32, 4, 1},
    {TENON_TYPE_F64, TENON_TYPE_F64, 8, 1},
    {TENON_TYPE_F16, TENON_TYPE_F32, 4, 2},
    {TENON_TYPE_BF16, TENON_TYPE_F32, 4, 2},
    {TENON_TYPE_BOOL, TENON_TYPE_BOOL, 1, 1},
    {TENON_TYPE_I8, TENON_TYPE_I8, 1, 4},
    {TENON_TYPE_I16, TENON_TYPE_I16, 2, 2},
    {TENON_TYPE_I32, TENON_TYPE_I32, 4, 3},
    {TENON_TYPE_I64, TENON_TYPE_I64, 8, 4},
    {TENON_TYPE_U8, TENON_TYPE_U8, 1, 4},
    {TENON_TYPE_U16, TENON_TYPE_U16, 2, 2},
    {TENON_TYPE_U32, TENON_TYPE_U32, 4, 3},
    {TENON_TYPE_U64, TENON_TYPE_U64, 8, 4},
});

/// Not every system reports its caches.
uint64_t cacheSize(int query, uint64_t typical) {
  const long reported = sysconf(query);
  return reported > 0 ? reported : typical;
}

sdk::Memory describeCache(std::string name, uint64_t size, double bytesPerCycle,
                          double latencyCycles) {
  return {.name = std::move(name),
          .kind = TENON_MEMORY_CACHE,
          .size = size,
          .alignment = kCacheLine,
          .bytesPerNs = bytesPerCycle * kClockGhz,
          .latencyNs = latencyCycles / kClockGhz};
}

std::vector<sdk::Memory> describeMemories(const VectorUnit &unit, const Processor &processor) {
  return {
      {.name = "main",
       .kind = TENON_MEMORY_MAIN,
       .flags = TENON_MEMORY_HOST_VISIBLE | TENON_MEMORY_HOST_COHERENT | TENON_MEMORY_IMPORT |
                TENON_MEMORY_IMPORT_UNALIGNED,
       .size = processor.memoryBytes,
       .alignment = kCacheLine,
       .bytesPerNs = kMainBytesPerNsPerCore * processor.cores,
       .latencyNs = kMainLatencyNs},
      describeCache("l2", processor.l2Bytes, 32, 14),
      // Two loads a cycle.
      describeCache("l1", processor.l1Bytes, 2.0 * unit.bytes, 4),
      // Three operands for each multiply-accumulate.
      {.name = "registers",
       .kind = TENON_MEMORY_REGISTERS,
       .size = unit.registers * unit.bytes,
       .alignment = unit.bytes,
       .bytesPerNs = 3 * unit.macsPerCycle * unit.bytes * kClockGhz},
  };
}

/// Without VNNI, x86 has an instruction that sums pairs, and other units add them meanwhile.
std::optional<TenonElementType> dotProductOperandOf(const VectorUnit &unit,
                                                    const Processor &processor) {
  if (processor.has("neon"))
    return processor.has("dotprod") ? std::optional<TenonElementType>(TENON_TYPE_I8) : std::nullopt;
  if (unit.name != "AVX-512")
    return TENON_TYPE_I16;
  if (!processor.has("avx512bw"))
    return std::nullopt;
  return processor.has("avx512vnni") ? TENON_TYPE_U8 : TENON_TYPE_I16;
}

sdk::Intrinsic describeDotProduct(const VectorUnit &unit, TenonElementType operand) {
  const uint32_t lanes = unit.bytes / 4;
  const uint32_t terms = operand == TENON_TYPE_I16 ? 2 : 4;
  return {.operandType = operand,
          .accumulatorType = TENON_TYPE_I32,
          .n = lanes,
          .k = terms,
          .operationsPerNs = lanes * terms * unit.macsPerCycle * kClockGhz};
}

sdk::Engine describeEngine(const VectorUnit &unit, const Processor &processor) {
  sdk::Engine engine{.name = "vector",
                     .kind = TENON_ENGINE_VECTOR,
                     .maxRank = 1,
                     .lhsMemory = kRegisterMemory,
                     .rhsMemory = kRegisterMemory,
                     .resultMemory = kRegisterMemory,
                     .flags = TENON_ENGINE_PREFETCHES};
  for (const ElementType &element : kElementTypes) {
    const uint32_t lanes = unit.bytes / element.laneBytes;
    engine.intrinsics.push_back(
        {.operandType = element.type,
         .accumulatorType = element.computedAs,
         .n = lanes,
         .operationsPerNs = lanes * unit.macsPerCycle * kClockGhz / element.slowdown});
  }
  if (const std::optional<TenonElementType> operand = dotProductOperandOf(unit, processor))
    engine.intrinsics.push_back(describeDotProduct(unit, *operand));
  return engine;
}

std::string featureString(const Processor &processor) {
  std::string text;
  for (const std::string_view feature : processor.features)
    text.append(text.empty() ? "+" : ",+").append(feature);
  return text;
}

std::string requireProperty(const sdk::Machine &machine, const std::string &key) {
  if (auto value = machine.property(key))
    return *value;
  throw sdk::Error(TENON_ERROR_UNAVAILABLE, "the description lacks the property '" + key + "'");
}

Processor findHost() {
  Processor host{hostTriple(), hostFeatures(), hostCores()};
  host.memoryBytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  host.l2Bytes = cacheSize(_SC_LEVEL2_CACHE_SIZE, host.l2Bytes);
  host.l1Bytes = cacheSize(_SC_LEVEL1_DCACHE_SIZE, host.l1Bytes);
  return host;
}

Processor findFamily(const std::string &name) {
  if (name == "aarch64")
    return {kArmTriple, {"neon"}};
  if (name == "aarch64-dotprod")
    return {kArmTriple, {"neon", "dotprod"}};
  Processor x86{kX86Triple, {"sse2"}};
  if (name == "x86-64")
    return x86;
  x86.features.insert(x86.features.end(), {"sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "avx",
                                           "avx2", "fma", "f16c", "bmi", "bmi2"});
  if (name == "x86-64-v3")
    return x86;
  x86.features.insert(x86.features.end(),
                      {"avx512f", "avx512cd", "avx512dq", "avx512bw", "avx512vl"});
  if (name == "x86-64-v4")
    return x86;
  throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT,
                   "it is neither a saved description nor one of the families x86-64, x86-64-v3, "
                   "x86-64-v4, aarch64 and aarch64-dotprod");
}

sdk::Machine describe(const Processor &processor) {
  const VectorUnit unit = vectorUnitOf(processor);
  const uint32_t cores = processor.cores;
  const std::string triple(processor.triple);

  sdk::Machine machine;
  machine.summary = triple.substr(0, triple.find('-')) + " with " + std::string(unit.name) + ", " +
                    std::to_string(cores) + (cores == 1 ? " core" : " cores");
  machine.kind = TENON_DEVICE_HOST;
  machine.level = TENON_LEVEL_LOOP;
  machine.flags = TENON_MACHINE_BOUNDED_SHAPES | TENON_MACHINE_WINOGRAD;
  machine.cores = cores;
  machine.clockGhz = kClockGhz;
  machine.memories = describeMemories(unit, processor);
  machine.engines = {describeEngine(unit, processor)};
  for (const ElementType &element : kElementTypes)
    machine.types.push_back(element.type);
  machine.properties = {{"triple", triple}, {"features", featureString(processor)}};
  return machine;
}

} // namespace

sdk::Machine describeHost() {
  return describe(findHost());
}

sdk::Machine describeFamily(const std::string &name) {
  sdk::Machine machine = describe(findFamily(name));
  machine.variant = name;
  return machine;
}

std::vector<sdk::Option> listOptions(const sdk::Machine &machine) {
  return {{"winograd", machine.hasFlags(TENON_MACHINE_WINOGRAD)}};
}

sdk::Machine applyOptions(const sdk::Machine &machine, const std::vector<sdk::Option> &options) {
  sdk::Machine changed = machine;
  for (const sdk::Option &winograd : options) {
    changed.flags &= ~TENON_MACHINE_WINOGRAD;
    changed.flags |= std::get<bool>(winograd.value) ? TENON_MACHINE_WINOGRAD : 0;
  }
  return changed;
}

void checkRunsHere(const sdk::Machine &machine) {
  if (const std::string triple = requireProperty(machine, "triple"); triple != hostTriple())
    throw sdk::Error(TENON_ERROR_UNAVAILABLE,
                     "it is for " + triple + ", and this host is " + std::string(hostTriple()));

  const Processor host = findHost();
  std::string missing;
  std::istringstream features(requireProperty(machine, "features"));
  for (std::string feature; std::getline(features, feature, ',');) {
    const std::string name = feature.substr(feature.starts_with('+') ? 1 : 0);
    if (!name.empty() && !name.starts_with('-') && !host.has(name))
      missing.append(missing.empty() ? "" : ", ").append(name);
  }
  if (!missing.empty())
    throw sdk::Error(TENON_ERROR_UNAVAILABLE, "it needs features that this host lacks: " + missing);
}

} // namespace tenon::cpu
