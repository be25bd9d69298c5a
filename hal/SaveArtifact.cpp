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
    const auto inputs = write(program.inputs);
    const auto outputs = write(program.outputs);
    const auto steps = write(program.steps);
    const auto fallbacks = write(program.fallbacks);
    builder_.Finish(schema::CreateProgramDirect(builder_, &devices, &executables, &constants,
                                                &inputs, &outputs, &steps, &fallbacks));
    return std::as_bytes(std::span(builder_.GetBufferPointer(), builder_.GetSize()));
  }

private:
  static schema::Range write(const Program::Range &range) {
    return {range.device, range.constant ? static_cast<int32_t>(*range.constant) : -1, range.offset,
            range.size};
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

  Offset<schema::Input> write(const Program::Input &input) {
    const auto name = builder_.CreateString(input.name);
    const auto shape = builder_.CreateVector(input.type.shape);
    const auto ranges = builder_.CreateVectorOfStructs(write(input.ranges));
    const schema::Blob value =
        input.requiredValue ? data_.add(*input.requiredValue) : schema::Blob();
    return schema::CreateInput(builder_, name, input.type.element, shape, ranges,
                               input.requiredValue ? &value : nullptr);
  }

  Offset<schema::Output> write(const Program::Output &output) {
    const auto name = builder_.CreateString(output.name);
    const auto shape = builder_.CreateVector(output.type.shape);
    const schema::Range range = write(output.range);
    return schema::CreateOutput(builder_, name, output.type.element, shape, &range);
  }

  Offset<schema::Step> write(const Program::Step &step) {
    if (const auto *launch = std::get_if<Program::Launch>(&step)) {
      const auto inputs = write(launch->inputs);
      const auto outputs = write(launch->outputs);
      const auto action =
          schema::CreateLaunchDirect(builder_, launch->executable, &inputs, &outputs);
      return schema::CreateStep(builder_, schema::Action::Launch, action.Union());
    }
    const auto &transfer = std::get<Program::Transfer>(step);
    const schema::Range from = write(transfer.from);
    const schema::Range to = write(transfer.to);
    const auto action = schema::CreateTransfer(builder_, &from, &to);
    return schema::CreateStep(builder_, schema::Action::Transfer, action.Union());
  }

  Offset<schema::Fallback> write(const Program::Fallback &fallback) {
    const auto node = builder_.CreateString(fallback.node);
    const auto op = builder_.CreateString(fallback.op);
    const auto reason = builder_.CreateString(fallback.reason);
    return schema::CreateFallback(builder_, node, op, reason);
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
