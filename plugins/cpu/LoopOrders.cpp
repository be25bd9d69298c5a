// The constraint tree. Lanes should lie along a loop that keeps the vector unit busy, and the loops
// outside a register tile should revisit their operands while those are still in a cache.

#include "Compiler.h"

#include <tenon/sdk/Orders.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

namespace tenon::cpu {
namespace {

/// Of a result with more loops, only the innermost this many are permuted.
constexpr size_t kMostPermuted = 4;
constexpr int64_t kMostVectorsInRow = 4;
/// The share of a cache that holds a working set without conflicts.
constexpr double kUsableCache = 0.75;
/// Prefetching overlaps traffic with arithmetic, but for this share of the shorter.
constexpr double kUnhiddenShare = 0.3;
/// The same where the tiles that read one packed panel prefetch the next.
constexpr double kUnhiddenShareWithPanels = 0.1;
/// A panel that is not packed, and spans more than this, does not stay in the first cache. Unless
/// the innermost loops reuse a copy of it, its steps take this much longer.
constexpr int64_t kCachedPanelBytes = 32 << 10;
constexpr double kCrowdedSlowdown = 2;
/// Rows that are further apart share one set of that cache.
constexpr int64_t kPageBytes = 4096;

int64_t ceilDiv(int64_t dividend, int64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

/// Some vectors along the lanes loop, for each of some rows.
struct RegisterTile {
  sdk::Sizes sizes;
  /// Of all the statement's tiles, with their operands at hand.
  double nanoseconds = HUGE_VAL;
};

/// The time of a statement with one choice of the lanes loop.
class Estimate {
public:
  Estimate(const Compiler &compiler, const sdk::Statement &statement, unsigned lanes)
      : compiler_(compiler), statement_(statement), lanes_(lanes),
        resultLoops_(sdk::resultLoops(statement)) {
    const sdk::Machine &machine = compiler.machine();
    const sdk::Engine *engine = machine.findEngine(TENON_ENGINE_VECTOR);
    engine_ = engine - machine.engines.data();
    const sdk::Memory &registers = machine.memories.at(engine->resultMemory);
    const auto vectorBytes = static_cast<int64_t>(registers.alignment);
    registerCount_ = static_cast<int64_t>(registers.size) / vectorBytes;
    width_ = std::max<int64_t>(vectorBytes / sdk::elementBytes(statement.type), 1);
    const int64_t mostVectors = reduces() ? kMostVectorsInRow : 1;
    for (int64_t vectors = 1; vectors <= std::min(mostVectors, ceilDiv(extent(lanes), width_));
         ++vectors)
      addTiles(vectors);
    std::ranges::sort(tiles_, {}, &RegisterTile::nanoseconds);
  }

  /// With the best tile, in an order of the result's loops. Times from `limit` up are not exact.
  double nanoseconds(const sdk::Loops &order, double limit) const {
    double least = HUGE_VAL;
    for (const RegisterTile &tile : tiles_) {
      if (tile.nanoseconds >= std::min(least, limit))
        break;
      const double traffic = trafficTime(tile.sizes, order);
      const double arithmetic =
          tile.nanoseconds * (isCrowded(tile.sizes, order) ? kCrowdedSlowdown : 1);
      const bool prefetches = isPacked() && reusesPanel(tile.sizes, order);
      const double share = prefetches ? kUnhiddenShareWithPanels : kUnhiddenShare;
      least =
          std::min(least, std::max(arithmetic, traffic) + share * std::min(arithmetic, traffic));
    }
    return least;
  }

private:
  int64_t extent(unsigned loop) const { return statement_.loops[loop].extent; }
  unsigned vectorFactor() const { return statement_.usesAlone(0, lanes_) ? 0 : 1; }
  bool isPacked() const {
    return statement_.hasFactors() && statement_.packs(vectorFactor(), lanes_);
  }
  bool reduces() const { return resultLoops_.size() < statement_.loopCount(); }

  /// One row and, for a contraction, several rows along each other loop.
  void addTiles(int64_t vectors) {
    sdk::Sizes row(statement_.loopCount(), 1);
    row[lanes_] = std::min(extent(lanes_), vectors * width_);
    tiles_.push_back({row, arithmeticTime(row)});
    if (!statement_.hasFactors())
      return;
    // The accumulators leave room for a row of one factor and an element of the other.
    const int64_t mostRows = (registerCount_ - vectors - 1) / vectors;
    for (const unsigned loop : resultLoops_)
      if (loop != lanes_)
        addRows(row, loop, std::min(mostRows, extent(loop)));
  }

  /// Only the numbers of rows that cut the loop into nearly equal tiles.
  void addRows(sdk::Sizes sizes, unsigned loop, int64_t mostRows) {
    for (sizes[loop] = 2; sizes[loop] <= mostRows; ++sizes[loop])
      if (sizes[loop] == ceilDiv(extent(loop), ceilDiv(extent(loop), sizes[loop])))
        tiles_.push_back({sizes, arithmeticTime(sizes)});
  }

  /// Of the whole tiles and the short ones, along each loop from `loop` on.
  double arithmeticTime(sdk::Sizes &sizes, unsigned loop = 0) const {
    if (loop == resultLoops_.size())
      return tileTime(sizes);
    const int64_t size = sizes[loop];
    const int64_t wholeTiles = extent(loop) / size;
    double time = static_cast<double>(wholeTiles) * arithmeticTime(sizes, loop + 1);
    sizes[loop] = extent(loop) % size;
    if (sizes[loop] > 0)
      time += arithmeticTime(sizes, loop + 1);
    sizes[loop] = size;
    return time;
  }

  double tileTime(const sdk::Sizes &sizes) const {
    int64_t rows = 1;
    int64_t steps = 1;
    for (unsigned loop = 0; loop < statement_.loopCount(); ++loop) {
      if (statement_.isReduction(loop))
        steps *= ceilDiv(extent(loop), sizes[loop]);
      else if (loop != lanes_)
        rows *= sizes[loop];
    }
    const int64_t lanes = sizes[lanes_];
    const bool foldsLanes = statement_.isReduction(lanes_);
    TenonOperations perResult = withAccesses(statement_.perResult, 0, foldsLanes ? 1 : lanes);
    // A shuffle and an operation halve the lanes of an accumulator.
    if (foldsLanes)
      perResult.simple += 2 * std::bit_width(static_cast<uint64_t>(lanes - 1));
    const double epilogue = timeOf(TENON_TILE_MAP, rows, foldsLanes ? 1 : lanes, 1, perResult);
    if (!reduces())
      return epilogue;

    const double product = timeOf(TENON_TILE_CONTRACT, rows, lanes, steps, {});
    if (isOuterProduct(sizes))
      return epilogue + product;
    TenonOperations perTerm = withAccesses(statement_.perTerm, TENON_ACCESS_IN_REDUCTION, lanes);
    ++perTerm.simple;
    return epilogue + std::max(product, timeOf(TENON_TILE_MAP, rows * steps, lanes, 1, perTerm));
  }

  /// Whether all rows share whole vectors of one factor, and each broadcasts the other.
  bool isOuterProduct(const sdk::Sizes &sizes) const {
    const unsigned factor = vectorFactor();
    auto isShared = [&](unsigned loop) {
      return loop == lanes_ || sizes[loop] == 1 || !statement_.accesses[factor].uses(loop);
    };
    return statement_.usesAlone(factor, lanes_) && statement_.isContiguous(factor, lanes_) &&
           std::ranges::all_of(resultLoops_, isShared);
  }

  /// Whether the innermost loop with several tiles keeps to one panel of the vector factor.
  bool reusesPanel(const sdk::Sizes &tile, const sdk::Loops &order) const {
    for (const unsigned loop : order | std::views::reverse)
      if (extent(loop) > tile[loop])
        return !statement_.accesses[vectorFactor()].uses(loop);
    return false;
  }

  bool isCrowded(const sdk::Sizes &tile, const sdk::Loops &order) const {
    if (!statement_.hasFactors() || !isOuterProduct(tile) || isPacked() || reusesPanel(tile, order))
      return false;
    const sdk::Access &access = statement_.accesses[vectorFactor()];
    const int64_t rowBytes = std::abs(access.strides.back()) * sdk::elementBytes(access.type);
    return statement_.loops.back().extent * std::min(rowBytes, kPageBytes) > kCachedPanelBytes;
  }

  /// Adds the loads and stores inside the reduction, or those outside it. Elements that lie apart
  /// take a scalar access and a shuffle each.
  TenonOperations withAccesses(TenonOperations operations, uint32_t place, int64_t lanes) const {
    for (unsigned index = 0; index < statement_.accesses.size(); ++index) {
      const sdk::Access &access = statement_.accesses[index];
      const bool isWhole = statement_.isContiguous(index, lanes_) || !access.uses(lanes_);
      if ((access.flags & TENON_ACCESS_IN_REDUCTION) == place)
        operations.simple += isWhole ? 1 : 2 * std::min(lanes, width_);
    }
    return operations;
  }

  double timeOf(TenonTileKind kind, uint64_t m, uint64_t n, uint64_t k,
                TenonOperations operations) const {
    const TenonTileWork work{.kind = kind,
                             .engine = engine_,
                             .type = statement_.type,
                             .m = m,
                             .n = n,
                             .k = k,
                             .simple_operations = operations.simple,
                             .slow_operations = operations.slow};
    return compiler_.tileCost(work).nanoseconds;
  }

  /// To fill each cache from the memory above it.
  double trafficTime(const sdk::Sizes &tile, const sdk::Loops &order) const {
    const std::vector<sdk::Memory> &memories = compiler_.machine().memories;
    double time = 0;
    for (uint32_t cache = 1; cache < memories.size(); ++cache) {
      if (memories[cache].kind != TENON_MEMORY_CACHE)
        continue;
      const double capacity = kUsableCache * static_cast<double>(memories[cache].size);
      const auto bytes = static_cast<uint64_t>(bytesMissed(tile, order, capacity));
      const TenonCopyWork work{.from_memory = cache - 1,
                               .to_memory = cache,
                               .bytes = bytes,
                               .cores = compiler_.machine().cores};
      time += compiler_.copyCost(work).nanoseconds;
    }
    return time;
  }

  /// A loop reuses what one of its iterations touches if that fits. The loops outside the first
  /// that does not fit load everything again.
  double bytesMissed(const sdk::Sizes &tile, const sdk::Loops &order, double capacity) const {
    sdk::Sizes sizes = sdk::extentsOf(statement_);
    std::copy_n(tile.begin(), resultLoops_.size(), sizes.begin());
    double reloads = 1;
    for (const unsigned loop : order | std::views::reverse) {
      if (workingSet(sizes) <= capacity)
        sizes[loop] = extent(loop);
      else
        reloads *= static_cast<double>(ceilDiv(extent(loop), tile[loop]));
    }
    return reloads * workingSet(sizes);
  }

  double workingSet(const sdk::Sizes &sizes) const {
    double bytes = 0;
    for (const sdk::Access &access : statement_.accesses)
      bytes += sdk::bytesTouched(access, sizes);
    return bytes;
  }

  const Compiler &compiler_;
  const sdk::Statement &statement_;
  unsigned lanes_;
  sdk::Loops resultLoops_;
  uint32_t engine_ = 0;
  int64_t registerCount_ = 0;
  int64_t width_ = 1;
  std::vector<RegisterTile> tiles_;
};

std::string nameOf(const sdk::Statement &statement, unsigned lanes, const sdk::Loops &order) {
  if (statement.isReduction(lanes))
    return "lanes of terms";
  if (statement.usesAlone(0, lanes) || statement.usesAlone(1, lanes))
    return order.back() == lanes ? "outer products by rows" : "outer products by columns";
  return "lanes of results";
}

} // namespace

sdk::ConstraintTree Compiler::constraintTree(const std::vector<sdk::Statement> &statements) const {
  // Any order of a chain's blocks keeps each of them in the cache.
  if (statements.size() > 1 || !machine().findEngine(TENON_ENGINE_VECTOR))
    return {};
  const sdk::Statement &statement = statements.front();
  // A register tile always fits, so the cheapest order needs no alternative.
  sdk::RatedOrder best{.cost = HUGE_VAL};
  for (unsigned lanes = statement.loopCount(); lanes-- > 0;) {
    const Estimate estimate(*this, statement, lanes);
    sdk::Loops loops = sdk::resultLoops(statement);
    const auto permuted = loops.end() - std::min(loops.size(), kMostPermuted);
    do {
      if (const double time = estimate.nanoseconds(loops, best.cost); time < best.cost)
        best = {nameOf(statement, lanes, loops), sdk::withReductionLoops(statement, loops), lanes,
                time};
    } while (std::next_permutation(permuted, loops.end()));
  }
  return sdk::treeOf({best});
}

} // namespace tenon::cpu
