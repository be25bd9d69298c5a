// The ranges through which a program takes its inputs and gives its outputs, and which of them can
// be replaced by the caller's memory.
#pragma once

#include "hal/Program.h"

namespace tenon::hal {

struct Port {
  /// The index of its input or output.
  uint32_t tensor = 0;
  Program::Range range;
  /// Whether the steps can use another buffer in its place, and leave an input there as it was.
  bool canMove = false;
  /// For an output that is an input updated in place: that input's port. They can move together.
  std::optional<size_t> updates;
};

struct Ports {
  /// An input has one for each device that reads it.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

/// The program must be verified.
Ports portsOf(const Program &program);

} // namespace tenon::hal
