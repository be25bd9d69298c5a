#pragma once

#include <tenon/sim/Program.h>

#include <string>
#include <string_view>

/// Programs as text. docs/isa.md gives the syntax.
namespace tenon::sim {

/// Throws an `Error` that names `origin` and the line.
Program assemble(std::string_view text, std::string_view origin, const Chip &chip);

/// Text that assembles to the same program. Each line ends with its instruction's index.
std::string disassemble(const Program &program);

} // namespace tenon::sim
