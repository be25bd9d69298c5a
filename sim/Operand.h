#pragma once

#include <tenon/sim/Isa.h>

#include <optional>
#include <vector>

namespace tenon::sim {

/// An array that an instruction reads or writes.
struct Operand {
  Extents extents;
  View view;

  int64_t bytes() const { return elementCount(extents) * sizeOf(view.type); }
};

inline constexpr size_t kMaxOperands = 1 + kMaxArity;
inline constexpr size_t kResult = 0;
inline constexpr size_t kSource = 1;

/// An instruction's result followed by its sources, or nothing if it touches no memory. Validation,
/// bounds checks, the checker and execution all see memory through this one list.
std::vector<Operand> operandsOf(const Instruction &instruction);

/// The copy that a copy, a pad or a gather makes; null for any other instruction.
const Copy *copyOf(const Instruction &instruction);

/// The engine whose queue takes the instruction; nothing for the scalar unit's own.
std::optional<EngineId> engineOf(const Instruction &instruction);

} // namespace tenon::sim
