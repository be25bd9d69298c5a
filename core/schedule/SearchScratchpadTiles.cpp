// For each way to stage a nest, the search prices a coarse family of tiles, and then improves the
// best of them by changing two sizes at a time.

#include "core/schedule/PredictTime.h"
#include "core/schedule/Search.h"
#include "core/target/Types.h"

#include <cmath>
#include <set>

using namespace mlir;

namespace tenon {
namespace {

using Sizes = SmallVector<int64_t>;

/// Up to this many, a loop may be cut into any number of parts.
constexpr int64_t kFewParts = 16;
/// How far along its list of sizes a loop moves in one improvement.
constexpr ptrdiff_t kReach = 4;

/// The tile sizes that one loop may have, in ascending order.
struct Choices {
  Sizes coarse;
  Sizes fine;
};

/// The sizes that cut a loop into nearly equal tiles, rounded up to multiples of `granule`.
Choices choicesFor(int64_t extent, int64_t granule, int64_t cores) {
  auto cutInto = [&](int64_t parts) {
    const int64_t size = llvm::divideCeilSigned(extent, parts);
    return size > granule ? std::min<int64_t>(extent, llvm::alignTo(size, granule)) : size;
  };
  std::set<int64_t> coarse = {1, std::min(granule, extent)};
  std::set<int64_t> fine = coarse;
  for (int64_t power = 1; power <= extent; power *= 2) {
    coarse.insert(cutInto(power));
    fine.insert({power, cutInto(power * cores)});
    for (const int64_t parts : {1, 3, 5, 7})
      fine.insert(cutInto(power * parts));
  }
  for (const int64_t parts : llvm::seq_inclusive<int64_t>(1, kFewParts))
    fine.insert(cutInto(parts));
  return {llvm::to_vector(coarse), llvm::to_vector(fine)};
}

struct Candidate {
  TileChoice choice;
  double score = HUGE_VAL;
};

/// The time, and a little more for a program that is longer or runs more rounds, to settle near
/// ties.
double scoreOf(const TilePlan &plan, double nanoseconds) {
  constexpr double kShareOfShortTile = 0.002;
  auto isUneven = [&](unsigned loop) {
    return plan.nest.extents[loop] % plan.schedule.tiles[loop] != 0;
  };
  const double uneven = llvm::count_if(llvm::seq(plan.nest.loopCount()), isUneven);
  const double rounds =
      plan.tilesPerCore * plan.schedule.tileCount(plan.nest, plan.nest.reductionLoops());
  return nanoseconds * (1 + kShareOfShortTile * uneven) + rounds * plan.machine.issueNs;
}

/// The search within one dataflow.
class TileSearch {
public:
  TileSearch(const LoopNest &nest, const Dataflow &dataflow, const Backend &backend,
             const Staging &staging)
      : nest_(nest), dataflow_(dataflow), backend_(backend), staging_(staging) {
    for (const unsigned loop : llvm::seq(nest.loopCount()))
      choices_.push_back(choicesOf(loop));
  }

  /// The smallest tile.
  Schedule least() const {
    auto tiles = llvm::map_to_vector(choices_, [](const Choices &of) { return of.coarse.front(); });
    return {tiles, nest_.parallelLoops(), dataflow_.lanes};
  }

  /// Its score is infinite if nothing fits.
  FailureOr<Candidate> run() {
    Candidate overall;
    for (const Loops &order : orders()) {
      best_ = {};
      tried_.clear();
      Schedule schedule = least();
      schedule.order = order;
      seed(schedule, groups());
      improve();
      if (best_.score < overall.score)
        overall = best_;
    }
    if (hasFailed_)
      return failure();
    return overall;
  }

private:
  bool isMatrix() const { return staging_.method == Method::Matrix; }

  Choices choicesOf(unsigned loop) const {
    const int64_t extent = nest_.extents[loop];
    const bool isReduced = !nest_.isParallel(loop);
    if (nest_.isAlongRow(loop) || (isReduced && staging_.method == Method::AtOnce))
      return {{extent}, {extent}};
    if (isReduced && staging_.method == Method::ByTerms)
      return {{1}, {1}};
    return choicesFor(extent, granuleOf(loop), backend_.machine().cores);
  }

  const Dataflow::Step &product() const {
    return *std::ranges::find(dataflow_.steps, Dataflow::Step::Kind::Contract,
                              &Dataflow::Step::kind);
  }

  /// Where several loops make up a dimension of the product, only the innermost is rounded.
  int64_t granuleOf(unsigned loop) const {
    if (!isMatrix())
      return 1;
    const sdk::Intrinsic *step = backend_.machine().engines[product().engine].findIntrinsic(
        toElementType(dataflow_.buffers[product().sources.front()].element));
    const auto &[batch, m, n, k] = dataflow_.matrix;
    for (auto [loops, granule] : {std::pair(&m, step->m), {&n, step->n}, {&k, step->k}})
      if (!loops->empty() && loops->back() == loop)
        return granule;
    return 1;
  }

  /// Consecutive tiles share the inputs that the innermost loops do not move. In the nest's order
  /// those are the rows; with its last loop outermost, the columns.
  SmallVector<Loops, 2> orders() const {
    Loops rotated = nest_.parallelLoops();
    if (isMatrix()) {
      const auto &[batch, m, n, k] = dataflow_.matrix;
      rotated = llvm::to_vector_of<unsigned>(llvm::concat<const unsigned>(batch, n, m));
    } else {
      std::ranges::rotate(rotated, rotated.end() - 1);
    }
    if (rotated == nest_.parallelLoops() || !nest_.reduction)
      return {nest_.parallelLoops()};
    return {nest_.parallelLoops(), rotated};
  }

  /// The loops whose sizes matter mostly by their product.
  SmallVector<Loops, 4> groups() const {
    const auto &[batch, m, n, k] = dataflow_.matrix;
    if (isMatrix())
      return {k, n, m, batch};
    Loops rows = nest_.parallelLoops();
    const unsigned columns = rows.pop_back_val();
    return {nest_.reductionLoops(), {columns}, rows};
  }

  /// Tries each group's loops grown from the innermost, until they no longer fit. Padded windows
  /// may keep a loop from growing with another, so those grow from the outermost as well.
  bool seed(const Schedule &schedule, ArrayRef<Loops> groups) {
    if (groups.empty())
      return offer(schedule);
    if (!seed(schedule, groups.drop_front()))
      return false;
    const Loops &group = groups.front();
    grow(schedule, llvm::to_vector(llvm::reverse(group)), groups.drop_front());
    if (group.size() > 1 && group == dataflow_.matrix.m && !staging_.loadsBoxes)
      grow(schedule, group, groups.drop_front());
    return true;
  }

  void grow(Schedule schedule, const Loops &loops, ArrayRef<Loops> others) {
    for (const unsigned loop : loops) {
      for (const int64_t size : llvm::drop_begin(choices_[loop].coarse)) {
        schedule.tiles[loop] = size;
        if (!seed(schedule, others))
          return;
      }
    }
  }

  ArrayRef<int64_t> sizesNear(const Schedule &schedule, unsigned loop) const {
    const ArrayRef<int64_t> sizes = choices_[loop].fine;
    const ptrdiff_t at = llvm::lower_bound(sizes, schedule.tiles[loop]) - sizes.begin();
    return sizes.take_front(at + kReach + 1).drop_front(std::max<ptrdiff_t>(at - kReach, 0));
  }

  void improve() {
    for (double before = HUGE_VAL; best_.score < before;) {
      before = best_.score;
      for (const unsigned first : llvm::seq(nest_.loopCount()))
        for (const unsigned second : llvm::seq(first + 1))
          vary(first, second);
    }
  }

  void vary(unsigned first, unsigned second) {
    Schedule schedule = best_.choice.schedule;
    const ArrayRef<int64_t> seconds = sizesNear(schedule, second);
    for (const int64_t one : sizesNear(schedule, first)) {
      schedule.tiles[first] = one;
      for (const int64_t other : seconds) {
        schedule.tiles[second] = other;
        if (tried_.insert(schedule.tiles).second && !offer(schedule))
          break;
      }
    }
  }

  /// No plan is faster than its matrix products alone.
  bool cannotWin(const Schedule &schedule) {
    if (!isMatrix())
      return false;
    const auto &[batch, m, n, k] = dataflow_.matrix;
    auto volume = [&](const Loops &loops) -> uint64_t { return tileVolume(schedule.tiles, loops); };
    const FailureOr<Duration> each = backend_.duration(
        TenonTileWork{.kind = TENON_TILE_CONTRACT,
                      .engine = product().engine,
                      .type = toElementType(dataflow_.buffers[product().sources.front()].element),
                      .m = volume(m),
                      .n = volume(n),
                      .k = volume(k)});
    hasFailed_ = failed(each);
    const double share =
        effectiveTileCount(nest_, schedule, schedule.order) / backend_.machine().cores;
    const double products = std::max(share, 1.0) * effectiveTileCount(nest_, schedule, k) *
                            static_cast<double>(volume(batch));
    return hasFailed_ || products * (each->total - each->latency) >= best_.score;
  }

  /// Returns false if larger tiles need not be tried. After one faulty answer the plugin is asked
  /// no more.
  bool offer(const Schedule &schedule) {
    if (hasFailed_ || cannotWin(schedule))
      return !hasFailed_;
    Staging staging = staging_;
    const TilePlan streaming(nest_, dataflow_, backend_.machine(), schedule, staging);
    if (streaming.overflowingMemory())
      return false;
    price(streaming, staging);

    staging.keepsFactors = true;
    if (streaming.tilesPerCore == 1 || schedule.tileCount(nest_, nest_.reductionLoops()) == 1)
      return true;
    const TilePlan keeping(nest_, dataflow_, backend_.machine(), schedule, staging);
    if (!keeping.overflowingMemory() && keeping.bytesUsed != streaming.bytesUsed && !hasFailed_)
      price(keeping, staging);
    return true;
  }

  void price(const TilePlan &plan, const Staging &staging) {
    const FailureOr<double> nanoseconds = predictTime(plan, backend_);
    hasFailed_ = failed(nanoseconds);
    if (hasFailed_)
      return;
    if (const double score = scoreOf(plan, *nanoseconds); score < best_.score)
      best_ = {{plan.schedule, staging, *nanoseconds}, score};
  }

  const LoopNest &nest_;
  const Dataflow &dataflow_;
  const Backend &backend_;
  Staging staging_;
  SmallVector<Choices> choices_;
  Candidate best_;
  std::set<Sizes> tried_;
  bool hasFailed_ = false;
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

/// Says which memory is too small, for the option that comes nearest to fitting.
LogicalResult explainMisfit(const LoopNest &nest, ArrayRef<Option> options,
                            const Backend &backend) {
  std::pair<uint64_t, unsigned> least = {UINT64_MAX, 0};
  for (const auto &[staging, dataflow] : options) {
    const Schedule schedule = TileSearch(nest, dataflow, backend, staging).least();
    const TilePlan plan(nest, dataflow, backend.machine(), schedule, staging);
    if (const std::optional<unsigned> memory = plan.overflowingMemory())
      least = std::min(least, {plan.bytesUsed[*memory], *memory});
  }
  const sdk::Memory &memory = backend.machine().memories[least.second];
  return emitError(nest.root->getLoc())
         << "no tile fits '" << backend.name() << "': the smallest needs " << least.first
         << " bytes of memory '" << memory.name << "', which has " << memory.size;
}

} // namespace

std::optional<std::string> whyNoTiles(const LoopNest &nest, const sdk::Machine &machine) {
  if (llvm::Error error = optionsFor(nest, machine).takeError())
    return toString(std::move(error));
  return std::nullopt;
}

FailureOr<TileChoice> searchScratchpadTiles(const LoopNest &nest, const Backend &backend) {
  llvm::Expected<std::vector<Option>> options = optionsFor(nest, backend.machine());
  if (!options)
    return emitError(nest.root->getLoc()) << toString(options.takeError());

  Candidate best;
  bool hasWholeMatrices = false;
  for (const auto &[staging, dataflow] : *options) {
    // The vector engine competes only for products that leave most of the matrix engine idle.
    if (hasWholeMatrices && staging.method != Method::Matrix)
      break;
    const FailureOr<Candidate> candidate = TileSearch(nest, dataflow, backend, staging).run();
    if (failed(candidate))
      return failure();
    if (candidate->score >= best.score)
      continue;
    best = *candidate;
    hasWholeMatrices = !dataflow.matrix.m.empty() && !dataflow.matrix.n.empty();
  }
  if (std::isinf(best.score))
    return explainMisfit(nest, *options, backend);
  return best.choice;
}

} // namespace tenon
