#include "sim/Fail.h"
#include "sim/Launch.h"

#include <tenon/sim/Timing.h>

#include <algorithm>
#include <map>
#include <queue>
#include <tuple>

namespace tenon::sim {
namespace {

/// A link that serves transfers whole, in the order in which they ask. It keeps time in bytes, so
/// transfers shorter than a cycle share one.
class Link {
public:
  explicit Link(int64_t bytesPerCycle) : bytesPerCycle_(bytesPerCycle) {}

  /// Returns the cycle at which the last of `bytes`, asked for at `cycle`, has crossed.
  int64_t reserve(int64_t cycle, int64_t bytes) {
    if (cycle > cycle_) {
      cycle_ = cycle;
      bytesInCycle_ = 0;
    }
    bytesInCycle_ += bytes;
    cycle_ += bytesInCycle_ / bytesPerCycle_;
    bytesInCycle_ %= bytesPerCycle_;
    return cycle_ + (bytesInCycle_ > 0 ? 1 : 0);
  }

private:
  int64_t bytesPerCycle_;
  int64_t cycle_ = 0;
  int64_t bytesInCycle_ = 0;
};

struct EngineState {
  size_t next = 0;      ///< The first task that has not started.
  int64_t freeAt = 0;   ///< When that task may start.
  int64_t doneAt = 0;   ///< When all before it have finished, latency included.
  bool blocked = false; ///< It is a wait, whose signal is not scheduled yet.
};

struct CoreState {
  std::vector<EngineState> engines;
  Link dramPort;
  /// For each event, the times of the signals that no wait has taken.
  std::map<std::tuple<EngineId, EngineId, uint8_t>, std::queue<int64_t>> signals;

  std::queue<int64_t> &signalsOf(const Event &event) {
    return signals[{event.from, event.to, event.id}];
  }
};

/// An engine's chance to start its next task. Ties go to the lower core, then the lower engine.
struct Turn {
  int64_t cycle;
  size_t core;
  EngineId engine;

  auto operator<=>(const Turn &) const = default;
};

/// When a task frees its engine, and when its result is there.
struct Occupancy {
  int64_t freeAt;
  int64_t finish;
};

/// Starts tasks in the order of time over all cores, which is how they contend for DRAM.
class Scheduler {
public:
  explicit Scheduler(Launch &launch)
      : launch_(launch), chip_(launch.program.chip()), dramBus_(chip_.dram.bytesPerCycle),
        cores_(launch.cores.size(), {std::vector<EngineState>(chip_.engineCount()),
                                     Link(chip_.dram.coreBytesPerCycle)}) {}

  Counters run() && {
    forEachEngine([&](size_t core, EngineId engine) { offerTurn(core, engine); });
    while (!turns_.empty()) {
      Turn turn = turns_.top();
      turns_.pop();
      take(turn);
    }
    int64_t last = 0;
    forEachEngine([&](size_t core, EngineId engine) {
      checkDrained(core, engine);
      last =
          std::max({last, launch_.cores[core].scalarCycles, cores_[core].engines[engine].doneAt});
    });
    counters_.cycles = chip_.launchCycles + last;
    return counters_;
  }

private:
  void forEachEngine(auto action) {
    for (size_t core = 0; core < cores_.size(); ++core)
      for (size_t engine = 0; engine < chip_.engineCount(); ++engine)
        action(core, static_cast<EngineId>(engine));
  }

  Task *nextTask(size_t core, EngineId engine) {
    std::vector<Task> &queue = launch_.cores[core].queues[engine];
    size_t next = cores_[core].engines[engine].next;
    return next < queue.size() ? &queue[next] : nullptr;
  }

  const Instruction &instructionOf(const Task &task) const {
    return launch_.program.instructions()[task.instruction];
  }

  void offerTurn(size_t core, EngineId engine) {
    const Task *task = nextTask(core, engine);
    if (!task)
      return;
    EngineState &state = cores_[core].engines[engine];
    const auto *wait = std::get_if<Wait>(&instructionOf(*task));
    state.blocked = wait && cores_[core].signalsOf(wait->event).empty();
    if (!state.blocked)
      turns_.push({std::max(state.freeAt, task->issued), core, engine});
  }

  void take(const Turn &turn) {
    Task &task = *nextTask(turn.core, turn.engine);
    Occupancy occupancy = start(task, turn);
    EngineState &state = cores_[turn.core].engines[turn.engine];
    ++state.next;
    state.freeAt = occupancy.freeAt;
    state.doneAt = std::max(state.doneAt, occupancy.finish);
    task.start = turn.cycle;
    task.finish = state.doneAt;
    offerTurn(turn.core, turn.engine);
  }

  Occupancy start(const Task &task, const Turn &turn) {
    const Instruction &instruction = instructionOf(task);
    if (const auto *dma = std::get_if<Dma>(&instruction))
      return transfer(*dma, turn);

    int64_t end = turn.cycle;
    if (const auto *signal = std::get_if<Signal>(&instruction))
      raise(signal->event, turn);
    else if (const auto *wait = std::get_if<Wait>(&instruction))
      end = std::max(end, takeSignal(wait->event, turn.core));
    else if (const auto *matmul = std::get_if<Matmul>(&instruction))
      end += multiply(*matmul);
    else
      end += cyclesOnVectorEngine(task);
    return {end, end};
  }

  Occupancy transfer(const Dma &dma, const Turn &turn) {
    const DmaEngine &engine = chip_.dma(dma.engine);
    int64_t begin = turn.cycle + engine.setupCycles;
    int64_t payload = elementCount(dma.extents) * sizeOf(dma.type);
    int64_t end = begin + ceilDiv(payload, engine.bytesPerCycle);

    const View &outer = dma.source.address.memory == kDram ? dma.source : dma.destination;
    if (outer.address.memory != kDram)
      return {end, end};
    int64_t bytes = burstBytes(chip_.dram, dma.type, dma.extents, outer.strides);
    counters_.dramBytes += bytes;
    end = std::max(
        {end, cores_[turn.core].dramPort.reserve(begin, bytes), dramBus_.reserve(begin, bytes)});
    return {end, end + chip_.dram.latencyCycles};
  }

  int64_t multiply(const Matmul &matmul) {
    counters_.macs += int64_t{matmul.m} * matmul.n * matmul.k;
    return matmulCycles(chip_.matrix, matmul.type, matmul.m, matmul.n, matmul.k);
  }

  int64_t cyclesOnVectorEngine(const Task &task) const {
    int64_t bytes = 0;
    for (const Operand &operand : launch_.operands[task.instruction])
      bytes = std::max(bytes, elementCount(operand.extents) * sizeOf(operand.type));
    const auto *map = std::get_if<Map>(&instructionOf(task));
    return vectorCycles(chip_.vector, bytes, map && infoOf(map->op).slow);
  }

  void raise(const Event &event, const Turn &turn) {
    CoreState &core = cores_[turn.core];
    core.signalsOf(event).push(std::max(turn.cycle, core.engines[event.from].doneAt));
    if (core.engines[event.to].blocked)
      offerTurn(turn.core, event.to);
  }

  int64_t takeSignal(const Event &event, size_t core) {
    std::queue<int64_t> &signals = cores_[core].signalsOf(event);
    int64_t cycle = signals.front();
    signals.pop();
    return cycle;
  }

  void checkDrained(size_t core, EngineId engine) {
    const Task *task = nextTask(core, engine);
    if (!task)
      return;
    const Event &event = std::get<Wait>(instructionOf(*task)).event;
    fail("core {}, {}: deadlock: engine '{}' waits for event {} from '{}', which never comes", core,
         launch_.program.describe(task->instruction), chip_.engineName(engine), event.id,
         chip_.engineName(event.from));
  }

  Launch &launch_;
  const Chip &chip_;
  Link dramBus_;
  std::vector<CoreState> cores_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns_;
  Counters counters_;
};

} // namespace

Counters schedule(Launch &launch) {
  return Scheduler(launch).run();
}

} // namespace tenon::sim
