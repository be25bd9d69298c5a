#include "Description.h"

#include <tenon/sdk/Error.h>
#include <tenon/sim/Isa.h>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace tenon::npu {
namespace {

/// The property that holds the chip's TOML, so that a description alone gives the whole chip.
constexpr const char *kChipProperty = "chip";

constexpr uint64_t kDramAlignment = 64;

/// In the order of `sim::Type`.
constexpr std::array<TenonElementType, sim::kTypeNames.size()> kElementTypes = {
    TENON_TYPE_F32, TENON_TYPE_F16, TENON_TYPE_BF16, TENON_TYPE_I64, TENON_TYPE_I32,
    TENON_TYPE_I16, TENON_TYPE_I8,  TENON_TYPE_U8,   TENON_TYPE_BOOL};

TenonElementType toElementType(sim::Type type) {
  return kElementTypes[static_cast<size_t>(type)];
}

uint32_t toMachineMemory(sim::MemoryId memory) {
  return memory == sim::kDram ? 0 : memory + 1;
}

double perNanosecond(const sim::Chip &chip, double perCycle) {
  return perCycle * static_cast<double>(chip.clockMhz) / 1000;
}

std::vector<TenonElementType> describeTypes(const sim::Chip &chip) {
  std::vector<TenonElementType> types;
  for (TenonElementType type : kElementTypes)
    if (chip.hasType(*toChipType(type)))
      types.push_back(type);
  return types;
}

/// The rate of the fastest DMA engine, which is all that bounds a scratchpad's traffic.
int64_t scratchpadBytesPerCycle(const sim::Chip &chip) {
  return std::ranges::max(chip.dmas, {}, &sim::DmaEngine::bytesPerCycle).bytesPerCycle;
}

std::vector<sdk::Memory> describeMemories(const sim::Chip &chip) {
  const sim::Dram &dram = chip.dram;
  int64_t reachable = std::min(dram.bytesPerCycle, chip.cores * dram.coreBytesPerCycle);
  std::vector<sdk::Memory> memories = {
      {.name = std::string(chip.memoryName(sim::kDram)),
       .kind = TENON_MEMORY_MAIN,
       .size = static_cast<uint64_t>(dram.bytes),
       .alignment = kDramAlignment,
       .bytesPerNs = perNanosecond(chip, reachable),
       .latencyNs = static_cast<double>(dram.latencyCycles) / perNanosecond(chip, 1)}};
  for (const sim::Scratchpad &scratchpad : chip.scratchpads)
    memories.push_back({.name = scratchpad.name,
                        .kind = TENON_MEMORY_SCRATCHPAD,
                        .size = static_cast<uint64_t>(scratchpad.bytes),
                        .alignment = static_cast<uint64_t>(scratchpad.alignment),
                        .bytesPerNs = perNanosecond(chip, scratchpadBytesPerCycle(chip))});
  return memories;
}

/// Its sizes are those of a fold.
sdk::Intrinsic describeProduct(const sim::Chip &chip, sim::Type type) {
  const sim::MatrixEngine &matrix = chip.matrix;
  int64_t terms = matrix.rates.at(type).terms;
  bool streamsRows = matrix.dataflow == sim::Dataflow::WeightStationary;
  return {.operandType = toElementType(type),
          .accumulatorType = toElementType(sim::accumulatorOf(type)),
          .m = static_cast<uint32_t>(streamsRows ? 1 : matrix.rows),
          .n = static_cast<uint32_t>(matrix.columns),
          .k = static_cast<uint32_t>(streamsRows ? matrix.rows * terms : terms),
          .operationsPerNs = perNanosecond(chip, matrix.macsPerCycle(type))};
}

sdk::Engine describeMatrixEngine(const sim::Chip &chip) {
  sdk::Engine engine{.name = std::string(chip.engineName(sim::kMatrixEngine)),
                     .kind = TENON_ENGINE_MATRIX,
                     .lhsMemory = toMachineMemory(chip.matrix.lhs),
                     .rhsMemory = toMachineMemory(chip.matrix.rhs),
                     .resultMemory = toMachineMemory(chip.matrix.accumulator)};
  for (const auto &[type, rate] : chip.matrix.rates)
    engine.intrinsics.push_back(describeProduct(chip, type));
  return engine;
}

sdk::Engine describeVectorEngine(const sim::Chip &chip) {
  sdk::Engine engine{.name = std::string(chip.engineName(sim::kVectorEngine)),
                     .kind = TENON_ENGINE_VECTOR,
                     .maxRank = sim::kRank,
                     .resultMemory = toMachineMemory(chip.vector.memory),
                     .flags =
                         TENON_ENGINE_GATHERS | TENON_ENGINE_CONVERTS | TENON_ENGINE_MULTIPLY_ADDS};
  for (TenonElementType type : describeTypes(chip)) {
    int64_t size = std::max(sim::sizeOf(*toChipType(type)), chip.vector.leastElementBytes);
    engine.intrinsics.push_back(
        {.operandType = type,
         .accumulatorType = type,
         .n = static_cast<uint32_t>(std::max<int64_t>(chip.vector.bytesPerCycle / size, 1)),
         .operationsPerNs =
             perNanosecond(chip, chip.vector.bytesPerCycle) / static_cast<double>(size)});
  }
  return engine;
}

sdk::Engine describeDmaEngine(const sim::DmaEngine &dma) {
  sdk::Engine engine{.name = dma.name,
                     .kind = TENON_ENGINE_DMA,
                     .maxRank = sim::kRank,
                     .flags = TENON_ENGINE_PADS | TENON_ENGINE_GATHERS};
  for (sim::Route route : dma.routes)
    engine.routes.push_back({toMachineMemory(route.from), toMachineMemory(route.to)});
  return engine;
}

sdk::Machine describe(std::string_view toml, const std::string &variant) {
  sim::Chip chip = sim::parseChip(toml, variant);
  sdk::Machine machine{.variant = variant,
                       .summary = fmt::format("simulated NPU '{}', {} x {} MHz", chip.name,
                                              chip.cores, chip.clockMhz),
                       .kind = TENON_DEVICE_SIMULATOR,
                       .level = TENON_LEVEL_TILE,
                       .cores = static_cast<uint32_t>(chip.cores),
                       .events = static_cast<uint32_t>(chip.events),
                       .clockGhz = perNanosecond(chip, 1),
                       .memories = describeMemories(chip),
                       .engines = {describeMatrixEngine(chip), describeVectorEngine(chip)},
                       .types = describeTypes(chip),
                       .properties = {{kChipProperty, std::string(toml)}},
                       .flags = TENON_MACHINE_REQUANTIZES,
                       .issueNs = 1 / perNanosecond(chip, 1)};
  for (const sim::DmaEngine &dma : chip.dmas)
    machine.engines.push_back(describeDmaEngine(dma));
  return machine;
}

/// Throws if `machine` is not what its chip gives: kernels would be compiled for one machine and
/// simulated on another.
std::string tomlOf(const sdk::Machine &machine) {
  std::optional<std::string> toml = machine.property(kChipProperty);
  sdk::Machine expected = toml ? describe(*toml, machine.variant) : sdk::Machine();
  expected.summary = machine.summary;
  if (!toml || expected != machine)
    throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT,
                     "the description differs from the chip that it was saved from; to change the "
                     "machine, edit a chip's .toml file and use --target npu:FILE.toml");
  return *toml;
}

} // namespace

std::vector<sdk::Machine> describePresets() {
  std::vector<sdk::Machine> machines;
  for (const sim::Preset &preset : sim::presets())
    machines.push_back(describe(preset.toml, std::string(preset.name)));
  return machines;
}

sdk::Machine describeFile(const std::string &variant) {
  return describe(sim::readDescription(variant), variant);
}

std::vector<sdk::Option> listOptions(const sdk::Machine &machine) {
  std::vector<sdk::Option> options;
  for (const sim::Setting &setting : sim::listSettings(tomlOf(machine))) {
    options.push_back({setting.key, setting.value});
    if (setting.key == "matrix.dataflow")
      options.back().choices = {sim::kDataflowNames.begin(), sim::kDataflowNames.end()};
  }
  return options;
}

sdk::Machine applyOptions(const sdk::Machine &machine, const std::vector<sdk::Option> &options) {
  std::vector<sim::Setting> settings;
  for (const sdk::Option &option : options)
    settings.push_back({option.key, option.value});
  return describe(sim::applySettings(tomlOf(machine), settings), machine.variant);
}

sim::Chip chipOf(const sdk::Machine &machine) {
  return sim::parseChip(tomlOf(machine), machine.variant);
}

sim::MemoryId toChipMemory(uint32_t memory) {
  return memory == 0 ? sim::kDram : static_cast<sim::MemoryId>(memory - 1);
}

std::optional<sim::Type> toChipType(TenonElementType type) {
  const auto *found = std::ranges::find(kElementTypes, type);
  if (found == kElementTypes.end())
    return std::nullopt;
  return static_cast<sim::Type>(found - kElementTypes.begin());
}

} // namespace tenon::npu
