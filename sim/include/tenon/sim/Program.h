#pragma once

#include <tenon/sim/Chip.h>
#include <tenon/sim/Isa.h>

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace tenon::sim {

/// The binary of a kernel whose instructions run on each of the first `cores` cores.
std::vector<std::byte> encode(std::span<const Instruction> instructions, uint32_t cores);

/// A binary that is known to be well formed and to fit a chip. It is immutable.
class Program {
public:
  /// Decodes `binary`. Throws an `Error` if it is malformed or asks for what `chip` lacks.
  Program(std::span<const std::byte> binary, Chip chip);

  const Chip &chip() const { return chip_; }
  uint32_t cores() const { return cores_; }
  std::span<const Instruction> instructions() const { return instructions_; }

  /// The index of the `Else` or `End` that closes the block which the instruction at `index` opens.
  size_t blockEnd(size_t index) const { return blockEnds_[index]; }

  /// Names an instruction in a message, as in "instruction 7 (dma)".
  std::string describe(size_t index) const;

private:
  void matchBlocks();

  Chip chip_;
  uint32_t cores_ = 0;
  std::vector<Instruction> instructions_;
  std::vector<size_t> blockEnds_;
};

} // namespace tenon::sim
