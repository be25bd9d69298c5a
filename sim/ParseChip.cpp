// The only file that includes toml++, which is slow to compile.

#include "sim/Fail.h"

#include <tenon/sim/Chip.h>

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <bit>
#include <cctype>

namespace tenon::sim {
namespace {

// Generous limits, which keep the simulator's arithmetic and memory in range.
constexpr int64_t kMaxFigure = int64_t{1} << 24;
constexpr int64_t kMaxScratchpadBytes = int64_t{1} << 28;
constexpr int64_t kMaxDramBytes = int64_t{1} << 48;
constexpr int64_t kMaxCores = 4096;
constexpr int64_t kMaxEvents = 256;
constexpr size_t kMaxListed = 32;

using Keys = std::vector<std::string_view>;

/// A TOML table with a fixed set of keys, whose errors name the file, the line and the key.
class Section {
public:
  Section(const toml::table &table, std::string_view origin, std::string prefix, const Keys &keys)
      : table_(table), origin_(origin), prefix_(std::move(prefix)) {
    for (const auto &[key, value] : table)
      if (std::ranges::find(keys, key.str()) == keys.end())
        reject(key.str(), fmt::format("is unknown; the keys here are {}", fmt::join(keys, ", ")));
  }

  [[noreturn]] void reject(std::string_view key, std::string_view problem) const {
    const toml::node &node = has(key) ? *table_.get(key) : table_;
    fail("{}:{}: key '{}{}' {}", origin_, node.source().begin.line, prefix_, key, problem);
  }

  bool has(std::string_view key) const { return table_.contains(key); }

  int64_t integer(std::string_view key, int64_t min, int64_t max = kMaxFigure) const {
    std::optional<int64_t> value = get(key).value_exact<int64_t>();
    if (!value || *value < min || *value > max)
      reject(key, fmt::format("must be an integer from {} to {}", min, max));
    return *value;
  }

  std::string name(std::string_view key) const {
    std::string value = get(key).value_or(std::string());
    auto allowed = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '-'; };
    if (value.empty() || !std::ranges::all_of(value, allowed))
      reject(key, "must be a string of letters, digits, '_' and '-'");
    return value;
  }

  Section section(std::string_view key, const Keys &keys) const {
    const toml::table *table = get(key).as_table();
    if (!table)
      reject(key, "must be a table");
    return child(*table, key, keys);
  }

  std::vector<Section> sections(std::string_view key, const Keys &keys) const {
    const toml::array *array = get(key).as_array();
    if (!array || !array->is_array_of_tables() || array->size() > kMaxListed)
      reject(key, fmt::format("must be an array of 1 to {} tables", kMaxListed));
    std::vector<Section> sections;
    for (const toml::node &element : *array)
      sections.push_back(child(*element.as_table(), key, keys));
    return sections;
  }

private:
  const toml::node &get(std::string_view key) const {
    if (!has(key))
      reject(key, "is missing");
    return *table_.get(key);
  }

  Section child(const toml::table &table, std::string_view key, const Keys &keys) const {
    return {table, origin_, fmt::format("{}{}.", prefix_, key), keys};
  }

  const toml::table &table_;
  std::string_view origin_;
  std::string prefix_;
};

MemoryId readMemory(const Section &section, std::string_view key, const Chip &chip) {
  if (std::optional<MemoryId> memory = chip.findMemory(section.name(key)))
    return *memory;
  Keys names;
  for (const Scratchpad &scratchpad : chip.scratchpads)
    names.push_back(scratchpad.name);
  section.reject(key,
                 fmt::format("names no memory; the scratchpads are {}", fmt::join(names, ", ")));
}

MemoryId readScratchpad(const Section &section, std::string_view key, const Chip &chip) {
  MemoryId memory = readMemory(section, key, chip);
  if (memory == kDram)
    section.reject(key, "must name a scratchpad: only DMA engines reach dram");
  return memory;
}

Dram readDram(const Section &root) {
  Section dram = root.section("dram", {"bytes", "bytes_per_cycle", "core_bytes_per_cycle",
                                       "burst_bytes", "latency_cycles"});
  return {.bytes = dram.integer("bytes", 1, kMaxDramBytes),
          .bytesPerCycle = dram.integer("bytes_per_cycle", 1),
          .coreBytesPerCycle = dram.integer("core_bytes_per_cycle", 1),
          .burstBytes = dram.integer("burst_bytes", 1, 4096),
          .latencyCycles = dram.integer("latency_cycles", 0)};
}

void addScratchpads(const Section &root, Chip &chip) {
  for (const Section &section : root.sections("scratchpad", {"name", "bytes", "alignment"})) {
    Scratchpad scratchpad{.name = section.name("name"),
                          .bytes = section.integer("bytes", 1, kMaxScratchpadBytes),
                          .alignment = section.integer("alignment", sizeOf(Type::Fp32))};
    if (chip.findMemory(scratchpad.name))
      section.reject("name", "is already the name of a memory");
    if (!std::has_single_bit(static_cast<uint64_t>(scratchpad.alignment)))
      section.reject("alignment", "must be a power of two");
    if (scratchpad.bytes % scratchpad.alignment != 0)
      section.reject("bytes", "must be a multiple of the alignment");
    chip.scratchpads.push_back(std::move(scratchpad));
  }
}

Route readRoute(const Section &section, const Chip &chip) {
  Route route{readMemory(section, "from", chip), readMemory(section, "to", chip)};
  if (route.from == route.to)
    section.reject("to", "must differ from 'from'");
  return route;
}

void addDmas(const Section &root, Chip &chip) {
  for (const Section &section :
       root.sections("dma", {"name", "setup_cycles", "bytes_per_cycle", "routes"})) {
    DmaEngine dma{.name = section.name("name"),
                  .setupCycles = section.integer("setup_cycles", 0),
                  .bytesPerCycle = section.integer("bytes_per_cycle", 1)};
    if (chip.findEngine(dma.name))
      section.reject("name", "is already the name of an engine");
    for (const Section &route : section.sections("routes", {"from", "to"}))
      dma.routes.push_back(readRoute(route, chip));
    chip.dmas.push_back(std::move(dma));
  }
}

std::map<Type, MatrixStep> readSteps(const Section &matrix) {
  constexpr std::array kTypes = {Type::Int8, Type::Fp16, Type::Bf16, Type::Fp32};
  Keys names;
  for (Type type : kTypes)
    names.push_back(nameOf(type));
  Section section = matrix.section("step", names);

  std::map<Type, MatrixStep> steps;
  for (Type type : kTypes) {
    if (!section.has(nameOf(type)))
      continue;
    Section step = section.section(nameOf(type), {"m", "n", "k"});
    steps[type] = {step.integer("m", 1, 4096), step.integer("n", 1, 4096),
                   step.integer("k", 1, 4096)};
  }
  if (steps.empty())
    matrix.reject("step", fmt::format("must have at least one of {}", fmt::join(names, ", ")));
  return steps;
}

MatrixEngine readMatrix(const Section &root, const Chip &chip) {
  Section matrix = root.section("matrix", {"lhs", "rhs", "accumulator", "fill_cycles", "step"});
  return {.lhs = readScratchpad(matrix, "lhs", chip),
          .rhs = readScratchpad(matrix, "rhs", chip),
          .accumulator = readScratchpad(matrix, "accumulator", chip),
          .fillCycles = matrix.integer("fill_cycles", 0),
          .steps = readSteps(matrix)};
}

VectorEngine readVector(const Section &root, const Chip &chip) {
  Section vector = root.section("vector", {"memory", "bytes_per_cycle", "slow_factor"});
  return {.memory = readScratchpad(vector, "memory", chip),
          .bytesPerCycle = vector.integer("bytes_per_cycle", 1),
          .slowFactor = vector.integer("slow_factor", 1, 1024)};
}

toml::table parseToml(std::string_view text, std::string_view origin) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error &error) {
    fail("{}:{}: not valid TOML: {}", origin, error.source().begin.line, error.description());
  }
}

} // namespace

Chip parseChip(std::string_view toml, std::string_view origin) {
  toml::table table = parseToml(toml, origin);
  Section root(table, origin, "",
               {"name", "cores", "clock_mhz", "launch_cycles", "events", "dram", "scratchpad",
                "dma", "matrix", "vector"});
  Chip chip{.name = root.name("name"),
            .cores = root.integer("cores", 1, kMaxCores),
            .clockMhz = root.integer("clock_mhz", 1),
            .launchCycles = root.integer("launch_cycles", 0),
            .events = root.integer("events", 1, kMaxEvents),
            .dram = readDram(root)};
  addScratchpads(root, chip);
  addDmas(root, chip);
  chip.matrix = readMatrix(root, chip);
  chip.vector = readVector(root, chip);
  return chip;
}

} // namespace tenon::sim
