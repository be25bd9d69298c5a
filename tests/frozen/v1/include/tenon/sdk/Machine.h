// The machine description as C++ values. <tenon/abi/machine.h> says what each field means.
#pragma once

#include <tenon/abi/machine.h>
#include <tenon/sdk/Struct.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace tenon::sdk {

struct Memory {
  std::string name;
  TenonMemoryKind kind = TENON_MEMORY_MAIN;
  uint32_t flags = 0;
  uint64_t size = 0;
  uint64_t alignment = 1;
  double bytesPerNs = 0;
  double latencyNs = 0;

  bool hasFlags(uint32_t wanted) const { return (flags & wanted) == wanted; }

  auto fields() const {
    return std::tie(name, kind, flags, size, alignment, bytesPerNs, latencyNs);
  }
  bool operator==(const Memory &other) const { return fields() == other.fields(); }
};

struct Intrinsic {
  TenonElementType operandType = TENON_TYPE_UNKNOWN;
  TenonElementType accumulatorType = TENON_TYPE_UNKNOWN;
  uint32_t m = 1;
  uint32_t n = 1;
  uint32_t k = 1;
  TenonRounding rounding = TENON_ROUND_NEAREST_EVEN;
  double operationsPerNs = 0;
  double relativeError = 0;

  auto fields() const {
    return std::tie(operandType, accumulatorType, m, n, k, rounding, operationsPerNs,
                    relativeError);
  }
  bool operator==(const Intrinsic &other) const { return fields() == other.fields(); }
};

struct Route {
  uint32_t from = 0;
  uint32_t to = 0;

  bool operator==(const Route &other) const { return from == other.from && to == other.to; }
};

struct Engine {
  std::string name;
  TenonEngineKind kind = TENON_ENGINE_MATRIX;
  uint32_t maxRank = 0;
  uint32_t lhsMemory = 0;
  uint32_t rhsMemory = 0;
  uint32_t resultMemory = 0;
  std::vector<Intrinsic> intrinsics;
  std::vector<Route> routes;
  uint32_t flags = 0;

  bool hasFlags(uint32_t wanted) const { return (flags & wanted) == wanted; }

  /// The first one with this operand type, or null.
  const Intrinsic *findIntrinsic(TenonElementType operandType) const {
    for (const Intrinsic &intrinsic : intrinsics)
      if (intrinsic.operandType == operandType)
        return &intrinsic;
    return nullptr;
  }

  auto fields() const {
    return std::tie(name, kind, maxRank, lhsMemory, rhsMemory, resultMemory, intrinsics, routes,
                    flags);
  }
  bool operator==(const Engine &other) const { return fields() == other.fields(); }
};

struct Workgroups {
  uint32_t threads = 1;
  uint32_t subgroupThreads = 1;
  uint32_t resident = 1;
  uint32_t maxWorkgroups = INT32_MAX;
  uint32_t maxBuffers = INT32_MAX;
  uint32_t maxBufferBytes = INT32_MAX;
  uint32_t maxIterations = INT32_MAX;

  auto fields() const {
    return std::tie(threads, subgroupThreads, resident, maxWorkgroups, maxBuffers, maxBufferBytes,
                    maxIterations);
  }
  bool operator==(const Workgroups &other) const { return fields() == other.fields(); }
};

struct Machine {
  std::string variant;
  std::string summary;
  TenonDeviceKind kind = TENON_DEVICE_ACCELERATOR;
  TenonLevel level = TENON_LEVEL_GRAPH;
  uint32_t cores = 1;
  uint32_t events = 0;
  double clockGhz = 0;
  std::vector<Memory> memories;
  std::vector<Engine> engines;
  std::vector<TenonElementType> types;
  std::map<std::string, std::string, std::less<>> properties;
  uint32_t flags = 0;
  double issueNs = 0;
  std::optional<Workgroups> workgroups = std::nullopt;

  bool hasFlags(uint32_t wanted) const { return (flags & wanted) == wanted; }

  std::optional<std::string> property(std::string_view key) const {
    const auto found = properties.find(key);
    return found == properties.end() ? std::nullopt : std::optional(found->second);
  }

  bool hasType(TenonElementType type) const {
    return std::find(types.begin(), types.end(), type) != types.end();
  }

  /// The first one of this kind, or null.
  const Engine *findEngine(TenonEngineKind engineKind) const {
    for (const Engine &engine : engines)
      if (engine.kind == engineKind)
        return &engine;
    return nullptr;
  }

  /// The index of the first one of this kind.
  std::optional<uint32_t> findMemory(TenonMemoryKind memoryKind) const {
    for (uint32_t index = 0; index < memories.size(); ++index)
      if (memories[index].kind == memoryKind)
        return index;
    return std::nullopt;
  }

  auto fields() const {
    return std::tie(variant, summary, kind, level, cores, events, clockGhz, memories, engines,
                    types, properties, flags, issueNs, workgroups);
  }
  bool operator==(const Machine &other) const { return fields() == other.fields(); }
};

namespace detail {
inline Engine readEngine(const TenonEngine &raw) {
  Engine engine{readString(raw.name), raw.kind, raw.max_rank, raw.lhs_memory, raw.rhs_memory,
                raw.result_memory,    {},       {},           raw.flags};
  for (const TenonIntrinsic &step : readStructs(raw.intrinsics, raw.intrinsic_count, "intrinsics"))
    engine.intrinsics.push_back({step.operand_type, step.accumulator_type, step.m, step.n, step.k,
                                 step.rounding, step.operations_per_ns, step.relative_error});
  for (const TenonRoute &route : readArray(raw.routes, raw.route_count, "routes"))
    engine.routes.push_back({route.from, route.to});
  return engine;
}

inline Workgroups readWorkgroups(const TenonWorkgroups &raw) {
  return {raw.threads,     raw.subgroup_threads, raw.resident,      raw.max_workgroups,
          raw.max_buffers, raw.max_buffer_bytes, raw.max_iterations};
}

inline TenonWorkgroups viewWorkgroups(const Workgroups &grid) {
  return {sizeof(TenonWorkgroups), grid.threads,    grid.subgroupThreads, grid.resident,
          grid.maxWorkgroups,      grid.maxBuffers, grid.maxBufferBytes,  grid.maxIterations};
}
} // namespace detail

/// Throws an Error if the structs cannot be read. It does not judge their values.
inline Machine readMachine(const TenonMachine *source) {
  if (!source)
    throw Error(TENON_ERROR_INVALID_ARGUMENT, "the machine is null");
  const TenonMachine raw = readStruct(source);
  checkExtensions(raw.extensions);

  Machine machine;
  machine.variant = readString(raw.variant);
  machine.summary = readString(raw.summary);
  machine.kind = raw.kind;
  machine.level = raw.level;
  machine.cores = raw.cores;
  machine.events = raw.events;
  machine.clockGhz = raw.clock_ghz;
  machine.flags = raw.flags;
  machine.issueNs = raw.issue_ns;
  if (raw.workgroups)
    machine.workgroups = detail::readWorkgroups(readStruct(raw.workgroups));
  for (const TenonMemory &memory : readStructs(raw.memories, raw.memory_count, "memories"))
    machine.memories.push_back({readString(memory.name), memory.kind, memory.flags, memory.size,
                                memory.alignment, memory.bytes_per_ns, memory.latency_ns});
  for (const TenonEngine &engine : readStructs(raw.engines, raw.engine_count, "engines"))
    machine.engines.push_back(detail::readEngine(engine));
  machine.types = readArray(raw.types, raw.type_count, "types");
  for (const TenonProperty &entry : readArray(raw.properties, raw.property_count, "properties"))
    if (!machine.properties.emplace(readString(entry.key), readString(entry.value)).second)
      throw Error(TENON_ERROR_INVALID_ARGUMENT,
                  "the property '" + readString(entry.key) + "' is given twice");
  return machine;
}

/// Holds a copy of a machine, and presents it as the ABI's structs for as long as it lives.
class MachineView {
public:
  explicit MachineView(Machine machine) : machine_(std::move(machine)) {
    for (const Memory &memory : machine_.memories)
      memories_.push_back({sizeof(TenonMemory), memory.name.c_str(), memory.kind, memory.flags,
                           memory.size, memory.alignment, memory.bytesPerNs, memory.latencyNs});
    for (const Engine &engine : machine_.engines)
      addEngine(engine);
    for (const auto &[key, value] : machine_.properties)
      properties_.push_back({key.c_str(), value.c_str()});

    raw_.variant = machine_.variant.c_str();
    raw_.summary = machine_.summary.c_str();
    raw_.kind = machine_.kind;
    raw_.level = machine_.level;
    raw_.cores = machine_.cores;
    raw_.events = machine_.events;
    raw_.clock_ghz = machine_.clockGhz;
    raw_.memories = memories_.data();
    raw_.memory_count = memories_.size();
    raw_.engines = engines_.data();
    raw_.engine_count = engines_.size();
    raw_.types = machine_.types.data();
    raw_.type_count = machine_.types.size();
    raw_.properties = properties_.data();
    raw_.property_count = properties_.size();
    raw_.flags = machine_.flags;
    raw_.issue_ns = machine_.issueNs;
    if (machine_.workgroups) {
      workgroups_ = detail::viewWorkgroups(*machine_.workgroups);
      raw_.workgroups = &workgroups_;
    }
  }
  MachineView(const MachineView &) = delete;
  MachineView &operator=(const MachineView &) = delete;

  const TenonMachine *get() const { return &raw_; }

private:
  void addEngine(const Engine &engine) {
    std::vector<TenonIntrinsic> &intrinsics = intrinsics_.emplace_back();
    for (const Intrinsic &step : engine.intrinsics)
      intrinsics.push_back({sizeof(TenonIntrinsic), step.operandType, step.accumulatorType, step.m,
                            step.n, step.k, step.rounding, step.operationsPerNs,
                            step.relativeError});
    std::vector<TenonRoute> &routes = routes_.emplace_back();
    for (const Route &route : engine.routes)
      routes.push_back({route.from, route.to});
    engines_.push_back({sizeof(TenonEngine), engine.name.c_str(), engine.kind, engine.maxRank,
                        engine.lhsMemory, engine.rhsMemory, engine.resultMemory, intrinsics.data(),
                        intrinsics.size(), routes.data(), routes.size(), engine.flags});
  }

  Machine machine_;
  std::vector<TenonMemory> memories_;
  std::vector<TenonEngine> engines_;
  std::vector<std::vector<TenonIntrinsic>> intrinsics_;
  std::vector<std::vector<TenonRoute>> routes_;
  std::vector<TenonProperty> properties_;
  TenonWorkgroups workgroups_ = {};
  TenonMachine raw_ = makeStruct<TenonMachine>();
};

} // namespace tenon::sdk
