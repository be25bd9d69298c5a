// What the compiler writes and the device reads. An executable is an array of instructions.
#pragma once

#include <tenon/sdk/Compiler.h>

#include <array>
#include <cstring>

namespace chip {

namespace sdk = tenon::sdk;
using std::int64_t;

/// Bytes into one of a launch's buffers. A negative number is none of those.
struct Address {
  int64_t buffer = -1;
  int64_t offset = 0;
};

struct Instruction {
  int64_t opcode = 0;
  std::array<Address, 8> addresses{};
  /// Each opcode has a struct of integers, which lies here.
  std::array<int64_t, 16> words{};

  template <typename Fields>
  static Instruction make(int64_t opcode, const Fields &fields) {
    static_assert(sizeof(fields) <= sizeof(words));
    Instruction instruction{opcode};
    std::memcpy(instruction.words.data(), &fields, sizeof(fields));
    return instruction;
  }

  template <typename Fields>
  Fields fields() const {
    Fields fields{};
    std::memcpy(&fields, words.data(), sizeof(fields));
    return fields;
  }

  /// The buffers of a claimed op's launch are its operands, and then its result.
  Instruction onBuffersOf(sdk::Op op) const {
    Instruction placed = *this;
    for (size_t index = 0; index <= op.operands().size(); ++index)
      placed.addresses.at(index).buffer = static_cast<int64_t>(index);
    return placed;
  }
};

/// Where an instruction's addresses lead while it runs.
using Pointers = std::array<void *, 8>;

} // namespace chip
