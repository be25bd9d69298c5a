#include "hal/Artifact.h"

#include "hal/ArtifactFormat.h"
#include "hal/Artifact_generated.h"
#include "hal/Description.h"
#include "hal/Files.h"

#include <cstring>
#include <utility>

namespace tenon::hal {
namespace {

using Bytes = std::span<const std::byte>;

/// Checks the file up to its data section.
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
  if (header.tableSize >= FLATBUFFERS_MAX_BUFFER_SIZE ||
      artifact::dataOffset(header.tableSize) > size)
    return fail("it is corrupt: its table does not fit in the file");
  const Bytes covered =
      file.bytes.first(artifact::dataOffset(header.tableSize)).subspan(artifact::kChecksummedFrom);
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

Cost readCost(const schema::Cost &cost) {
  return {cost.nanoseconds(), cost.has_joules() ? std::optional(cost.joules()) : std::nullopt};
}

Result<Program::Device> readDevice(const schema::Device &device) {
  TENON_TRY_ASSIGN(sdk::Machine machine,
                   withContext(parseMachine(device.machine()->string_view()), "the machine of '{}'",
                               device.plugin()->string_view()));
  return Program::Device{device.plugin()->str(), device.plugin_version()->str(), std::move(machine),
                         device.arena_size(), device.roofline_cycles()};
}

Program::Input readInput(const schema::Input &source) {
  Program::Input input{source.name()->str(), readType(source), readRanges(*source.ranges())};
  if (source.required_value())
    input.requiredValue = copyElements<std::byte>(*source.required_value());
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
  launch.macs = source.macs();
  launch.predictedCycles = source.predicted_cycles();
  launch.predicted = readCost(*source.predicted());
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

Result<const schema::Artifact *> findTable(Bytes file, uint64_t tableSize) {
  const auto *table = reinterpret_cast<const uint8_t *>(file.data() + sizeof(artifact::Header));
  // Each table takes some bytes, so this limit stops only files that reuse them to waste time.
  flatbuffers::Verifier verifier(table, tableSize, /*max_depth=*/64, /*max_tables=*/tableSize);
  if (!schema::VerifyArtifactBuffer(verifier))
    return fail("its table is malformed");
  return schema::GetArtifact(table);
}

} // namespace

class ArtifactReader {
public:
  explicit ArtifactReader(const MappedFile &file) : file_(file) {}

  Result<Artifact> read(uint64_t tableSize) && {
    TENON_TRY_ASSIGN(const schema::Artifact *table, findTable(file_.bytes, tableSize));
    TENON_TRY(readBlobs(*table, file_.bytes.subspan(artifact::dataOffset(tableSize))));
    for (const schema::Program *source : *table->variants()) {
      TENON_TRY_ASSIGN(Program program, readProgram(*source));
      artifact_.variants_.push_back(std::move(program));
    }
    TENON_TRY(verifyVariants(artifact_.variants_));
    return std::move(artifact_);
  }

private:
  Result<> readBlobs(const schema::Artifact &table, Bytes data) {
    uint64_t end = 0;
    for (const schema::Blob &blob : copyElements<schema::Blob>(*table.blobs())) {
      if (blob.offset() < end || blob.offset() > data.size() ||
          blob.size() > data.size() - blob.offset())
        return fail("{} bytes at offset {} are out of place in its data section of {} bytes",
                    blob.size(), blob.offset(), data.size());
      blobs_.push_back(data.subspan(blob.offset(), blob.size()));
      const uint64_t start = std::exchange(end, blob.offset() + blob.size());
      artifact_.sections_.push_back({data.subspan(start, end - start), blob.checksum()});
    }
    if (end != data.size())
      return fail("nothing uses the last {} bytes of its data section", data.size() - end);
    return {};
  }

  template <typename Part>
  Result<> readDeviceBlobs(const auto &vector, std::vector<Part> &parts) {
    for (const schema::DeviceBlob &entry : copyElements<schema::DeviceBlob>(vector)) {
      if (entry.blob() >= blobs_.size())
        return fail("blob {} does not exist", entry.blob());
      parts.push_back({entry.device(), blobs_[entry.blob()]});
      artifact_.sections_[entry.blob()].users.push_back(artifact_.variants_.size());
    }
    return {};
  }

  Result<Program> readProgram(const schema::Program &source) {
    Program program{.predicted = readCost(*source.predicted()), .storage = file_.owner};
    for (const flatbuffers::String *target : *source.targets())
      program.targets.push_back(target->str());
    for (const schema::Device *device : *source.devices()) {
      TENON_TRY_ASSIGN(program.devices.emplace_back(), readDevice(*device));
    }
    TENON_TRY(readDeviceBlobs(*source.executables(), program.executables));
    TENON_TRY(readDeviceBlobs(*source.constants(), program.constants));
    for (const schema::Symbol *symbol : *source.symbols())
      program.symbols.push_back({symbol->least(), readRanges(*symbol->ranges())});
    for (const schema::Input *input : *source.inputs())
      program.inputs.push_back(readInput(*input));
    for (const schema::Output *output : *source.outputs())
      program.outputs.push_back(readOutput(*output));
    for (const schema::Step *step : *source.steps()) {
      TENON_TRY_ASSIGN(program.steps.emplace_back(), readStep(*step));
    }
    for (const schema::Node *node : *source.nodes())
      program.nodes.push_back(readNode(*node));
    for (const schema::Refusal *refusal : *source.refusals())
      program.refusals.push_back({readNode(*refusal->node()), refusal->target()->str(),
                                  refusal->reason()->str(), refusal->is_fallback()});
    return program;
  }

  const MappedFile &file_;
  Artifact artifact_{std::vector<Program>()};
  std::vector<Bytes> blobs_;
};

Result<Artifact> Artifact::parse(const MappedFile &file) {
  TENON_TRY_ASSIGN(const artifact::Header header, readHeader(file));
  return withContext(ArtifactReader(file).read(header.tableSize), "it is inconsistent");
}

} // namespace tenon::hal
