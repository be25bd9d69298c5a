#include "sim/Compute.h"
#include "sim/Launch.h"

#include <algorithm>
#include <tuple>

namespace tenon::sim {
namespace {

/// What scratchpads hold at a launch: a NaN in every float type, so that a stray read shows.
constexpr std::byte kUnwritten{0xFF};

/// Half of a task: reading and computing at its start, or writing at its finish. The gap between
/// them is what makes a missing wait give wrong values.
struct Effect {
  enum Kind : uint8_t { Write, Read };

  int64_t cycle;
  Kind kind;
  EngineId engine;
  const Task *task;
};

/// Runs cores one after another, which is sound because they do not communicate.
class Executor {
public:
  explicit Executor(const Launch &launch)
      : launch_(launch), scratchpads_(launch.program.chip().scratchpads.size()),
        workspaces_(launch.program.chip().engineCount()) {}

  void run(const CoreWork &core) {
    for (size_t memory = 0; memory < scratchpads_.size(); ++memory)
      scratchpads_[memory].assign(static_cast<size_t>(core.scratchpadBytes[memory]), kUnwritten);
    for (const Effect &effect : effectsOf(core)) {
      Workspace &workspace = workspaces_[effect.engine];
      if (effect.kind == Effect::Read)
        read(*effect.task, workspace);
      else
        scatter(workspace.result, arrayOf(*effect.task, 0));
    }
  }

private:
  std::vector<Effect> effectsOf(const CoreWork &core) const {
    std::vector<Effect> effects;
    for (size_t engine = 0; engine < core.queues.size(); ++engine) {
      size_t first = effects.size();
      for (const Task &task : core.queues[engine]) {
        if (launch_.operands[task.instruction].empty())
          continue;
        // An engine sees its own writes, even those whose latency overlaps its next task.
        if (effects.size() > first)
          effects.back().cycle = std::min(effects.back().cycle, task.start);
        effects.push_back({task.start, Effect::Read, static_cast<EngineId>(engine), &task});
        effects.push_back({task.finish, Effect::Write, static_cast<EngineId>(engine), &task});
      }
    }
    std::ranges::sort(effects, {}, [](const Effect &effect) {
      return std::tuple(effect.cycle, effect.kind, effect.engine);
    });
    return effects;
  }

  void read(const Task &task, Workspace &workspace) {
    std::array<Array, kMaxOperands> arrays{};
    size_t count = launch_.operands[task.instruction].size();
    for (size_t index = 0; index < count; ++index)
      arrays[index] = arrayOf(task, index);
    std::span<const Array> operands(arrays.data(), count);
    std::visit(
        [&](const auto &instruction) {
          if constexpr (std::is_same_v<decltype(instruction), const Dma &>)
            gather(operands[1], workspace.result);
          else if constexpr (requires { compute(instruction, operands, workspace); })
            compute(instruction, operands, workspace);
        },
        launch_.program.instructions()[task.instruction]);
  }

  Array arrayOf(const Task &task, size_t index) {
    const Operand &operand = launch_.operands[task.instruction][index];
    const Address &address = operand.view.address;
    std::byte *memory = address.memory == kDram ? launch_.bindings[address.binding].bytes.data()
                                                : scratchpads_[address.memory].data();
    return {operand.type, operand.extents, operand.view.strides, memory + task.offsets[index]};
  }

  const Launch &launch_;
  std::vector<std::vector<std::byte>> scratchpads_;
  std::vector<Workspace> workspaces_;
};

} // namespace

void execute(const Launch &launch) {
  Executor executor(launch);
  for (const CoreWork &core : launch.cores)
    executor.run(core);
}

} // namespace tenon::sim
