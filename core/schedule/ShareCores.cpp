#include "core/schedule/Describe.h"
#include "core/schedule/Scheduler.h"

using namespace mlir;

namespace tenon {
namespace {

/// Each chain's time on the whole machine, without the part that does not shrink with more cores.
SmallVector<double> loadsOf(ArrayRef<Chain> chains, const Advisor &advisor) {
  return llvm::map_to_vector(chains, [&](const Chain &chain) {
    double load = 0;
    for (const LoopNest &nest : chain) {
      const TenonGroupWork work = workOf(nest, nest.extents);
      load += advisor.cost(work) - advisor.cost(TenonGroupWork{.type = work.type});
    }
    return load;
  });
}

/// Each core goes to the chain that has the most work for each of its cores.
SmallVector<CoreRange> sideBySide(ArrayRef<double> loads, int64_t cores) {
  SmallVector<CoreRange> ranges(loads.size());
  auto share = [&](size_t chain) {
    return loads[chain] / static_cast<double>(ranges[chain].count);
  };
  const auto chains = llvm::to_vector(llvm::seq(loads.size()));
  for (int64_t left = cores - std::ssize(loads); left > 0; --left)
    ++ranges[*std::ranges::max_element(chains, {}, share)].count;
  for (const size_t chain : llvm::drop_begin(chains))
    ranges[chain].first = ranges[chain - 1].end();
  return ranges;
}

/// Each chain goes to the core that is free first, the longest chain first.
double queueOnCores(MutableArrayRef<ChainSchedule> schedules, int64_t cores) {
  SmallVector<ChainSchedule *> queue(llvm::make_pointer_range(schedules));
  llvm::sort(queue, [](const ChainSchedule *a, const ChainSchedule *b) {
    return std::pair(-a->nanoseconds, a) < std::pair(-b->nanoseconds, b);
  });
  SmallVector<double> ends(cores, 0);
  for (ChainSchedule *schedule : queue) {
    double *earliest = llvm::min_element(ends);
    schedule->cores.first = earliest - ends.begin();
    *earliest += schedule->nanoseconds;
  }
  return *llvm::max_element(ends);
}

} // namespace

KernelSchedule shareCores(ArrayRef<Chain> chains, const Scheduler &scheduler) {
  const int64_t cores = scheduler.machine().cores;
  KernelSchedule kernel{.nanoseconds = 0};
  auto add = [&](const Chain &chain, int64_t count) -> ChainSchedule & {
    return kernel.chains.emplace_back(scheduler.schedule(chain, {count, cores - count}));
  };
  if (std::ssize(chains) > cores) {
    for (const Chain &chain : chains)
      add(chain, 1);
    kernel.nanoseconds = queueOnCores(kernel.chains, cores);
    return kernel;
  }
  const SmallVector<CoreRange> ranges = sideBySide(loadsOf(chains, scheduler.advisor()), cores);
  for (auto [chain, range] : llvm::zip_equal(chains, ranges)) {
    ChainSchedule &schedule = add(chain, range.count);
    schedule.cores.first = range.first;
    kernel.nanoseconds = std::max(kernel.nanoseconds, schedule.nanoseconds);
  }
  return kernel;
}

} // namespace tenon
