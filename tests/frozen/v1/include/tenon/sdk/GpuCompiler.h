// Costs and a constraint tree for a machine with workgroups, drawn from its description.
#pragma once

#include <tenon/sdk/Compiler.h>
#include <tenon/sdk/Orders.h>

#include <algorithm>
#include <cmath>

namespace tenon::sdk {

class GpuCompiler : public Compiler {
public:
  explicit GpuCompiler(Machine described) : Compiler(std::move(described)) {
    if (!machine().workgroups)
      throw Error(TENON_ERROR_INVALID_ARGUMENT, "the description has no workgroups");
  }

  /// A copy to the registers is one load or store by each thread. Any other is the traffic that a
  /// workgroup causes, in whole transactions.
  Cost copyCost(const TenonCopyWork &work) const override {
    // Workgroups that run together share most of what they read, through the last cache.
    constexpr double kCacheGain = 4;
    // Even a load that hits a cache has its address translated and looked up.
    constexpr double kLookupSlowdown = 2;
    const double runs = double(work.bytes) / double(std::max<uint64_t>(work.run_bytes, 1));
    const double latency = machine().memories.at(work.from_memory).latencyNs;
    if (machine().memories.at(work.to_memory).kind == TENON_MEMORY_REGISTERS) {
      const double slowdown = latency > shared().latencyNs ? kLookupSlowdown : 1;
      const double bytes = runs * roundUp(double(work.run_bytes), laneBytes());
      return {latency + slowdown * bytes / shared().bytesPerNs, std::nullopt, latency};
    }
    const double bytes = runs * roundUp(double(work.run_bytes), double(shared().alignment));
    const double time = bytes / (kCacheGain * bandwidth(work.from_memory, work.cores));
    return {latency + time, std::nullopt, latency};
  }

  Cost launchCost() const override { return atFullPower(5000); }

  std::optional<double> watts() const override {
    constexpr double kTypicalWattsPerCore = 4;
    return kTypicalWattsPerCore * machine().cores;
  }

  /// Each loop is offered as the lanes loop, along which a thread's vectors and neighbouring
  /// threads lie. The one that needs the fewest transactions comes first.
  ConstraintTree constraintTree(const std::vector<Statement> &statements) const override {
    if (statements.size() > 1)
      return {};
    const Statement &statement = statements.front();
    std::vector<RatedOrder> orders;
    for (unsigned lanes = statement.loopCount(); lanes-- > 0;)
      orders.push_back({statement.isReduction(lanes) ? "threads on terms" : "threads on results",
                        orderFor(statement, lanes), lanes, transactions(statement, lanes)});
    return treeOf(std::move(orders));
  }

private:
  static constexpr double kWordBytes = 4;
  /// About how many rows of a thread's tile share one load of a factor.
  static constexpr double kRows = 8;

  static double roundUp(double size, double step) { return std::ceil(size / step) * step; }

  const Memory &shared() const {
    return machine().memories[*machine().findMemory(TENON_MEMORY_SCRATCHPAD)];
  }

  /// What a thread moves in one instruction, however few bytes it needs.
  double laneBytes() const {
    return kWordBytes * intrinsicFor(*machine().findEngine(TENON_ENGINE_VECTOR), TENON_TYPE_F32).n;
  }

  /// A tile is wider than it is high, so the factor along its lanes had better stay in the cache
  /// while the other streams past. Loops that both factors use stay outside.
  static Loops orderFor(const Statement &statement, unsigned lanes) {
    auto rank = [&](unsigned loop) {
      const bool isOwn = statement.usesAlone(0, loop) || statement.usesAlone(1, loop);
      return std::pair(isOwn + (isOwn && loop != lanes), loop);
    };
    Loops loops = resultLoops(statement);
    std::sort(loops.begin(), loops.end(),
              [&](unsigned a, unsigned b) { return rank(a) < rank(b); });
    return withReductionLoops(statement, std::move(loops));
  }

  /// How many results share each load of a factor, in a thread's registers.
  static double reuseOf(const Statement &statement, unsigned access, unsigned lanes) {
    double rows = 1;
    const bool isShared = access < 2 && statement.accesses[access].uses(lanes);
    for (unsigned loop = 0; isShared && loop < statement.loopCount(); ++loop)
      if (loop != lanes && statement.usesAlone(1 - access, loop))
        rows = std::max(rows, std::min(double(statement.loops[loop].extent), kRows));
    return rows;
  }

  /// For each result, if the lanes of a subgroup's vectors lie along `lanes`.
  double transactions(const Statement &statement, unsigned lanes) const {
    const Workgroups &grid = *machine().workgroups;
    const double together = grid.subgroupThreads * laneBytes() / kWordBytes;
    const double used = std::min(double(statement.loops[lanes].extent), together);
    double terms = 1;
    for (unsigned loop = 0; loop < statement.loopCount(); ++loop)
      terms *= statement.isReduction(loop) ? double(statement.loops[loop].extent) : 1;

    // Threads that share a reduction combine their totals.
    double count = statement.isReduction(lanes) ? 2 * std::log2(used) : 0;
    for (unsigned index = 0; index < statement.accesses.size(); ++index) {
      const Access &access = statement.accesses[index];
      const bool isPerTerm = access.hasFlags(TENON_ACCESS_IN_REDUCTION);
      const double reuse = reuseOf(statement, index, lanes);
      // Threads can transpose a factor that they share, on its way to the scratchpad.
      const bool isStaged = grid.threads > 1 && reuse > 1 && !statement.isReduction(lanes);
      const bool isScattered =
          access.uses(lanes) && !statement.isContiguous(index, lanes) && !isStaged;
      const double sharers = isPerTerm || !statement.isReduction(lanes) ? used : 1;
      count += (isPerTerm ? terms : 1) * (isScattered ? 1 : 1 / sharers) / reuse;
    }
    return count;
  }
};

} // namespace tenon::sdk
