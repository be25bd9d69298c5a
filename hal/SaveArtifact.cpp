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
uint64_t blobAlignment(const Program &program) {
  uint64_t alignment = alignof(uint64_t);
  for (const Program::Device &device : program.devices)
    alignment = std::max(alignment, device.machine.memories.front().alignment);
  return std::min(alignment, artifact::kDataAlignment);
}

/// Lays out blobs without copying them, and equal ones once.
class DataSection {
public:
  explicit DataSection(uint64_t alignment) : alignment_(alignment) {}

  schema::Blob add(Bytes bytes) {
    const std::string_view key(reinterpret_cast<const char *>(bytes.data()), bytes.size());
    const auto [entry, isNew] = offsets_.try_emplace(key, artifact::alignUp(size_, alignment_));
    const uint64_t offset = entry->second;
    if (isNew) {
      pieces_.push_back(padding(offset - size_));
      pieces_.push_back(bytes);
      size_ = offset + bytes.size();
    }
    return {offset, bytes.size()};
  }

  const std::vector<Bytes> &pieces() const { return pieces_; }
  uint64_t size() const { return size_; }

private:
  uint64_t alignment_;
  uint64_t size_ = 0;
  std::vector<Bytes> pieces_;
  std::unordered_map<std::string_view, uint64_t> offsets_;
};

class TableWriter {
public:
  explicit TableWriter(DataSection &data) : data_(data) {}

  /// The bytes last as long as the writer.
  Bytes finish(const Program &program) {
    const auto devices = write(program.devices);
    const auto executables = write(program.executables);
    const auto constants = write(program.constants);
    const auto symbols = write(program.symbols);
    const auto inputs = write(program.inputs);
    const auto outputs = write(program.outputs);
    const auto steps = write(program.steps);
    const auto fallbacks = write(program.fallbacks);
    builder_.Finish(schema::CreateProgramDirect(builder_, &devices, &executables, &constants,
                                                &symbols, &inputs, &outputs, &steps, &fallbacks));
    return std::as_bytes(std::span(builder_.GetBufferPointer(), builder_.GetSize()));
  }

private:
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
    const schema::Blob value =
        input.requiredValue ? data_.add(*input.requiredValue) : schema::Blob();
    return schema::CreateInput(builder_, name, input.type.element, shape, ranges,
                               input.requiredValue ? &value : nullptr, axes);
  }

  Offset<schema::Output> write(const Program::Output &output) {
    const auto name = builder_.CreateString(output.name);
    const auto shape = builder_.CreateVector(output.type.shape);
    const auto extents = builder_.CreateVectorOfStructs(write(output.extents));
    const schema::Range range = write(output.range);
    return schema::CreateOutput(builder_, name, output.type.element, shape, &range, extents);
  }

  Offset<schema::Node> write(const Program::Node &node) {
    const auto name = builder_.CreateSharedString(node.name);
    const auto op = builder_.CreateSharedString(node.op);
    const auto source = builder_.CreateSharedString(node.source);
    return schema::CreateNode(builder_, name, op, source);
  }

  Offset<schema::Launch> write(const Program::Launch &launch) {
    const auto inputs = write(launch.inputs);
    const auto outputs = write(launch.outputs);
    const auto nodes = write(launch.nodes);
    return schema::CreateLaunchDirect(builder_, launch.executable, &inputs, &outputs, &nodes,
                                      launch.predictedCycles);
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

  Offset<schema::Fallback> write(const Program::Fallback &fallback) {
    const auto node = write(fallback.node);
    return schema::CreateFallback(builder_, node, builder_.CreateString(fallback.reason));
  }

  template <typename Part>
  auto write(const std::vector<Part> &parts) -> std::vector<decltype(write(parts.front()))> {
    std::vector<decltype(write(parts.front()))> written;
    written.reserve(parts.size());
    for (const Part &part : parts)
      written.push_back(write(part));
    return written;
  }

  DataSection &data_;
  flatbuffers::FlatBufferBuilder builder_;
};

} // namespace

Result<> saveArtifact(const Program &program, const std::filesystem::path &file) {
  TENON_TRY(withContext(verify(program), "the program is inconsistent"));
  DataSection data(blobAlignment(program));
  TableWriter writer(data);
  const Bytes table = writer.finish(program);
  const uint64_t dataOffset = artifact::dataOffset(table.size());

  artifact::Header header{.version = artifact::kVersion,
                          .fileSize = dataOffset + data.size(),
                          .tableSize = table.size()};
  std::ranges::copy(artifact::kMagic, header.magic.begin());
  const Bytes headerBytes = std::as_bytes(std::span(&header, 1));

  std::vector<Bytes> pieces{headerBytes.first(artifact::kChecksummedFrom),
                            headerBytes.subspan(artifact::kChecksummedFrom), table,
                            padding(dataOffset - sizeof(header) - table.size())};
  pieces.insert(pieces.end(), data.pieces().begin(), data.pieces().end());
  header.checksum = artifact::checksum(std::span(pieces).subspan(1));
  return writeFileAtomically(file, pieces);
}

} // namespace tenon::hal
