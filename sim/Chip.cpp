#include <tenon/sim/Chip.h>

#include "sim/Fail.h"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <iterator>

namespace tenon::sim {

double MatrixEngine::macsPerCycle(Type type) const {
  const CellRate &rate = rates.at(type);
  return static_cast<double>(rows * columns * rate.terms) / static_cast<double>(rate.cycles);
}

std::string_view Chip::engineName(EngineId engine) const {
  if (engine == kMatrixEngine)
    return "matrix";
  if (engine == kVectorEngine)
    return "vector";
  return dma(engine).name;
}

std::string_view Chip::memoryName(MemoryId memory) const {
  if (memory == kDram)
    return "dram";
  return scratchpads[memory].name;
}

std::optional<EngineId> Chip::findEngine(std::string_view engineName) const {
  for (size_t engine = 0; engine < engineCount(); ++engine)
    if (this->engineName(static_cast<EngineId>(engine)) == engineName)
      return static_cast<EngineId>(engine);
  return std::nullopt;
}

std::optional<MemoryId> Chip::findMemory(std::string_view memoryName) const {
  if (memoryName == this->memoryName(kDram))
    return kDram;
  for (size_t memory = 0; memory < scratchpads.size(); ++memory)
    if (scratchpads[memory].name == memoryName)
      return static_cast<MemoryId>(memory);
  return std::nullopt;
}

std::string readDescription(const std::string &presetOrPath) {
  std::vector<std::string_view> names;
  for (const Preset &preset : presets()) {
    if (preset.name == presetOrPath)
      return std::string(preset.toml);
    names.push_back(preset.name);
  }
  std::error_code ignored;
  bool exists = std::filesystem::is_regular_file(presetOrPath, ignored);
  if (!exists && !presetOrPath.ends_with(".toml"))
    fail("there is no NPU '{}'; name a preset ({}) or a .toml file", presetOrPath,
         fmt::join(names, ", "));
  std::ifstream file = exists ? std::ifstream(presetOrPath, std::ios::binary) : std::ifstream();
  if (!file.is_open())
    fail("cannot read the chip description '{}'", presetOrPath);
  return {std::istreambuf_iterator<char>(file), {}};
}

} // namespace tenon::sim
