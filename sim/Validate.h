#pragma once

#include <tenon/sim/Chip.h>
#include <tenon/sim/Isa.h>

namespace tenon::sim {

/// Throws an `Error` unless `chip` can run `instruction`. What depends on registers or bindings
/// (bounds, alignment) is checked when it is issued.
void validate(const Instruction &instruction, const Chip &chip);

} // namespace tenon::sim
