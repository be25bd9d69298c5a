#include "sim/Demand.h"
#include "sim/Fail.h"
#include "sim/Launch.h"
#include "sim/Usage.h"

#include <algorithm>
#include <queue>
#include <utility>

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

/// A result that is still on its way after its instruction has freed the engine.
struct Landing {
  MemoryId memory;
  uint16_t binding;
  Run hull;
  int64_t cycle;
};

struct EngineState {
  size_t next = 0;      ///< The first task that has not started.
  int64_t freeAt = 0;   ///< When that task may start.
  int64_t doneAt = 0;   ///< When all before it have finished, latency included.
  bool blocked = false; ///< It is a wait, whose signal is not scheduled yet.
  std::vector<Landing> landings;
};

struct CoreState {
  std::vector<EngineState> engines;
  std::vector<std::vector<int64_t>> signals; ///< For each event, the cycle of each of its signals.
  Link dramPort;
};

/// An engine's transfer, which is ready to ask for DRAM. Ties go to the lower core, then engine.
struct Turn {
  int64_t cycle;
  uint32_t core;
  EngineId engine;

  auto operator<=>(const Turn &) const = default;
};

/// Engines meet only at events and at DRAM. So each runs ahead until it needs a signal that has no
/// time yet, or DRAM, whose turns are taken in the order of time over all cores.
class Scheduler {
public:
  Scheduler(Launch &launch, bool traces)
      : launch_(launch), chip_(launch.program.chip()), traces_(traces),
        dramBus_(chip_.dram.bytesPerCycle),
        cores_(launch.cores.size(), {std::vector<EngineState>(chip_.engineCount()),
                                     std::vector<std::vector<int64_t>>(launch.eventCount),
                                     Link(chip_.dram.coreBytesPerCycle)}),
        usage_(launch.cores.size(), {std::vector<EngineUsage>(chip_.engineCount())}) {
    for (const Decoded &decoded : launch.decoded)
      demands_.push_back(demandOf(chip_, decoded));
  }

  Report run() && {
    forEachEngine([&](uint32_t core, EngineId engine) { runAhead(core, engine); });
    while (!turns_.empty()) {
      Turn turn = turns_.top();
      turns_.pop();
      transfer(turn);
      runAhead(turn.core, turn.engine);
    }
    int64_t last = 0;
    forEachEngine([&](uint32_t core, EngineId engine) {
      checkDrained(core, engine);
      const EngineState &state = cores_[core].engines[engine];
      last = std::max({last, launch_.cores[core].scalarCycles, state.freeAt, state.doneAt});
    });
    report_.cycles = chip_.launchCycles + last;
    summarize(launch_, usage_, report_);
    return std::move(report_);
  }

private:
  void forEachEngine(auto action) {
    for (uint32_t core = 0; core < cores_.size(); ++core)
      for (size_t engine = 0; engine < chip_.engineCount(); ++engine)
        action(core, static_cast<EngineId>(engine));
  }

  const Task *nextTask(uint32_t core, EngineId engine) const {
    const std::vector<Task> &queue = launch_.cores[core].queues[engine];
    size_t next = cores_[core].engines[engine].next;
    return next < queue.size() ? &queue[next] : nullptr;
  }

  Demand demandFor(uint32_t core, const Task &task) const {
    if (const auto *pad = launch_.decoded[task.instruction].as<Pad>())
      return demandOf(chip_, *pad, launch_.cores[core].boxes[task.number]);
    return demands_[task.instruction];
  }

  /// Runs the engine, and those that its signals wake, as far as they can go.
  void runAhead(uint32_t core, EngineId first) {
    awake_.push_back(first);
    while (!awake_.empty()) {
      EngineId engine = awake_.back();
      awake_.pop_back();
      const Task *task = nextTask(core, engine);
      while (task && start(core, engine, *task))
        task = nextTask(core, engine);
    }
  }

  /// Returns whether the engine can go on to its next task.
  bool start(uint32_t core, EngineId engine, const Task &task) {
    const Decoded &decoded = launch_.decoded[task.instruction];
    EngineState &state = cores_[core].engines[engine];
    EngineUsage &usage = usage_[core].engines[engine];
    if (const auto *wait = decoded.as<Wait>()) {
      const std::vector<int64_t> &signals = cores_[core].signals[decoded.event];
      state.blocked = task.number >= signals.size();
      if (state.blocked)
        return false;
      stall(state, signals[task.number], usage.awaitingEngine[wait->event.from]);
    }
    stall(state, task.issued, usage.awaitingScalar);
    if (const auto *signal = decoded.as<Signal>())
      raise(cores_[core], signal->event, decoded.event);
    if (decoded.operands.empty()) {
      advance(core, engine);
      return true;
    }

    stall(state, sourcesReadyAt(core, state, task), usage.awaitingLatency);
    Demand demand = demandFor(core, task);
    if (demand.dramBytes != 0) {
      turns_.push({state.freeAt + chip_.dma(engine).setupCycles, core, engine});
      return false;
    }
    finish(core, engine, demand, state.freeAt + demand.timing.busy);
    return true;
  }

  static void stall(EngineState &state, int64_t until, int64_t &account) {
    account += std::max<int64_t>(until - state.freeAt, 0);
    state.freeAt = std::max(state.freeAt, until);
  }

  void raise(CoreState &core, const Event &event, size_t number) {
    const EngineState &sender = core.engines[event.from];
    core.signals[number].push_back(std::max(sender.freeAt, sender.doneAt));
    if (std::exchange(core.engines[event.to].blocked, false))
      awake_.push_back(event.to);
  }

  /// An engine that reads what it wrote itself waits for that to land.
  int64_t sourcesReadyAt(uint32_t core, EngineState &state, const Task &task) const {
    std::erase_if(state.landings,
                  [&](const Landing &landing) { return landing.cycle <= state.freeAt; });
    const std::vector<Operand> &operands = launch_.decoded[task.instruction].operands;
    int64_t ready = 0;
    for (const Landing &landing : state.landings) {
      for (size_t source = kSource; source < operands.size(); ++source) {
        const Address &address = operands[source].view.address;
        if (address.memory == landing.memory && address.binding == landing.binding &&
            launch_.footprintOf(launch_.cores[core], task, source).hull().overlaps(landing.hull))
          ready = landing.cycle;
      }
    }
    return ready;
  }

  void transfer(const Turn &turn) {
    CoreState &core = cores_[turn.core];
    Demand demand = demandFor(turn.core, *nextTask(turn.core, turn.engine));
    int64_t alone = core.engines[turn.engine].freeAt + demand.timing.busy;
    int64_t end = std::max({alone, core.dramPort.reserve(turn.cycle, demand.dramBytes),
                            dramBus_.reserve(turn.cycle, demand.dramBytes)});
    usage_[turn.core].dramBytes += demand.dramBytes;
    usage_[turn.core].engines[turn.engine].awaitingDram += end - alone;
    finish(turn.core, turn.engine, demand, end);
  }

  /// Accounts for the engine's next task, which holds it until `end`.
  void finish(uint32_t core, EngineId engine, const Demand &demand, int64_t end) {
    const Task &task = *nextTask(core, engine);
    EngineState &state = cores_[core].engines[engine];
    if (traces_)
      report_.trace.push_back({core, engine, task.instruction, chip_.launchCycles + state.freeAt,
                               chip_.launchCycles + end});
    state.freeAt = end;
    state.doneAt = std::max(state.doneAt, end + demand.timing.latency);
    if (demand.timing.latency != 0) {
      const Address &result = launch_.decoded[task.instruction].operands[kResult].view.address;
      state.landings.push_back({result.memory, result.binding,
                                launch_.footprintOf(launch_.cores[core], task, kResult).hull(),
                                state.doneAt});
    }
    usage_[core].engines[engine].busy += demand.timing.busy;
    report_.macs += demand.macs;
    report_.energy += demand.energy;
    advance(core, engine);
  }

  void advance(uint32_t core, EngineId engine) {
    ++cores_[core].engines[engine].next;
    launch_.cores[core].order.push_back(engine);
  }

  void checkDrained(uint32_t core, EngineId engine) const {
    const Task *task = nextTask(core, engine);
    if (!task)
      return;
    const Event &event = launch_.decoded[task->instruction].as<Wait>()->event;
    fail("core {}, {}: deadlock: engine '{}' waits for event {} from '{}', which {}", core,
         launch_.program.describe(task->instruction), chip_.engineName(engine), event.id,
         chip_.engineName(event.from), describeState(core, event.from));
  }

  std::string describeState(uint32_t core, EngineId engine) const {
    if (const Task *task = nextTask(core, engine))
      return "is held at " + launch_.program.describe(task->instruction);
    return "has finished";
  }

  Launch &launch_;
  const Chip &chip_;
  bool traces_;
  Link dramBus_;
  std::vector<Demand> demands_; ///< By instruction.
  std::vector<CoreState> cores_;
  std::vector<CoreUsage> usage_;
  std::vector<EngineId> awake_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns_;
  Report report_;
};

} // namespace

Report schedule(Launch &launch, bool traces) {
  return Scheduler(launch, traces).run();
}

} // namespace tenon::sim
