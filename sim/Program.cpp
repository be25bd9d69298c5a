#include <tenon/sim/Program.h>

#include "sim/Fail.h"
#include "sim/Validate.h"

#include <bit>
#include <cstring>
#include <type_traits>

namespace tenon::sim {
namespace {

static_assert(std::endian::native == std::endian::little, "binaries are little-endian");

constexpr std::array<char, 4> kMagic = {'T', 'N', 'P', 'U'};
constexpr uint32_t kVersion = 1;
constexpr size_t kMaxNesting = 64;

/// The last valid value of each type that is encoded in a byte but does not fill it.
constexpr bool lastOf(bool) {
  return true;
}
constexpr Type lastOf(Type) {
  return Type::Bool;
}
constexpr ScalarOp lastOf(ScalarOp) {
  return ScalarOp::Max;
}
constexpr VectorOp lastOf(VectorOp) {
  return VectorOp::Cast;
}

class Writer {
public:
  void operator()(auto... fields) { (write(fields), ...); }
  std::vector<std::byte> take() { return std::move(bytes_); }

private:
  template <typename T>
  void write(T field) {
    if constexpr (std::is_scalar_v<T>) {
      auto bytes = std::bit_cast<std::array<std::byte, sizeof(T)>>(field);
      bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
    } else if constexpr (requires { field.begin(); }) {
      for (auto element : field)
        write(element);
    } else {
      field.fields(*this);
    }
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

  /// Reads the fields of the instruction that has `opcode`.
  template <size_t Candidate = 0>
  Instruction instruction(uint8_t opcode) {
    if constexpr (Candidate == std::variant_size_v<Instruction>)
      fail("the binary has the unknown opcode {} at byte {}", opcode, position_ - 1);
    else if (opcode == Candidate)
      return next<std::variant_alternative_t<Candidate, Instruction>>();
    else
      return instruction<Candidate + 1>(opcode);
  }

private:
  template <typename T>
  void read(T &field) {
    if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>) {
      auto code = next<uint8_t>();
      if (code > static_cast<uint8_t>(lastOf(T{})))
        fail("the binary has the invalid code {} at byte {}", code, position_ - 1);
      field = static_cast<T>(code);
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

std::vector<std::byte> encode(std::span<const Instruction> instructions, uint32_t cores) {
  Writer write;
  write(kMagic, kVersion, cores, static_cast<uint32_t>(instructions.size()));
  for (const Instruction &instruction : instructions) {
    write(static_cast<uint8_t>(instruction.index()));
    std::visit(write, instruction);
  }
  return write.take();
}

Program::Program(std::span<const std::byte> binary, Chip chip) : chip_(std::move(chip)) {
  Reader reader(binary);
  if (reader.next<std::array<char, 4>>() != kMagic)
    fail("the binary is not an NPU program");
  if (auto version = reader.next<uint32_t>(); version != kVersion)
    fail("the binary has version {}, and this simulator reads version {}", version, kVersion);
  cores_ = reader.next<uint32_t>();
  if (cores_ == 0 || cores_ > chip_.cores)
    fail("the binary is for {} cores, and {} has {}", cores_, chip_.name, chip_.cores);

  for (auto remaining = reader.next<uint32_t>(); remaining > 0; --remaining) {
    instructions_.push_back(reader.instruction(reader.next<uint8_t>()));
    try {
      validate(instructions_.back(), chip_);
    } catch (const Error &error) {
      fail("{}: {}", describe(instructions_.size() - 1), error.what());
    }
  }
  if (!reader.atEnd())
    fail("the binary goes on after its last instruction");
  matchBlocks();
}

std::string Program::describe(size_t index) const {
  return fmt::format("instruction {} ({})", index, mnemonicOf(instructions_[index]));
}

void Program::matchBlocks() {
  blockEnds_.resize(instructions_.size());
  std::vector<size_t> open;
  for (size_t index = 0; index < instructions_.size(); ++index) {
    const Instruction &instruction = instructions_[index];
    bool isElse = std::holds_alternative<Else>(instruction);
    if (isElse || std::holds_alternative<End>(instruction)) {
      if (open.empty() || (isElse && !std::holds_alternative<IfEqual>(instructions_[open.back()])))
        fail("{} has no block to close", describe(index));
      blockEnds_[open.back()] = index;
      open.pop_back();
    }
    if (isElse || std::holds_alternative<Loop>(instruction) ||
        std::holds_alternative<IfEqual>(instruction))
      open.push_back(index);
    if (open.size() > kMaxNesting)
      fail("{} is nested more than {} deep", describe(index), kMaxNesting);
  }
  if (!open.empty())
    fail("{} has no end", describe(open.back()));
}

} // namespace tenon::sim
