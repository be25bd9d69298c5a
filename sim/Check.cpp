// The checker. It judges by happens-before, never by time, so a missing wait is a fault even if
// this chip's timing hides it.

#include "sim/Fail.h"
#include "sim/Launch.h"

#include <algorithm>
#include <numeric>

namespace tenon::sim {
namespace {

/// Where the bindings lie in one space of addresses, in which those that overlap on the host do
/// too. A binding that overlaps no output has no place: nothing can race with its reads.
class DramLayout {
public:
  explicit DramLayout(std::span<const Binding> bindings)
      : bindings_(bindings), bases_(bindings.size()) {
    auto runOf = [&](size_t binding) {
      auto begin = reinterpret_cast<int64_t>(bindings[binding].bytes.data());
      return Run{begin, begin + std::ssize(bindings[binding].bytes)};
    };
    std::vector<size_t> order(bindings.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t binding) { return runOf(binding).begin; });
    for (auto first = order.begin(), last = first; first != order.end(); first = last) {
      Run group = runOf(*first);
      for (++last; last != order.end() && runOf(*last).begin < group.end; ++last)
        group.end = std::max(group.end, runOf(*last).end);
      if (std::none_of(first, last, [&](size_t binding) { return bindings[binding].isOutput; }))
        continue;
      for (size_t binding : std::span(first, last))
        bases_[binding] = size_ + runOf(binding).begin - group.begin;
      size_ += group.end - group.begin;
    }
  }

  std::optional<int64_t> baseOf(uint16_t binding) const { return bases_[binding]; }
  int64_t size() const { return size_; }

  /// What holds values when the launch starts.
  ByteSet inputBytes() const {
    ByteSet bytes(size_);
    for (size_t index = 0; index < bindings_.size(); ++index)
      if (const Binding &binding = bindings_[index]; bases_[index] && !binding.isOutput)
        bytes.insert(Footprint({0, std::ssize(binding.bytes)}).movedBy(*bases_[index]));
    return bytes;
  }

private:
  std::span<const Binding> bindings_;
  std::vector<std::optional<int64_t>> bases_;
  int64_t size_ = 0;
};

/// One operand of one task. In DRAM, its footprint is in the `DramLayout`.
struct Access {
  const Task *task;
  size_t operand;
  Footprint footprint;

  bool writes() const { return operand == kResult; }
  bool conflictsWith(const Access &other) const {
    return (writes() || other.writes()) && footprint.overlaps(other.footprint);
  }
};

const Address &addressOf(const Launch &launch, const Access &access) {
  return launch.decoded[access.task->instruction].operands[access.operand].view.address;
}

/// As in "instruction 7 (copy) on 'in' writes l1".
std::string describe(const Launch &launch, const Access &access, bool writes) {
  uint32_t instruction = access.task->instruction;
  return fmt::format("{} on '{}' {} {}", launch.program.describe(instruction),
                     launch.program.chip().engineName(*launch.decoded[instruction].engine),
                     writes ? "writes" : "reads", launch.describe(addressOf(launch, access)));
}

std::string describe(const Launch &launch, const Access &access) {
  return describe(launch, access, access.writes());
}

/// Checks one core, with a vector clock for each of its engines.
class CoreChecker {
public:
  CoreChecker(const Launch &launch, const DramLayout &dram, size_t core)
      : launch_(launch), dram_(dram), core_(core), work_(launch.cores[core]),
        signals_(launch.eventCount), logs_(work_.scratchpadBytes.size() + 1) {
    for (int64_t bytes : work_.scratchpadBytes)
      written_.emplace_back(bytes);
  }

  /// Returns its accesses to the DRAM that some core may write.
  std::vector<Access> run() && {
    work_.forEachTaskInOrder([this](const Task &task) { visit(task); });
    return std::move(dramAccesses_);
  }

private:
  /// For each engine, how many of its tasks are known to have finished.
  using Clock = std::array<uint32_t, kMaxEngines>;

  /// An earlier access, by the task that made its engine's own clock read `tick`.
  struct Entry {
    Run hull;
    uint32_t tick;
    uint32_t operand;
  };

  /// One engine's accesses to one memory, in their order.
  struct Log {
    std::vector<Entry> reads;
    std::vector<Entry> writes;
  };

  void visit(const Task &task) {
    const Decoded &decoded = launch_.decoded[task.instruction];
    Clock &clock = clocks_[*decoded.engine];
    ++clock[*decoded.engine];
    if (decoded.as<Signal>())
      signals_[decoded.event].push_back(clock);
    if (decoded.as<Wait>())
      std::ranges::transform(clock, signals_[decoded.event][task.number], clock.begin(),
                             std::ranges::max);
    // The result comes last, since an instruction reads before it writes.
    for (size_t operand = decoded.operands.size(); operand-- > 0;)
      if (std::optional<Access> access = accessOf(task, operand))
        visit(*access, decoded);
  }

  std::optional<Access> accessOf(const Task &task, size_t operand) const {
    const Address &address = launch_.decoded[task.instruction].operands[operand].view.address;
    std::optional<int64_t> base = address.memory == kDram ? dram_.baseOf(address.binding) : 0;
    if (!base)
      return std::nullopt;
    return Access{&task, operand, launch_.footprintOf(work_, task, operand).movedBy(*base)};
  }

  void visit(const Access &access, const Decoded &decoded) {
    MemoryId memory = addressOf(launch_, access).memory;
    EngineId engine = *decoded.engine;
    std::array<Log, kMaxEngines> &logs = memory == kDram ? logs_.back() : logs_[memory];
    for (size_t other = 0; other < work_.queues.size(); ++other) {
      checkOrdered(access, engine, logs[other].writes, other);
      if (access.writes())
        checkOrdered(access, engine, logs[other].reads, other);
    }
    (access.writes() ? logs[engine].writes : logs[engine].reads)
        .push_back({access.footprint.hull(), clocks_[engine][engine],
                    static_cast<uint32_t>(access.operand)});

    const auto *matmul = decoded.as<Matmul>();
    if ((!access.writes() || (matmul && matmul->accumulate)) && !isWritten(access))
      fail("core {}: unwritten read: {}, some bytes of which nothing has written", core_,
           describe(launch_, access, /*writes=*/false));
    if (memory == kDram)
      dramAccesses_.push_back(access);
    else if (access.writes())
      written_[memory].insert(access.footprint);
  }

  /// Only the end of the other engine's log can be unordered.
  void checkOrdered(const Access &access, EngineId engine, const std::vector<Entry> &log,
                    size_t other) const {
    uint32_t known = clocks_[engine][other];
    for (auto entry = log.rbegin(); entry != log.rend() && entry->tick > known; ++entry) {
      if (!entry->hull.overlaps(access.footprint.hull()))
        continue;
      Access earlier = *accessOf(work_.queues[other][entry->tick - 1], entry->operand);
      if (earlier.conflictsWith(access))
        fail("core {}: race: {} where {}, and no wait orders them", core_,
             describe(launch_, access), describe(launch_, earlier));
    }
  }

  bool isWritten(const Access &access) {
    const Address &address = addressOf(launch_, access);
    if (address.memory == kDram)
      return !launch_.bindings[address.binding].isOutput ||
             writtenDram().containsAll(access.footprint);
    // Windows overlap, so their hull is often written and quicker to test.
    const ByteSet &written = written_[address.memory];
    return written.containsAll(Footprint(access.footprint.hull())) ||
           written.containsAll(access.footprint);
  }

  /// Kept only on demand, since it is large and few kernels read their outputs.
  const ByteSet &writtenDram() {
    if (!writtenDram_)
      writtenDram_ = dram_.inputBytes();
    for (; dramAccessesSeen_ < dramAccesses_.size(); ++dramAccessesSeen_)
      if (const Access &access = dramAccesses_[dramAccessesSeen_]; access.writes())
        writtenDram_->insert(access.footprint);
    return *writtenDram_;
  }

  const Launch &launch_;
  const DramLayout &dram_;
  size_t core_;
  const CoreWork &work_;
  std::array<Clock, kMaxEngines> clocks_{};
  std::vector<std::vector<Clock>> signals_;        ///< For each event, its sender's at each signal.
  std::vector<std::array<Log, kMaxEngines>> logs_; ///< By scratchpad, and then for DRAM.
  std::vector<ByteSet> written_;                   ///< By scratchpad.
  std::vector<Access> dramAccesses_;
  std::optional<ByteSet> writtenDram_;
  size_t dramAccessesSeen_ = 0;
};

using AccessesByCore = std::vector<std::vector<Access>>;

/// Finds the earlier core's access that `access` conflicts with, and names both.
void reportRace(const Launch &launch, const AccessesByCore &accesses, size_t core,
                const Access &access) {
  for (size_t other = 0; other < core; ++other)
    for (const Access &earlier : accesses[other])
      if (earlier.conflictsWith(access))
        fail("race between cores: on core {}, {} where on core {}, {}", core,
             describe(launch, access), other, describe(launch, earlier));
}

/// Nothing orders two cores, so no byte that one writes may be accessed by another.
void checkBetweenCores(const Launch &launch, const DramLayout &dram,
                       const AccessesByCore &accesses) {
  ByteSet written(dram.size());
  ByteSet read(dram.size());
  for (size_t core = 0; core < accesses.size(); ++core) {
    for (const Access &access : accesses[core])
      if (written.containsAny(access.footprint) ||
          (access.writes() && read.containsAny(access.footprint)))
        reportRace(launch, accesses, core, access);
    for (const Access &access : accesses[core])
      (access.writes() ? written : read).insert(access.footprint);
  }
}

} // namespace

void check(const Launch &launch, uint32_t threads) {
  DramLayout dram(launch.bindings);
  AccessesByCore accesses(launch.cores.size());
  forEachCore(launch, threads, [&] {
    return [&](size_t core) { accesses[core] = CoreChecker(launch, dram, core).run(); };
  });
  if (accesses.size() > 1)
    checkBetweenCores(launch, dram, accesses);
}

} // namespace tenon::sim
