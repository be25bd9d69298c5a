#include "hal/Artifact.h"

#include "hal/ArtifactFormat.h"
#include "hal/Artifact_generated.h"
#include "hal/Description.h"
#include "hal/Files.h"

#include <algorithm>
#include <unordered_map>

namespace tenon::hal {
namespace {

using Bytes = std::span<const std::byte>;
using flatbuffers::Offset;

Bytes padding(size_t size) {
  static constexpr std::array<std::byte, artifact::kDataAlignment> kZeros{};
  return Bytes(kZeros).first(size);
}

/// The widest alignment that a device needs to import a constant, as far as a mapping can give it.
uint64_t blobAlignment(std::span<const Program> variants) {
  uint64_t alignment = alignof(uint64_t);
  for (const Program &program : variants)
    for (const Program::Device &device : program.devices)
      alignment = std::max(alignment, device.machine.memories.front().alignment);
  return std::min(alignment, artifact::kDataAlignment);
}

/// Lays out blobs without copying them, and equal ones once.
class DataSection {
public:
  explicit DataSection(uint64_t alignment) : alignment_(alignment) {}

  /// Returns the blob's index.
  uint32_t add(Bytes bytes) {
    const std::string_view key(reinterpret_cast<const char *>(bytes.data()), bytes.size());
    const auto [entry, isNew] = indices_.try_emplace(key, blobs_.size());
    if (isNew) {
      const uint64_t offset = artifact::alignUp(size_, alignment_);
      pieces_.push_back(padding(offset - size_));
      pieces_.push_back(bytes);
      blobs_.emplace_back(offset, bytes.size(), artifact::checksum(std::span(pieces_).last(2)));
      size_ = offset + bytes.size();
    }
    return entry->second;
  }

  const std::vector<schema::Blob> &blobs() const { return blobs_; }
  const std::vector<Bytes> &pieces() const { return pieces_; }
  uint64_t size() const { return size_; }

private:
  uint64_t alignment_;
  uint64_t size_ = 0;
  std::vector<Bytes> pieces_;
  std::vector<schema::Blob> blobs_;
  std::unordered_map<std::string_view, uint32_t> indices_;
};

class TableWriter {
public:
  explicit TableWriter(DataSection &data) : data_(data) {}

  /// The bytes last as long as the writer.
  Bytes finish(std::span<const Program> variants) {
    std::vector<Offset<schema::Program>> written;
    for (const Program &program : variants)
      written.push_back(write(program));
    builder_.Finish(schema::CreateArtifactDirect(builder_, &written, &data_.blobs()));
    return std::as_bytes(std::span(builder_.GetBufferPointer(), builder_.GetSize()));
  }

private:
  static schema::Cost write(const Cost &cost) {
    return {cost.nanoseconds, cost.joules.value_or(0), cost.joules.has_value()};
  }

  Offset<flatbuffers::String> write(const std::string &text) {
    return builder_.CreateSharedString(text);
  }

  static schema::Range write(const Program::Range &range) {
    return {range.device, range.constant ? static_cast<int32_t>(*range.constant) : -1, range.offset,
            range.size};
  }

  static schema::BoundedAxis write(const Program::BoundedAxis &bounded) {
    return {bounded.axis, bounded.symbol};
  }

  static schema::Extent write(const Program::Extent &extent) {
    return {extent.axis, write(extent.range)};
  }

  schema::DeviceBlob write(const Program::Executable &executable) {
    return {executable.device, data_.add(executable.binary)};
  }

  schema::DeviceBlob write(const Program::Constant &constant) {
    return {constant.device, data_.add(constant.data)};
  }

  Offset<schema::Device> write(const Program::Device &device) {
    const auto plugin = builder_.CreateString(device.plugin);
    const auto version = builder_.CreateString(device.pluginVersion);
    const auto machine = builder_.CreateString(canonicalJson(device.machine));
    return schema::CreateDevice(builder_, plugin, version, machine, device.arenaSize,
                                device.rooflineCycles);
  }

  Offset<schema::Symbol> write(const Program::Symbol &symbol) {
    const auto ranges = write(symbol.ranges);
    return schema::CreateSymbolDirect(builder_, symbol.least, &ranges);
  }

  Offset<schema::Input> write(const Program::Input &input) {
    const auto name = builder_.CreateString(input.name);
    const auto shape = builder_.CreateVector(input.type.shape);
    const auto ranges = builder_.CreateVectorOfStructs(write(input.ranges));
    const auto axes = builder_.CreateVectorOfStructs(write(input.boundedAxes));
    Offset<flatbuffers::Vector<uint8_t>> value;
    if (const auto &required = input.requiredValue)
      value = builder_.CreateVector(reinterpret_cast<const uint8_t *>(required->data()),
                                    required->size());
    return schema::CreateInput(builder_, name, input.type.element, shape, ranges, value, axes);
  }

  Offset<schema::Output> write(const Program::Output &output) {
    const auto name = builder_.CreateString(output.name);
    const auto shape = builder_.CreateVector(output.type.shape);
    const auto extents = builder_.CreateVectorOfStructs(write(output.extents));
    const schema::Range range = write(output.range);
    return schema::CreateOutput(builder_, name, output.type.element, shape, &range, extents);
  }

  Offset<schema::Node> write(const Program::Node &node) {
    const auto name = write(node.name);
    const auto op = write(node.op);
    const auto source = write(node.source);
    return schema::CreateNode(builder_, name, op, source);
  }

  Offset<schema::Launch> write(const Program::Launch &launch) {
    const auto inputs = write(launch.inputs);
    const auto outputs = write(launch.outputs);
    const auto nodes = write(launch.nodes);
    const schema::Cost predicted = write(launch.predicted);
    return schema::CreateLaunchDirect(builder_, launch.executable, &inputs, &outputs, &nodes,
                                      launch.predictedCycles, &predicted, launch.macs);
  }

  Offset<schema::Transfer> write(const Program::Transfer &transfer) {
    const schema::Range from = write(transfer.from);
    const schema::Range to = write(transfer.to);
    return schema::CreateTransfer(builder_, &from, &to);
  }

  Offset<schema::Jump> write(const Program::Jump &jump) {
    return schema::CreateJump(builder_, jump.target);
  }

  Offset<schema::Branch> write(const Program::Branch &branch) {
    const schema::Range condition = write(branch.condition);
    return schema::CreateBranch(builder_, &condition, branch.target);
  }

  Offset<schema::Check> write(const Program::Check &check) {
    const schema::Range condition = write(check.condition);
    return schema::CreateCheck(builder_, &condition, builder_.CreateString(check.message));
  }

  template <typename Action>
  Offset<schema::Step> createStep(Offset<Action> action) {
    return schema::CreateStep(builder_, schema::ActionTraits<Action>::enum_value, action.Union());
  }

  Offset<schema::Step> write(const Program::Step &step) {
    return std::visit([this](const auto &action) { return createStep(write(action)); }, step);
  }

  Offset<schema::Refusal> write(const Program::Refusal &refusal) {
    const auto node = write(refusal.node);
    const auto target = write(refusal.target);
    return schema::CreateRefusal(builder_, node, target, write(refusal.reason), refusal.isFallback);
  }

  template <typename Part>
  auto write(const std::vector<Part> &parts) -> std::vector<decltype(write(parts.front()))> {
    std::vector<decltype(write(parts.front()))> written;
    written.reserve(parts.size());
    for (const Part &part : parts)
      written.push_back(write(part));
    return written;
  }

  Offset<schema::Program> write(const Program &program) {
    const auto targets = write(program.targets);
    const auto devices = write(program.devices);
    const auto executables = write(program.executables);
    const auto constants = write(program.constants);
    const auto symbols = write(program.symbols);
    const auto inputs = write(program.inputs);
    const auto outputs = write(program.outputs);
    const auto steps = write(program.steps);
    const auto nodes = write(program.nodes);
    const auto refusals = write(program.refusals);
    const schema::Cost predicted = write(program.predicted);
    return schema::CreateProgramDirect(builder_, &targets, &devices, &executables, &constants,
                                       &symbols, &inputs, &outputs, &steps, &nodes, &refusals,
                                       &predicted);
  }

  DataSection &data_;
  flatbuffers::FlatBufferBuilder builder_;
};

} // namespace

Result<> saveArtifact(std::span<const Program> variants, const std::filesystem::path &file) {
  TENON_TRY(withContext(verifyVariants(variants), "the model is inconsistent"));
  DataSection data(blobAlignment(variants));
  TableWriter writer(data);
  const Bytes table = writer.finish(variants);
  const uint64_t dataOffset = artifact::dataOffset(table.size());

  artifact::Header header{.version = artifact::kVersion,
                          .fileSize = dataOffset + data.size(),
                          .tableSize = table.size()};
  std::ranges::copy(artifact::kMagic, header.magic.begin());
  const Bytes headerBytes = std::as_bytes(std::span(&header, 1));

  std::vector<Bytes> pieces{headerBytes.first(artifact::kChecksummedFrom),
                            headerBytes.subspan(artifact::kChecksummedFrom), table,
                            padding(dataOffset - sizeof(header) - table.size())};
  header.checksum = artifact::checksum(std::span(pieces).subspan(1));
  pieces.insert(pieces.end(), data.pieces().begin(), data.pieces().end());
  return writeFileAtomically(file, pieces);
}

} // namespace tenon::hal
