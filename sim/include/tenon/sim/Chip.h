#pragma once

#include <tenon/sim/Type.h>

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::sim {

/// An index into `Chip::scratchpads`, or `kDram`.
using MemoryId = uint8_t;
inline constexpr MemoryId kDram = 255;

/// One of a core's engines. `Chip::dmas[i]` is engine `kFirstDmaEngine + i`.
using EngineId = uint8_t;
inline constexpr EngineId kMatrixEngine = 0;
inline constexpr EngineId kVectorEngine = 1;
inline constexpr EngineId kFirstDmaEngine = 2;

struct Dram {
  int64_t bytes;
  int64_t bytesPerCycle;     ///< For all cores together.
  int64_t coreBytesPerCycle; ///< For one core, loads and stores together.
  int64_t burstBytes;
  int64_t latencyCycles;
};

struct Scratchpad {
  std::string name;
  int64_t bytes;
  int64_t alignment;
};

struct Route {
  MemoryId from;
  MemoryId to;

  bool operator==(const Route &) const = default;
};

struct DmaEngine {
  std::string name;
  int64_t setupCycles;
  int64_t bytesPerCycle;
  std::vector<Route> routes;
};

/// The product that the matrix engine finishes in one cycle: [m, k] by [k, n].
struct MatrixStep {
  int64_t m;
  int64_t n;
  int64_t k;
};

struct MatrixEngine {
  MemoryId lhs;
  MemoryId rhs;
  MemoryId accumulator;
  int64_t fillCycles;
  std::map<Type, MatrixStep> steps; ///< By operand type. The engine has no other types.
};

struct VectorEngine {
  MemoryId memory;
  int64_t bytesPerCycle;
  int64_t slowFactor; ///< How many plain operations a transcendental or a division costs.
};

/// A machine of identical cores that share DRAM. Everything but `dram` is per core.
struct Chip {
  std::string name;
  int64_t cores;
  int64_t clockMhz;
  int64_t launchCycles;
  int64_t events; ///< Event ids for each ordered pair of engines.
  Dram dram;
  std::vector<Scratchpad> scratchpads;
  std::vector<DmaEngine> dmas;
  MatrixEngine matrix;
  VectorEngine vector;

  size_t engineCount() const { return kFirstDmaEngine + dmas.size(); }
  const DmaEngine &dma(EngineId engine) const { return dmas[engine - kFirstDmaEngine]; }

  std::string_view engineName(EngineId engine) const;
  std::string_view memoryName(MemoryId memory) const;
  std::optional<EngineId> findEngine(std::string_view engineName) const;
  std::optional<MemoryId> findMemory(std::string_view memoryName) const;
};

/// Reads a description in TOML. Throws an `Error` that names `origin`, the line and the key.
Chip parseChip(std::string_view toml, std::string_view origin);

/// A description that is built into the library.
struct Preset {
  std::string_view name;
  std::string_view toml;
};

/// The first is the default.
std::span<const Preset> presets();

} // namespace tenon::sim
