// A binary is "TNPU", the version, the cores and the number of instructions, and then each
// instruction's opcode and fields: little-endian and unpadded.

#include "sim/Fail.h"

#include <tenon/sim/Program.h>

#include <bit>
#include <cstring>
#include <type_traits>

namespace tenon::sim {
namespace {

static_assert(std::endian::native == std::endian::little, "binaries are little-endian");

constexpr std::array<char, 4> kMagic = {'T', 'N', 'P', 'U'};
constexpr uint32_t kVersion = 2;

/// How many values each type has that is encoded in a byte but does not fill it.
size_t valueCount(bool) {
  return 2;
}
size_t valueCount(Type) {
  return kTypeNames.size();
}
size_t valueCount(ScalarOp) {
  return kScalarOpNames.size();
}
size_t valueCount(VectorOp) {
  return vectorOps().size();
}

class Writer {
public:
  void operator()(auto... fields) { (write(fields), ...); }
  std::vector<std::byte> take() { return std::move(bytes_); }

private:
  template <typename T>
  void write(T field) {
    if constexpr (std::is_scalar_v<T>) {
      append(std::as_bytes(std::span(&field, 1)));
    } else if constexpr (requires { field.begin(); }) {
      for (auto element : field)
        write(element);
    } else {
      field.fields(*this);
    }
  }

  void append(std::span<const std::byte> bytes) {
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  }

  std::vector<std::byte> bytes_;
};

class Reader {
public:
  explicit Reader(std::span<const std::byte> bytes) : bytes_(bytes) {}

  void operator()(auto &...fields) { (read(fields), ...); }
  bool atEnd() const { return position_ == bytes_.size(); }

  template <typename T>
  T next() {
    T value{};
    read(value);
    return value;
  }

  Instruction nextInstruction() {
    Instruction instruction = blankInstruction(nextBelow(kMnemonics.size(), "opcode"));
    std::visit(*this, instruction);
    return instruction;
  }

private:
  uint8_t nextBelow(size_t limit, std::string_view what) {
    auto code = next<uint8_t>();
    if (code >= limit)
      fail("the binary has the unknown {} {} at byte {}", what, code, position_ - 1);
    return code;
  }

  template <typename T>
  void read(T &field) {
    if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>) {
      field = static_cast<T>(nextBelow(valueCount(T{}), "code"));
    } else if constexpr (std::is_scalar_v<T>) {
      if (bytes_.size() - position_ < sizeof(T))
        fail("the binary is cut short at byte {}", bytes_.size());
      std::memcpy(&field, &bytes_[position_], sizeof(T));
      position_ += sizeof(T);
    } else if constexpr (requires { field.begin(); }) {
      for (auto &element : field)
        read(element);
    } else {
      field.fields(*this);
    }
  }

  std::span<const std::byte> bytes_;
  size_t position_ = 0;
};

} // namespace

std::vector<std::byte> encode(const Code &code) {
  Writer write;
  write(kMagic, kVersion, code.cores, static_cast<uint32_t>(code.instructions.size()));
  for (const Instruction &instruction : code.instructions) {
    write(static_cast<uint8_t>(instruction.index()));
    std::visit(write, instruction);
  }
  return write.take();
}

Code decode(std::span<const std::byte> binary) {
  Reader reader(binary);
  if (reader.next<std::array<char, 4>>() != kMagic)
    fail("the binary is not an NPU program");
  if (auto version = reader.next<uint32_t>(); version != kVersion)
    fail("the binary has version {}, and this simulator reads version {}", version, kVersion);
  Code code{.cores = reader.next<uint32_t>()};
  for (auto remaining = reader.next<uint32_t>(); remaining > 0; --remaining)
    code.instructions.push_back(reader.nextInstruction());
  if (!reader.atEnd())
    fail("the binary goes on after its last instruction");
  return code;
}

} // namespace tenon::sim
