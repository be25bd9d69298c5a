#pragma once

#include <tenon/sim/Isa.h>

#include <vector>

namespace tenon::sim {

/// An array that an instruction reads or writes.
struct Operand {
  Type type;
  Extents extents;
  View view;
};

inline constexpr size_t kMaxOperands = 4;

/// An instruction's result followed by its sources, or nothing if it touches no memory. Validation,
/// bounds checks and execution all see memory through this one list.
std::vector<Operand> operandsOf(const Instruction &instruction);

} // namespace tenon::sim
