// Pricing a plan costs ten times as much as bounding its time, so the search prices only
// the tiles with the lowest bounds. For each way to stage a nest it starts from a coarse family of
// tiles. Where the best of those is promising, it improves that by changing two sizes at a time.

#include "core/schedule/BoundTime.h"
#include "core/schedule/PredictTime.h"
#include "core/schedule/Search.h"
#include "core/schedule/TileSizes.h"

#include <llvm/Support/FormatVariadic.h>

#include <cmath>
#include <deque>

using namespace mlir;

namespace tenon {
namespace {

/// How far along its list of sizes a loop moves in one improvement.
constexpr ptrdiff_t kReach = 4;
/// The most plans that are priced of the coarse family, and in each round of improvement.
constexpr size_t kPricedPerRound = 16;
/// A staging is given up if its coarse tiles take this many times as long as the best.
constexpr double kHopeless = 1.3;

struct Candidate {
  TileChoice choice;
  double score = HUGE_VAL;
};

struct Option {
  Staging staging;
  Dataflow dataflow;
};

/// The ways in which the machine can run the nest, or why there is none.
llvm::Expected<std::vector<Option>> optionsFor(const LoopNest &nest, const sdk::Machine &machine) {
  std::vector<Option> options;
  std::string refusal;
  for (const Method method : methodsFor(nest, machine)) {
    for (const bool loadsBoxes : {true, false}) {
      llvm::Expected<Dataflow> dataflow = planDataflow(nest, machine, {method, loadsBoxes});
      auto isBox = [](const Dataflow::Buffer &buffer) { return !buffer.wholeLoops.empty(); };
      if (!dataflow)
        refusal = toString(dataflow.takeError());
      else if (!loadsBoxes || llvm::any_of(dataflow->buffers, isBox))
        options.push_back({{method, loadsBoxes}, std::move(*dataflow)});
    }
  }
  if (options.empty())
    return llvm::createStringError(refusal);
  return options;
}

/// The search within one dataflow.
class TileSearch {
public:
  TileSearch(const LoopNest &nest, const Option &option, const Advisor &advisor)
      : nest_(nest), dataflow_(option.dataflow), machine_(advisor.machine()),
        staging_(option.staging),
        choices_(sizeChoicesFor(nest, dataflow_, staging_.method, machine_)),
        costs_(dataflow_, advisor), bound_(nest, dataflow_, machine_, costs_),
        least_{
            llvm::map_to_vector(choices_, [](const SizeChoices &of) { return of.fine.front(); })} {}

  /// Its score is infinite if nothing was found.
  const Candidate &best() const { return best_; }
  TilePlan smallestPlan() const { return {nest_, dataflow_, machine_, least_, staging_}; }

  /// This and `tryAll` pass over the tiles that cannot score below `limit`.
  void tryCoarse(double limit) {
    if (!startBelow(limit))
      return;
    Tiling tiling = least_;
    seed(tiling, groups());
    priceLeads(kPricedPerRound);
  }

  void improve() {
    limit_ = HUGE_VAL;
    for (double before = HUGE_VAL; best_.score < before;) {
      before = best_.score;
      for (const unsigned first : llvm::seq(nest_.loopCount()))
        for (const unsigned second : llvm::seq(first + 1))
          vary(first, second);
      priceLeads(kPricedPerRound);
    }
  }

  void tryAll(double limit) {
    if (!startBelow(limit))
      return;
    Tiling tiling = least_;
    enumerate(tiling, exhaustiveSizes(choices_));
    priceLeads(leads_.size());
  }

private:
  /// Tiles that have been bounded, and are not yet priced.
  struct Lead {
    double bound;
    int64_t number;
    bool keepsFactors;

    auto operator<=>(const Lead &) const = default;
  };

  /// Returns false if no tile can be fast enough.
  bool startBelow(double limit) {
    limit_ = limit;
    return bound_.vectorWork() / static_cast<double>(nest_.allotment.cores) < limit;
  }

  double scoreToBeat() const { return std::min(limit_, best_.score); }

  /// Tile sizes are the digits of a number whose bases are the extents.
  int64_t numberOf(ArrayRef<int64_t> tiles) const {
    int64_t number = 0;
    for (auto [tile, extent] : llvm::zip_equal(tiles, nest_.extents))
      number = number * extent + tile - 1;
    return number;
  }

  Tiling tilingOf(int64_t number) const {
    Tiling tiling = least_;
    for (const unsigned loop : llvm::reverse(llvm::seq(nest_.loopCount()))) {
      tiling.tiles[loop] = number % nest_.extents[loop] + 1;
      number /= nest_.extents[loop];
    }
    return tiling;
  }

  /// The loops whose sizes matter mostly by their product.
  SmallVector<Loops, 4> groups() const {
    const auto &[batch, m, n, k] = dataflow_.matrix;
    if (staging_.method == Method::Matrix)
      return {k, n, m, batch};
    Loops rows = nest_.parallelLoops();
    const unsigned columns = nest_.isParallel(nest_.lanes) ? nest_.lanes : rows.back();
    llvm::erase(rows, columns);
    return {nest_.reductionLoops(), {columns}, rows};
  }

  /// Tries each group's loops grown from the innermost, until they no longer fit. Padded windows
  /// may keep a loop from growing with another, so those grow from the outermost as well.
  bool seed(const Tiling &tiling, ArrayRef<Loops> groups) {
    if (groups.empty())
      return offerOnce(tiling);
    if (!seed(tiling, groups.drop_front()))
      return false;
    const Loops &group = groups.front();
    grow(tiling, llvm::to_vector(llvm::reverse(group)), groups.drop_front());
    if (group.size() > 1 && group == dataflow_.matrix.m && !staging_.loadsBoxes)
      grow(tiling, group, groups.drop_front());
    return true;
  }

  void grow(Tiling tiling, const Loops &loops, ArrayRef<Loops> others) {
    for (const unsigned loop : loops) {
      for (const int64_t size : llvm::drop_begin(choices_[loop].coarse)) {
        tiling.tiles[loop] = size;
        if (!seed(tiling, others))
          return;
      }
    }
  }

  ArrayRef<int64_t> sizesNear(const Tiling &tiling, unsigned loop) const {
    const ArrayRef<int64_t> sizes = choices_[loop].fine;
    const ptrdiff_t at = llvm::lower_bound(sizes, tiling.tiles[loop]) - sizes.begin();
    return sizes.take_front(at + kReach + 1).drop_front(std::max<ptrdiff_t>(at - kReach, 0));
  }

  void vary(unsigned first, unsigned second) {
    Tiling tiling = best_.choice.tiling;
    const ArrayRef<int64_t> seconds = sizesNear(tiling, second);
    for (const int64_t one : sizesNear(tiling, first)) {
      tiling.tiles[first] = one;
      for (const int64_t other : seconds) {
        tiling.tiles[second] = other;
        if (!offerOnce(tiling))
          break;
      }
    }
  }

  /// Offers all combinations for the last loops. Returns false if none fits.
  bool enumerate(Tiling &tiling, ArrayRef<Sizes> sizes) {
    if (sizes.empty())
      return offer(tiling);
    for (const int64_t size : sizes.front()) {
      tiling.tiles[nest_.loopCount() - sizes.size()] = size;
      if (!enumerate(tiling, sizes.drop_front()))
        return size != sizes.front().front();
    }
    return true;
  }

  bool offerOnce(const Tiling &tiling) {
    auto [entry, isNew] = fits_.try_emplace(numberOf(tiling.tiles));
    if (isNew)
      entry->second = offer(tiling);
    return entry->second;
  }

  /// Returns false if the tile does not fit, and so no larger one does.
  bool offer(const Tiling &tiling) {
    const TileCounts counts(nest_, tiling);
    const auto [streaming, keeping] = bound_.at(tiling, counts);
    for (auto [time, keepsFactors] : {std::pair(streaming, false), {keeping, true}})
      if (const double score = scoreOf(tiling, counts, time); score < scoreToBeat())
        leads_.push_back({score, numberOf(tiling.tiles), keepsFactors});
    return std::isfinite(streaming);
  }

  /// Prices up to `count` leads, the lowest bound first.
  void priceLeads(size_t count) {
    std::ranges::make_heap(leads_, std::greater());
    while (count > 0 && !leads_.empty() && leads_.front().bound < scoreToBeat()) {
      std::ranges::pop_heap(leads_, std::greater());
      if (price(leads_.pop_back_val()))
        --count;
    }
  }

  /// Returns false if there is no such plan.
  bool price(const Lead &lead) {
    const Tiling tiling = tilingOf(lead.number);
    Staging staging = staging_;
    staging.keepsFactors = lead.keepsFactors;
    const TilePlan plan(nest_, dataflow_, machine_, tiling, staging);
    if (plan.overflowingMemory())
      return false;
    const TileCounts counts(nest_, tiling);
    const double nanoseconds = predictTime(plan, counts, costs_);
    const double score = scoreOf(tiling, counts, nanoseconds);
    if (score < best_.score)
      best_ = {{tiling, staging, nanoseconds}, score};
    return std::isfinite(score);
  }

  /// The time, and a little more for a program that is longer or runs more rounds, to settle near
  /// ties.
  double scoreOf(const Tiling &tiling, const TileCounts &counts, double nanoseconds) const {
    constexpr double kShareOfShortTile = 0.002;
    double share = 1;
    auto rounds = static_cast<double>(counts.perCore);
    for (auto [loop, count] : llvm::enumerate(counts.ofLoop)) {
      share += count * tiling.tiles[loop] == nest_.extents[loop] ? 0 : kShareOfShortTile;
      rounds *= nest_.isParallel(loop) ? 1 : static_cast<double>(count);
    }
    return nanoseconds * share + rounds * machine_.issueNs;
  }

  const LoopNest &nest_;
  const Dataflow &dataflow_;
  const sdk::Machine &machine_;
  Staging staging_;
  SmallVector<SizeChoices, 0> choices_;
  StepCosts costs_;
  TimeBound bound_;
  Tiling least_;

  double limit_ = HUGE_VAL;
  /// By the numbers of the tiles that have been offered.
  DenseMap<uint64_t, bool> fits_;
  SmallVector<Lead, 0> leads_;
  Candidate best_;
};

} // namespace

std::optional<std::string> whyNoTiles(const LoopNest &nest, const sdk::Machine &machine) {
  if (llvm::Error error = optionsFor(nest, machine).takeError())
    return toString(std::move(error));
  return std::nullopt;
}

std::string explainMisfit(const LoopNest &nest, const Advisor &advisor) {
  llvm::Expected<std::vector<Option>> options = optionsFor(nest, advisor.machine());
  if (!options)
    return toString(options.takeError());
  // The option that comes nearest to fitting.
  std::pair<uint64_t, unsigned> least = {UINT64_MAX, 0};
  for (const Option &option : *options) {
    const TileSearch search(nest, option, advisor);
    const TilePlan plan = search.smallestPlan();
    if (const std::optional<unsigned> memory = plan.overflowingMemory())
      least = std::min(least, {plan.bytesUsed[*memory], *memory});
  }
  const sdk::Memory &memory = advisor.machine().memories[least.second];
  return llvm::formatv("no tile fits '{0}': the smallest needs {1} bytes of memory '{2}', which "
                       "has {3}",
                       advisor.backend().name(), least.first, memory.name, memory.size);
}

TileChoice searchScratchpadTiles(const LoopNest &nest, const Advisor &advisor, bool isExhaustive) {
  const std::optional<std::vector<Option>> options =
      llvm::expectedToOptional(optionsFor(nest, advisor.machine()));
  if (!options)
    return {};

  std::deque<TileSearch> searches;
  Candidate best;
  auto adopt = [&](const TileSearch &search) {
    if (search.best().score < best.score)
      best = search.best();
  };
  for (const Option &option : *options) {
    // The vector engine competes only for products that leave most of the matrix engine idle.
    const Dataflow::MatrixLoops &matrix = options->front().dataflow.matrix;
    const bool isIdle = option.staging.method != Method::Matrix && std::isfinite(best.score) &&
                        !matrix.m.empty() && !matrix.n.empty();
    if (isIdle && !isExhaustive)
      break;
    TileSearch &search = searches.emplace_back(nest, option, advisor);
    search.tryCoarse(kHopeless * best.score);
    adopt(search);
  }
  for (TileSearch &search : searches) {
    if (search.best().score < kHopeless * best.score)
      search.improve();
    if (isExhaustive)
      search.tryAll(best.score);
    adopt(search);
  }
  return best.choice;
}

} // namespace tenon
