#include <tenon/sim/Program.h>

#include "sim/Fail.h"
#include "sim/Validate.h"

namespace tenon::sim {

Program::Program(Code code, Chip chip) : code_(std::move(code)), chip_(std::move(chip)) {
  if (code_.cores == 0 || code_.cores > chip_.cores)
    fail("the program is for {} cores, and {} has {}", code_.cores, chip_.name, chip_.cores);
  for (size_t index = 0; index < size(); ++index) {
    try {
      validate((*this)[index], chip_);
    } catch (const Error &error) {
      reject(index, error.what());
    }
  }
  matchBlocks();
}

std::string Program::describe(size_t index) const {
  return fmt::format("instruction {} ({})", index, kMnemonics[(*this)[index].index()]);
}

void Program::reject(size_t index, std::string_view problem) const {
  throw InvalidInstruction(index, fmt::format("{}: {}", describe(index), problem));
}

void Program::matchBlocks() {
  constexpr size_t kMaxNesting = 64;
  blockEnds_.resize(size());
  std::vector<size_t> open;
  for (size_t index = 0; index < size(); ++index) {
    const Instruction &instruction = (*this)[index];
    bool isElse = std::holds_alternative<Else>(instruction);
    if (isElse || std::holds_alternative<End>(instruction)) {
      if (open.empty() || (isElse && !std::holds_alternative<IfEqual>((*this)[open.back()])))
        reject(index, "there is no block for it to close");
      blockEnds_[open.back()] = index;
      open.pop_back();
    }
    if (isElse || std::holds_alternative<Loop>(instruction) ||
        std::holds_alternative<IfEqual>(instruction))
      open.push_back(index);
    if (open.size() > kMaxNesting)
      reject(index, fmt::format("blocks nest more than {} deep", kMaxNesting));
  }
  if (!open.empty())
    reject(open.back(), "its block has no end");
}

} // namespace tenon::sim
