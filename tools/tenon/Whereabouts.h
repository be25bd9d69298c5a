// Where each node of a model went in a program, and why not elsewhere.
#pragma once

#include "hal/Program.h"

namespace tenon::cli {

/// It points into its program.
struct Whereabouts {
  hal::Program::Node node;
  /// Those that compute it, wholly or in part, and perhaps other nodes too.
  std::vector<const hal::Program::Launch *> launches;
  std::vector<const hal::Program::Refusal *> refusals;

  /// The names of the targets of its launches.
  std::vector<std::string> targets(const hal::Program &program) const;
  /// The sum of their predicted times.
  double nanoseconds() const;
};

/// In the model's order. A launch that names no node stands for one, without a name.
std::vector<Whereabouts> whereaboutsOf(const hal::Program &program);

} // namespace tenon::cli
