#include "hal/Artifact.h"

#include "hal/ArtifactFormat.h"
#include "hal/Artifact_generated.h"
#include "hal/Description.h"
#include "hal/Files.h"

#include <cstring>

namespace tenon::hal {
namespace {

using Bytes = std::span<const std::byte>;

/// Checks the file as a whole.
Result<artifact::Header> readHeader(const MappedFile &file) {
  const size_t size = file.bytes.size();
  if (size == 0)
    return fail("the file is empty");
  if (!artifact::kMagic.starts_with(file.text().substr(0, artifact::kMagic.size())))
    return fail("it is not a Tenon artifact");
  artifact::Header header{};
  if (size < sizeof(header))
    return fail("it is truncated within its header");
  std::memcpy(&header, file.bytes.data(), sizeof(header));

  if (header.version != artifact::kVersion)
    return fail("it has the {} format version {}, and this Tenon reads version {}",
                header.version > artifact::kVersion ? "newer" : "older", header.version,
                artifact::kVersion);
  if (size < header.fileSize)
    return fail("it is truncated: it has {} of its {} bytes", size, header.fileSize);
  if (size > header.fileSize)
    return fail("it is corrupt: it has {} bytes instead of {}", size, header.fileSize);
  const Bytes covered = file.bytes.subspan(artifact::kChecksummedFrom);
  if (artifact::checksum({&covered, 1}) != header.checksum)
    return fail("it is corrupt: its checksum does not match");
  return header;
}

/// FlatBuffers' verifier checks that a vector is aligned for its length, not for its elements.
template <typename Element>
std::vector<Element> copyElements(const auto &vector) {
  std::vector<Element> elements(vector.size());
  if (!elements.empty())
    std::memcpy(static_cast<void *>(elements.data()), vector.Data(),
                elements.size() * sizeof(Element));
  return elements;
}

Program::Range readRange(const schema::Range &range) {
  const auto constant =
      range.constant() < 0 ? std::nullopt : std::optional<uint32_t>(range.constant());
  return {range.device(), constant, range.offset(), range.size()};
}

std::vector<Program::Range> readRanges(const flatbuffers::Vector<const schema::Range *> &vector) {
  std::vector<Program::Range> ranges;
  for (const schema::Range &range : copyElements<schema::Range>(vector))
    ranges.push_back(readRange(range));
  return ranges;
}

TensorType readType(const auto &tensor) {
  return {tensor.element(), copyElements<int64_t>(*tensor.shape())};
}

Result<Bytes> readBlob(const schema::Blob &blob, Bytes data) {
  if (blob.offset() > data.size() || blob.size() > data.size() - blob.offset())
    return fail("{} bytes at offset {} leave its data section of {} bytes", blob.size(),
                blob.offset(), data.size());
  return data.subspan(blob.offset(), blob.size());
}

template <typename Part>
Result<std::vector<Part>> readDeviceBlobs(const auto &vector, Bytes data) {
  std::vector<Part> parts;
  for (const schema::DeviceBlob &entry : copyElements<schema::DeviceBlob>(vector)) {
    TENON_TRY_ASSIGN(const Bytes bytes, readBlob(entry.blob(), data));
    parts.push_back({entry.device(), bytes});
  }
  return parts;
}

Result<Program::Device> readDevice(const schema::Device &device) {
  TENON_TRY_ASSIGN(sdk::Machine machine,
                   withContext(parseMachine(device.machine()->string_view()), "the machine of '{}'",
                               device.plugin()->string_view()));
  return Program::Device{device.plugin()->str(), device.plugin_version()->str(), std::move(machine),
                         device.arena_size(), device.roofline_cycles()};
}

Result<Program::Input> readInput(const schema::Input &source, Bytes data) {
  Program::Input input{source.name()->str(), readType(source), readRanges(*source.ranges())};
  if (source.required_value()) {
    TENON_TRY_ASSIGN(const Bytes value, readBlob(*source.required_value(), data));
    input.requiredValue.emplace(value.begin(), value.end());
  }
  for (const auto &bounded : copyElements<schema::BoundedAxis>(*source.bounded_axes()))
    input.boundedAxes.push_back({bounded.axis(), bounded.symbol()});
  return input;
}

Program::Output readOutput(const schema::Output &source) {
  Program::Output output{source.name()->str(), readType(source), readRange(*source.range())};
  for (const auto &extent : copyElements<schema::Extent>(*source.extents()))
    output.extents.push_back({extent.axis(), readRange(extent.range())});
  return output;
}

Program::Node readNode(const schema::Node &node) {
  return {node.name()->str(), node.op()->str(), node.source()->str()};
}

Program::Launch readLaunch(const schema::Launch &source) {
  Program::Launch launch{source.executable(), readRanges(*source.inputs()),
                         readRanges(*source.outputs())};
  for (const schema::Node *node : *source.nodes())
    launch.nodes.push_back(readNode(*node));
  launch.predictedCycles = source.predicted_cycles();
  return launch;
}

Result<Program::Step> readStep(const schema::Step &step) {
  if (const schema::Launch *launch = step.action_as_Launch())
    return readLaunch(*launch);
  if (const schema::Transfer *transfer = step.action_as_Transfer())
    return Program::Transfer{readRange(*transfer->from()), readRange(*transfer->to())};
  if (const schema::Jump *jump = step.action_as_Jump())
    return Program::Jump{jump->target()};
  if (const schema::Branch *branch = step.action_as_Branch())
    return Program::Branch{readRange(*branch->condition()), branch->target()};
  if (const schema::Check *check = step.action_as_Check())
    return Program::Check{readRange(*check->condition()), check->message()->str()};
  return fail("a step is of an unknown kind");
}

Result<const schema::Program *> findTable(Bytes file, uint64_t tableSize) {
  if (tableSize >= FLATBUFFERS_MAX_BUFFER_SIZE || artifact::dataOffset(tableSize) > file.size())
    return fail("its table does not fit in the file");
  const auto *table = reinterpret_cast<const uint8_t *>(file.data() + sizeof(artifact::Header));
  flatbuffers::Verifier verifier(table, tableSize);
  if (!schema::VerifyProgramBuffer(verifier))
    return fail("its table is malformed");
  return schema::GetProgram(table);
}

Result<Program> readProgram(const MappedFile &file, uint64_t tableSize) {
  TENON_TRY_ASSIGN(const schema::Program *table, findTable(file.bytes, tableSize));
  const Bytes data = file.bytes.subspan(artifact::dataOffset(tableSize));

  Program program{.storage = file.owner};
  for (const schema::Device *device : *table->devices()) {
    TENON_TRY_ASSIGN(program.devices.emplace_back(), readDevice(*device));
  }
  TENON_TRY_ASSIGN(program.executables,
                   readDeviceBlobs<Program::Executable>(*table->executables(), data));
  TENON_TRY_ASSIGN(program.constants,
                   readDeviceBlobs<Program::Constant>(*table->constants(), data));
  for (const schema::Symbol *symbol : *table->symbols())
    program.symbols.push_back({symbol->least(), readRanges(*symbol->ranges())});
  for (const schema::Input *input : *table->inputs()) {
    TENON_TRY_ASSIGN(program.inputs.emplace_back(), readInput(*input, data));
  }
  for (const schema::Output *output : *table->outputs())
    program.outputs.push_back(readOutput(*output));
  for (const schema::Step *step : *table->steps()) {
    TENON_TRY_ASSIGN(program.steps.emplace_back(), readStep(*step));
  }
  for (const schema::Fallback *fallback : *table->fallbacks())
    program.fallbacks.push_back({readNode(*fallback->node()), fallback->reason()->str()});
  TENON_TRY(verify(program));
  return program;
}

Result<Program> readArtifact(const MappedFile &file) {
  TENON_TRY_ASSIGN(const artifact::Header header, readHeader(file));
  return withContext(readProgram(file, header.tableSize), "it is inconsistent");
}

} // namespace

Result<Program> loadArtifact(const std::filesystem::path &file) {
  TENON_TRY_ASSIGN(const MappedFile mapped, mapFile(file));
  return withContext(readArtifact(mapped), "cannot load '{}'", file.string());
}

} // namespace tenon::hal
