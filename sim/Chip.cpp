#include <tenon/sim/Chip.h>

namespace tenon::sim {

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

} // namespace tenon::sim
