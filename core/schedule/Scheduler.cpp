#include "core/schedule/Scheduler.h"

#include "core/schedule/Describe.h"
#include "core/schedule/Grid.h"
#include "core/schedule/Search.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/Support/FormatVariadic.h>

#include <mutex>

using namespace mlir;

namespace tenon {
namespace {

/// Two threads may compute one answer at the same time, and get the same.
template <typename Answer>
class Memo {
public:
  Answer get(StringRef key, function_ref<Answer()> compute) {
    std::unique_lock lock(mutex_);
    if (const auto known = answers_.find(key); known != answers_.end())
      return known->second;
    lock.unlock();
    Answer answer = compute();
    lock.lock();
    answers_.try_emplace(key, answer);
    return answer;
  }

private:
  std::mutex mutex_;
  llvm::StringMap<Answer> answers_;
};

/// Calls `visit` with each order in which the parallel loops come first.
void forEachOrder(const LoopNest &nest, function_ref<void(const Loops &)> visit) {
  Loops loops = llvm::to_vector(llvm::seq(nest.loopCount()));
  auto *const firstReduction = loops.begin() + nest.parallelCount;
  for (bool isNew = true; isNew; isNew = std::next_permutation(firstReduction, loops.end()) ||
                                         std::next_permutation(loops.begin(), firstReduction))
    visit(loops);
}

} // namespace

struct Scheduler::State {
  Advisor advisor;
  hal::FusionLevel level;
  bool isInfluenced;
  Memo<NestSchedule> nests;
  Memo<NestSchedule> refinedNests;
  Memo<ChainSchedule> chains;

  State(const Backend &backend, hal::FusionLevel level, bool isInfluenced)
      : advisor(backend), level(level), isInfluenced(isInfluenced) {}
};

Scheduler::Scheduler(const Backend &backend, hal::FusionLevel level, bool isInfluenced)
    : state_(std::make_shared<State>(backend, level, isInfluenced)) {}

const Advisor &Scheduler::advisor() const {
  return state_->advisor;
}

KernelSchedule Scheduler::schedule(ArrayRef<Chain> kernel) const {
  KernelSchedule best{.nanoseconds = 0};
  for (const Chain &chain : kernel)
    best.nanoseconds +=
        best.chains.emplace_back(schedule(chain, {.cores = machine().cores})).nanoseconds;
  // Threads are not told apart at loop level, so there each takes its share of every chain.
  if (state_->level == hal::FusionLevel::All && machine().level == TENON_LEVEL_TILE &&
      kernel.size() > 1 && machine().cores > 1)
    if (KernelSchedule shared = shareCores(kernel, *this); shared.nanoseconds < best.nanoseconds)
      best = std::move(shared);
  best.nanoseconds += advisor().launchCost();
  if (machine().workgroups)
    best.brokenLimit = brokenLimit(kernel, best.chains, *machine().workgroups);
  if (best.brokenLimit)
    best.nanoseconds = HUGE_VAL;
  return best;
}

ChainSchedule Scheduler::schedule(const Chain &chain, const Allotment &allotment) const {
  if (chain.size() == 1) {
    ChainSchedule alone{.cores = {.count = allotment.cores}, .otherCores = allotment.otherCores};
    alone.nanoseconds =
        alone.nests.emplace_back(schedule(alone.nestsOf(chain).front())).nanoseconds;
    return alone;
  }
  const std::string key =
      llvm::formatv("{0} {1}{2}", allotment.cores, allotment.otherCores, signatureOf(chain));
  return state_->chains.get(key, [&] {
    ChainSchedule result;
    offerBands(chain, [&](const polyhedral::Band &band) {
      result = searchBlocks(chain, band, allotment, *this);
      return std::isfinite(result.nanoseconds);
    });
    return result;
  });
}

NestSchedule Scheduler::schedule(const LoopNest &nest) const {
  return state_->nests.get(signatureOf(nest), [&] {
    NestSchedule result;
    offerBands(nest, [&](const polyhedral::Band &band) {
      result = tile(nest, {band.loops.front(), band.lanes, band.branch});
      return std::isfinite(result.nanoseconds);
    });
    return result;
  });
}

NestSchedule Scheduler::refine(const LoopNest &nest, const NestSchedule &quick,
                               hal::Search search) const {
  if (search == hal::Search::Quick)
    return quick;
  return state_->refinedNests.get(signatureOf(nest), [&] {
    if (search == hal::Search::Tiles)
      return tile(nest, quick.order, /*isExhaustive=*/true);
    const SmallVector<sdk::Statement, 1> statement = describe(nest);
    NestSchedule best = quick;
    forEachOrder(nest, [&](const Loops &loops) {
      for (const unsigned lanes : loops) {
        NestSchedule tried = tile(nest, {loops, lanes, "enumerated"});
        if (tried.nanoseconds < best.nanoseconds &&
            polyhedral::isLegal(statement, polyhedral::bandOf(statement, loops, lanes)))
          best = std::move(tried);
      }
    });
    return best;
  });
}

void Scheduler::offerBands(ArrayRef<LoopNest> nests,
                           function_ref<bool(const polyhedral::Band &)> accept) const {
  const SmallVector<sdk::Statement, 1> statements = describe(nests);
  const sdk::ConstraintTree tree =
      state_->isInfluenced ? advisor().tree(statements) : sdk::ConstraintTree();
  polyhedral::scheduleBand(statements, tree, [&](const polyhedral::Band &band) {
    return polyhedral::isLegal(statements, band) && accept(band);
  });
}

NestSchedule Scheduler::tile(const LoopNest &nest, const LoopOrder &order,
                             bool isExhaustive) const {
  const LoopNest ordered = nest.inOrder(order);
  if (machine().workgroups)
    return {searchWorkgroupTiles(ordered, advisor()), order};
  return {machine().level == TENON_LEVEL_TILE
              ? searchScratchpadTiles(ordered, advisor(), isExhaustive)
              : searchRegisterTiles(ordered, advisor()),
          order};
}

} // namespace tenon
