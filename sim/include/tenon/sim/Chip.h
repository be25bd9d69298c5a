#pragma once

#include <tenon/sim/Type.h>

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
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
inline constexpr size_t kMaxEngines = 16;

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

/// How an array of multiply-accumulate cells takes a product of [m, k] by [k, n]. It works on one
/// fold at a time: the part of the product that its cells cover.
enum class Dataflow : uint8_t {
  Block,            ///< Folds cover m and n. All cells get their operands in the same cycle.
  OutputStationary, ///< Folds cover m and n. Operands pass from cell to cell.
  WeightStationary, ///< Folds cover k and n. The left operand and the sums pass between cells.
};

/// In the order of `Dataflow`.
inline constexpr auto kDataflowNames =
    std::to_array<std::string_view>({"block", "output_stationary", "weight_stationary"});

/// A cell adds `terms` products every `cycles` cycles. One of the two is 1.
struct CellRate {
  int64_t terms;
  int64_t cycles;
};

struct MatrixEngine {
  MemoryId lhs;
  MemoryId rhs;
  MemoryId accumulator;
  Dataflow dataflow;
  int64_t rows;
  int64_t columns;
  bool overlaps; ///< Whether a fold starts while the one before drains, also between instructions.
  int64_t fillCycles;
  std::map<Type, CellRate> rates; ///< By operand type. The engine has no other types.

  /// At its peak, for one of its types.
  double macsPerCycle(Type type) const;
};

struct VectorEngine {
  MemoryId memory;
  int64_t bytesPerCycle;
  int64_t leastElementBytes; ///< What a narrower element takes of them: 1 if packed, else a lane.
  int64_t slowFactor;        ///< How many plain operations a transcendental or a division costs.
  bool hasFloats;
};

inline constexpr int64_t kLaneBytes = 4;

/// In picojoules.
struct EnergyCosts {
  double dramByte;
  double scratchpadByte; ///< In a memory of 8 KiB. It grows with the square root of the size.
  double laneOperation;
  std::map<Type, double> mac;
};

/// In square micrometres.
struct AreaCosts {
  double scratchpadByte;
  double lane;
  std::map<Type, double> mac;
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
  std::optional<EnergyCosts> energy;
  std::optional<AreaCosts> area;

  size_t engineCount() const { return kFirstDmaEngine + dmas.size(); }
  const DmaEngine &dma(EngineId engine) const { return dmas[engine - kFirstDmaEngine]; }

  bool hasType(Type type) const { return vector.hasFloats || !isFloat(type); }

  std::string_view engineName(EngineId engine) const;
  std::string_view memoryName(MemoryId memory) const;
  std::optional<EngineId> findEngine(std::string_view engineName) const;
  std::optional<MemoryId> findMemory(std::string_view memoryName) const;
};

/// Reads a description in TOML. Throws an `Error` that names the key and says what would do, after
/// `origin` and the line unless `origin` is empty.
Chip parseChip(std::string_view toml, std::string_view origin);

/// One value of a description, under a key such as "cores" or "scratchpad.l1.bytes".
struct Setting {
  std::string key;
  std::variant<bool, int64_t, double, std::string> value;
};

/// Every value of a valid description, but for its names and routes.
std::vector<Setting> listSettings(std::string_view toml);

/// The valid description `toml` with some of its settings replaced. Throws like `parseChip` if
/// that makes it invalid.
std::string applySettings(std::string_view toml, std::span<const Setting> settings);

/// A description that is built into the library.
struct Preset {
  std::string_view name;
  std::string_view toml;
};

/// The first is the default.
std::span<const Preset> presets();

/// The TOML of the preset that has this name, or else of the file at this path. Throws an `Error`
/// if there is neither.
std::string readDescription(const std::string &presetOrPath);

} // namespace tenon::sim
