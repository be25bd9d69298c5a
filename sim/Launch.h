#pragma once

#include "sim/Operand.h"

#include <tenon/sim/Simulator.h>

#include <array>
#include <vector>

/// A launch is simulated in three passes over the same tasks: `issue`, `schedule` and `execute`.
/// They can be separate because neither control flow nor time depends on the values in memory.
namespace tenon::sim {

/// One execution of an engine's instruction.
struct Task {
  size_t instruction;                        ///< Its index in the program.
  std::array<int64_t, kMaxOperands> offsets; ///< Of each operand in its scratchpad or binding.
  int64_t issued;                            ///< The cycle at which it joins its queue.
  int64_t start = 0;                         ///< The cycle at which it reads its sources.
  int64_t finish = 0;                        ///< The cycle at which its result is written.
};

struct CoreWork {
  std::vector<std::vector<Task>> queues; ///< By engine.
  std::vector<int64_t> scratchpadBytes;  ///< How far into each scratchpad the tasks reach.
  int64_t scalarCycles = 0;
};

struct Launch {
  const Program &program;
  std::span<const Binding> bindings;
  std::vector<std::vector<Operand>> operands; ///< By instruction.
  std::vector<CoreWork> cores;
};

/// Runs each core's scalar unit, which fills its engines' queues. Throws an `Error` unless every
/// access is in bounds and aligned.
Launch issue(const Program &program, std::span<const Binding> bindings);

/// Gives every task its start and finish. Throws an `Error` on a deadlock.
Counters schedule(Launch &launch);

/// Applies the scheduled tasks' reads and writes in the order of simulated time.
void execute(const Launch &launch);

} // namespace tenon::sim
