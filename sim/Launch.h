#pragma once

#include "sim/Footprint.h"
#include "sim/Operand.h"

#include <tenon/sim/Simulator.h>

#include <functional>
#include <vector>

/// A launch is simulated in passes over the same tasks: `issue`, `schedule`, `check` and `execute`.
/// They can be separate because neither control flow nor time depends on the values in memory.
namespace tenon::sim {

/// What the passes need to know of an instruction, worked out once.
struct Decoded {
  const Instruction *instruction;
  std::optional<EngineId> engine;
  std::vector<Operand> operands;
  std::vector<Footprint> footprints; ///< Of each operand, if it began at byte 0.
  size_t event = 0;                  ///< Of a signal or a wait: one of the launch's `eventCount`.

  template <typename Kind>
  const Kind *as() const {
    return std::get_if<Kind>(instruction);
  }
};

/// One execution of an engine's instruction.
struct Task {
  uint32_t instruction;
  uint32_t firstOffset; ///< Its operands' place in `CoreWork::offsets`.
  uint32_t issued;      ///< The cycle at which it joins its queue.
  /// Of a pad, its place in `CoreWork::boxes`. Of a wait, how many signals of its event are taken
  /// before it; an event has one sender and one receiver, so timing cannot change that.
  uint32_t number;
};

/// The elements of a pad that are copied. There are none if an extent is 0.
struct Box {
  Extents first;
  Extents extents;
};

struct CoreWork {
  std::vector<std::vector<Task>> queues; ///< By engine.
  /// Bytes from the start of a scratchpad or a binding. A pad's source starts at its box.
  std::vector<int64_t> offsets;
  std::vector<Box> boxes;
  std::vector<int64_t> scratchpadBytes; ///< How far into each scratchpad the tasks reach.
  int64_t scalarCycles = 0;
  /// The engines in the order in which they start their tasks, which `schedule` finds. A wait
  /// comes after its signal.
  std::vector<EngineId> order;

  void forEachTaskInOrder(auto visit) const {
    std::array<size_t, kMaxEngines> next{};
    for (EngineId engine : order)
      visit(queues[engine][next[engine]++]);
  }
};

struct Launch {
  const Program &program;
  std::span<const Binding> bindings;
  std::vector<Decoded> decoded; ///< By instruction.
  size_t eventCount = 0;
  std::vector<CoreWork> cores;

  /// The bytes that a task's operand may touch in its scratchpad or binding.
  Footprint footprintOf(const CoreWork &core, const Task &task, size_t operand) const;

  /// "binding 2", or a scratchpad's name.
  std::string describe(const Address &address) const;
};

/// Runs each core's scalar unit, which fills its engines' queues. Throws an `Error` unless every
/// access is in bounds and aligned.
Launch issue(const Program &program, std::span<const Binding> bindings);

/// Times the tasks, and gives each core its order. Throws an `Error` on a deadlock.
Report schedule(Launch &launch, bool traces);

/// Throws an `Error` on a race or a read of unwritten memory.
void check(const Launch &launch, uint32_t threads);

/// Computes the tasks' values.
void execute(const Launch &launch, const Options &options);

/// Shares the cores among up to `threads` threads, each of which calls `makeWorker` once and the
/// result for each of its cores. Rethrows the exception of the lowest core that had one.
using CoreWorker = std::function<void(size_t core)>;
void forEachCore(const Launch &launch, uint32_t threads,
                 const std::function<CoreWorker()> &makeWorker);

} // namespace tenon::sim
