#include "sim/Section.h"

#include <tenon/sim/Chip.h>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace tenon::sim {
namespace {

// Generous limits, which keep the simulator's arithmetic and memory in range.
constexpr int64_t kMaxFigure = int64_t{1} << 24;
constexpr int64_t kMaxScratchpadBytes = int64_t{1} << 28;
constexpr int64_t kMaxDramBytes = int64_t{1} << 48;
constexpr int64_t kMaxCount = 4096;
constexpr int64_t kMaxEvents = 256;
constexpr size_t kMaxListed = 32;
constexpr double kMaxCost = 1e9;

constexpr std::array kMatrixTypes = {Type::Int8, Type::Fp16, Type::Bf16, Type::Fp32};

/// Reports call other things by these names.
constexpr auto kReservedEngineNames =
    std::to_array<std::string_view>({"scalar", "dram", "dram_port", "launch", "latency"});

Keys matrixTypeNames() {
  Keys names;
  for (Type type : kMatrixTypes)
    names.push_back(nameOf(type));
  return names;
}

MemoryId readScratchpad(const Section &section, std::string_view key, const Chip &chip) {
  Keys names;
  for (const Scratchpad &scratchpad : chip.scratchpads)
    names.push_back(scratchpad.name);
  return static_cast<MemoryId>(section.choice(key, names));
}

MemoryId readMemory(const Section &section, std::string_view key, const Chip &chip) {
  Keys names = {chip.memoryName(kDram)};
  for (const Scratchpad &scratchpad : chip.scratchpads)
    names.push_back(scratchpad.name);
  return *chip.findMemory(names[section.choice(key, names)]);
}

Dram readDram(const Section &root) {
  Section dram = root.section("dram", {"bytes", "bytes_per_cycle", "core_bytes_per_cycle",
                                       "burst_bytes", "latency_cycles"});
  return {.bytes = dram.integer("bytes", 1, kMaxDramBytes),
          .bytesPerCycle = dram.integer("bytes_per_cycle", 1, kMaxFigure),
          .coreBytesPerCycle = dram.integer("core_bytes_per_cycle", 1, kMaxFigure),
          .burstBytes = dram.integer("burst_bytes", 1, kMaxCount),
          .latencyCycles = dram.integer("latency_cycles", 0, kMaxFigure)};
}

void addScratchpad(const Section &section, Chip &chip) {
  Scratchpad scratchpad{.name = section.name("name"),
                        .bytes = section.integer("bytes", 1, kMaxScratchpadBytes),
                        .alignment = section.integer("alignment", sizeOf(Type::Fp32), kMaxCount)};
  if (chip.findMemory(scratchpad.name))
    section.reject("name", "is already the name of a memory");
  auto alignment = static_cast<uint64_t>(scratchpad.alignment);
  if (!std::has_single_bit(alignment))
    section.reject("alignment",
                   fmt::format("must be a power of two, such as {}", std::bit_ceil(alignment)));
  chip.scratchpads.push_back(std::move(scratchpad));
}

void addDma(const Section &section, Chip &chip) {
  DmaEngine dma{.name = section.name("name"),
                .setupCycles = section.integer("setup_cycles", 0, kMaxFigure),
                .bytesPerCycle = section.integer("bytes_per_cycle", 1, kMaxFigure)};
  if (chip.findEngine(dma.name) || std::ranges::count(kReservedEngineNames, dma.name) != 0)
    section.reject("name", "is already the name of a part of the chip");
  for (const Section &route : section.sections("routes", {"from", "to"}, kMaxListed)) {
    dma.routes.push_back({readMemory(route, "from", chip), readMemory(route, "to", chip)});
    if (dma.routes.back().from == dma.routes.back().to)
      route.reject("to", "must differ from 'from'");
  }
  chip.dmas.push_back(std::move(dma));
}

CellRate readRate(const Section &rates, std::string_view key) {
  double rate = rates.number(key, 1.0 / 64, kMaxCount);
  double whole = rate >= 1 ? rate : 1 / rate;
  int64_t count = std::llround(whole);
  if (std::abs(whole - count) > 0.01)
    rates.reject(key, "must be a whole number or one over it, such as 4 or 0.25");
  return rate >= 1 ? CellRate{count, 1} : CellRate{1, count};
}

MatrixEngine readMatrix(const Section &root, const Chip &chip) {
  Section section = root.section("matrix", {"lhs", "rhs", "accumulator", "dataflow", "rows",
                                            "columns", "overlap", "fill_cycles", "rate"});
  MatrixEngine matrix{.lhs = readScratchpad(section, "lhs", chip),
                      .rhs = readScratchpad(section, "rhs", chip),
                      .accumulator = readScratchpad(section, "accumulator", chip),
                      .dataflow = static_cast<Dataflow>(section.choice("dataflow", kDataflowNames)),
                      .rows = section.integer("rows", 1, kMaxCount),
                      .columns = section.integer("columns", 1, kMaxCount),
                      .overlaps = section.flag("overlap"),
                      .fillCycles = section.integer("fill_cycles", 0, kMaxFigure)};
  Section rates = section.section("rate", matrixTypeNames());
  for (Type type : kMatrixTypes)
    if (rates.has(nameOf(type)))
      matrix.rates[type] = readRate(rates, nameOf(type));
  if (matrix.rates.empty())
    section.reject("rate",
                   fmt::format("must have at least one of {}", fmt::join(matrixTypeNames(), ", ")));
  return matrix;
}

VectorEngine readVector(const Section &root, const Chip &chip) {
  Section section =
      root.section("vector", {"memory", "lanes", "bytes_per_cycle", "slow_factor", "floats"});
  bool isPacked = section.has("bytes_per_cycle");
  if (isPacked && section.has("lanes"))
    section.reject("lanes", "cannot stand beside 'bytes_per_cycle'; keep one of the two");
  VectorEngine vector{.memory = readScratchpad(section, "memory", chip),
                      .bytesPerCycle = isPacked
                                           ? section.integer("bytes_per_cycle", 1, kMaxFigure)
                                           : section.integer("lanes", 1, kMaxCount) * kLaneBytes,
                      .leastElementBytes = isPacked ? 1 : kLaneBytes,
                      .slowFactor = section.integer("slow_factor", 1, kMaxCount),
                      .hasFloats = section.flag("floats")};
  for (const auto &[type, rate] : chip.matrix.rates)
    if (isFloat(type) && !vector.hasFloats)
      section.reject("floats", fmt::format("must be true, as the matrix has {}", nameOf(type)));
  return vector;
}

/// A cost for each of the matrix engine's types.
std::map<Type, double> readMacCosts(const Section &parent, std::string_view key, const Chip &chip) {
  Section section = parent.section(key, matrixTypeNames());
  std::map<Type, double> costs;
  for (Type type : kMatrixTypes)
    if (chip.matrix.rates.contains(type) || section.has(nameOf(type)))
      costs[type] = section.number(nameOf(type), 0, kMaxCost);
  return costs;
}

EnergyCosts readEnergy(const Section &root, const Chip &chip) {
  Section energy =
      root.section("energy", {"dram_byte_pj", "scratchpad_byte_pj", "lane_pj", "mac_pj"});
  return {.dramByte = energy.number("dram_byte_pj", 0, kMaxCost),
          .scratchpadByte = energy.number("scratchpad_byte_pj", 0, kMaxCost),
          .laneOperation = energy.number("lane_pj", 0, kMaxCost),
          .mac = readMacCosts(energy, "mac_pj", chip)};
}

AreaCosts readArea(const Section &root, const Chip &chip) {
  Section area = root.section("area", {"scratchpad_byte_um2", "lane_um2", "mac_um2"});
  return {.scratchpadByte = area.number("scratchpad_byte_um2", 0, kMaxCost),
          .lane = area.number("lane_um2", 0, kMaxCost),
          .mac = readMacCosts(area, "mac_um2", chip)};
}

/// Whether a chain of routes leads from one memory to the other without passing through DRAM.
bool reaches(const Chip &chip, MemoryId from, MemoryId to) {
  std::vector<MemoryId> reached = {from};
  for (size_t next = 0; next < reached.size(); ++next) {
    if (next != 0 && reached[next] == kDram)
      continue;
    for (const DmaEngine &dma : chip.dmas)
      for (Route route : dma.routes)
        if (route.from == reached[next] && std::ranges::count(reached, route.to) == 0)
          reached.push_back(route.to);
  }
  return std::ranges::count(reached, to) != 0;
}

void checkRoutes(const Section &root, const Chip &chip) {
  const MatrixEngine &matrix = chip.matrix;
  MemoryId vector = chip.vector.memory;
  for (auto [from, to] : {Route{kDram, matrix.lhs}, Route{kDram, matrix.rhs}, Route{kDram, vector},
                          Route{matrix.accumulator, vector}, Route{vector, kDram}})
    if (!reaches(chip, from, to))
      root.reject("dma", fmt::format("has no way from {0} to {1}; add the route "
                                     "{{ from = \"{0}\", to = \"{1}\" }} to an engine",
                                     chip.memoryName(from), chip.memoryName(to)));
}

/// The smallest tile has one element, and so takes an aligned slot for each of its buffers.
void checkSize(const Section &section, const Chip &chip, MemoryId memory) {
  constexpr int64_t kVectorSlots = 8;
  constexpr int64_t kStagingSlots = 2;
  const MatrixEngine &matrix = chip.matrix;
  int64_t slots =
      std::ranges::count(std::array{matrix.lhs, matrix.rhs, matrix.accumulator}, memory) +
      (memory == chip.vector.memory ? kVectorSlots : 0);
  const Scratchpad &scratchpad = chip.scratchpads[memory];
  int64_t least =
      (slots == 0 ? kStagingSlots : slots) * std::max(scratchpad.alignment, sizeOf(Type::Int64));
  if (scratchpad.bytes < least)
    section.reject("bytes",
                   fmt::format("is too small for any tile; it must be at least {}", least));
  if (int64_t excess = scratchpad.bytes % scratchpad.alignment; excess != 0)
    section.reject("bytes", fmt::format("must be a multiple of the alignment, such as {}",
                                        scratchpad.bytes - excess));
}

} // namespace

Chip parseChip(std::string_view toml, std::string_view origin) {
  Section root = Section::parse(toml, origin,
                                {"name", "cores", "clock_mhz", "launch_cycles", "events", "dram",
                                 "scratchpad", "dma", "matrix", "vector", "energy", "area"});
  Chip chip{.name = root.name("name"),
            .cores = root.integer("cores", 1, kMaxCount),
            .clockMhz = root.integer("clock_mhz", 1, kMaxFigure),
            .launchCycles = root.integer("launch_cycles", 0, kMaxFigure),
            .events = root.integer("events", 1, kMaxEvents),
            .dram = readDram(root)};
  std::vector<Section> scratchpads =
      root.sections("scratchpad", {"name", "bytes", "alignment"}, kMaxListed);
  for (const Section &section : scratchpads)
    addScratchpad(section, chip);
  for (const Section &section :
       root.sections("dma", {"name", "setup_cycles", "bytes_per_cycle", "routes"},
                     kMaxEngines - kFirstDmaEngine))
    addDma(section, chip);
  chip.matrix = readMatrix(root, chip);
  chip.vector = readVector(root, chip);
  if (root.has("energy"))
    chip.energy = readEnergy(root, chip);
  if (root.has("area"))
    chip.area = readArea(root, chip);

  checkRoutes(root, chip);
  for (size_t memory = 0; memory < scratchpads.size(); ++memory)
    checkSize(scratchpads[memory], chip, static_cast<MemoryId>(memory));
  return chip;
}

} // namespace tenon::sim
