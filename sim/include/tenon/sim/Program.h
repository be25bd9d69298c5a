#pragma once

#include <tenon/sim/Chip.h>
#include <tenon/sim/Isa.h>

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace tenon::sim {

std::vector<std::byte> encode(const Code &code);

/// Throws an `Error` if the bytes are not what `encode` could have written.
Code decode(std::span<const std::byte> binary);

/// Code that is known to be well formed and to fit a chip. It is immutable.
class Program {
public:
  /// Throws an `InvalidInstruction` if one is malformed or asks for what `chip` lacks, and an
  /// `Error` if the chip has too few cores.
  Program(Code code, Chip chip);

  const Chip &chip() const { return chip_; }
  const Code &code() const { return code_; }
  const Instruction &operator[](size_t index) const { return code_.instructions[index]; }
  size_t size() const { return code_.instructions.size(); }

  /// The index of the `Else` or `End` that closes the block which the instruction at `index` opens.
  size_t blockEnd(size_t index) const { return blockEnds_[index]; }

  /// Names an instruction in a message, as in "instruction 7 (copy)".
  std::string describe(size_t index) const;

private:
  void matchBlocks();
  [[noreturn]] void reject(size_t index, std::string_view problem) const;

  Code code_;
  Chip chip_;
  std::vector<size_t> blockEnds_;
};

} // namespace tenon::sim
