#include "core/schedule/Describe.h"
#include "core/schedule/Grid.h"
#include "core/schedule/PriceWorkgroups.h"
#include "core/schedule/Search.h"
#include "core/tn/Types.h"

#include <bit>

using namespace mlir;

namespace tenon {
namespace {

/// Beyond these, a thread's tile only makes more code.
constexpr int64_t kMostVectors = 4;
constexpr int64_t kMostRows = 8;
/// How many terms a staged step may have. A shorter loop is one step.
constexpr std::array<int64_t, 2> kDepths = {8, 16};
constexpr int64_t kLongestWholeStep = 32;

/// The threads that it takes to give one to each of `count` pieces.
int64_t threadsFor(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
}

/// A thread's tile is some vectors along the lanes loop and, for a contraction, some rows along
/// another loop. Threads go first along the lanes, then perhaps along a reduction loop, and the
/// rest along the other loops from the innermost.
class WorkgroupSearch {
public:
  WorkgroupSearch(const LoopNest &nest, const Advisor &advisor)
      : nest_(nest), machine_(advisor.machine()), grid_(*machine_.workgroups),
        pricer_(nest, advisor), totalWords_(wordsOf(widestTypeOf(nest))) {}

  TileChoice run() {
    const unsigned lanes = nest_.lanes;
    const SmallVector<int64_t> ones(nest_.loopCount(), 1);
    for (int64_t width = widthAlong(nest_, lanes, widestVectorOf(nest_, machine_)); width > 0;
         width /= 2) {
      const int64_t count = nest_.extents[lanes] / width;
      for (int64_t vectors = 1; vectors <= std::min(count, nest_.reduction ? kMostVectors : 1);
           vectors *= 2) {
        Tiling tiling{.tiles = ones, .width = width, .threads = ones};
        tiling.tiles[lanes] = vectors * width;
        offerRows(tiling);
      }
    }
    return best_;
  }

private:
  /// From here to `offerSpread`, the tiles are those of one thread.
  void offerRows(const Tiling &row) {
    offerThreads(row);
    if (!nest_.isContraction())
      return;
    for (const unsigned loop : nest_.parallelLoops()) {
      if (loop == nest_.lanes)
        continue;
      Tiling tiling = row;
      for (int64_t rows = 2; rows <= std::min(kMostRows, nest_.extents[loop]); ++rows) {
        tiling.tiles[loop] = rows;
        if (fitsRegisters(tiling, rows))
          offerThreads(tiling);
      }
    }
  }

  /// The accumulators, and one row of one factor with one vector of the other.
  bool fitsRegisters(const Tiling &tiling, int64_t rows) const {
    const int64_t elements = (rows + 1) * tiling.tiles[nest_.lanes] + tiling.width;
    const uint64_t room = machine_.memories[*machine_.findMemory(TENON_MEMORY_REGISTERS)].size;
    return std::cmp_less_equal(elements * totalWords_ * kWordBytes, room);
  }

  int64_t usefulThreads(const Tiling &tiling, unsigned loop, int64_t available) const {
    return std::min(available, threadsFor(tiling.tileCount(nest_, loop)));
  }

  void offerThreads(Tiling tiling) {
    for (int64_t onLanes = usefulThreads(tiling, nest_.lanes, grid_.threads); onLanes > 0;
         onLanes /= 2) {
      tiling.threads[nest_.lanes] = onLanes;
      offerSpread(tiling);
      if (!nest_.reduction || !nest_.isParallel(nest_.lanes))
        continue;
      const unsigned split = std::ranges::max(nest_.reductionLoops(), {},
                                              [&](unsigned loop) { return nest_.extents[loop]; });
      for (int64_t onTerms = usefulThreads(tiling, split, grid_.threads / onLanes); onTerms > 1;
           onTerms /= 2) {
        tiling.threads[split] = onTerms;
        offerSpread(tiling);
      }
      tiling.threads[split] = 1;
    }
  }

  /// Threads that no loop can use lie beyond the end of the outermost, and store nothing.
  void offerSpread(Tiling tiling) {
    int64_t left = grid_.threads / llvm::product_of(tiling.threads);
    unsigned outermost = 0;
    for (const unsigned loop : llvm::reverse(llvm::seq(nest_.parallelCount))) {
      if (loop == nest_.lanes)
        continue;
      tiling.threads[loop] = usefulThreads(tiling, loop, left);
      left /= tiling.threads[loop];
      outermost = loop;
    }
    tiling.threads[outermost] *= left;
    for (auto [size, threads] : llvm::zip_equal(tiling.tiles, tiling.threads))
      size *= threads;
    offer(tiling);

    if (!canStage(tiling))
      return;
    tiling.isStaged = true;
    const int64_t terms = nest_.extents.back();
    for (const int64_t depth : kDepths) {
      tiling.tiles.back() = terms <= kLongestWholeStep && terms % depth != 0 ? terms : depth;
      offer(tiling);
    }
  }

  /// The end of a step is filled with zeros, which must meet zeros.
  bool canStage(const Tiling &tiling) const {
    auto usesTerms = [&](Value factor) { return nest_.read(factor).uses(nest_.loopCount() - 1); };
    return grid_.threads > 1 && nest_.isContraction() && nest_.isParallel(nest_.lanes) &&
           !splitLoopOf(nest_, tiling) && llvm::all_of(*nest_.reduction->factors, usesTerms);
  }

  bool fitsMemory(const Tiling &tiling) const {
    auto packedBytes = [&](const auto &read) -> int64_t {
      const auto &[value, access] = read;
      return access.isPacked ? llvm::product_of(packedShape(nest_, tiling, access)) *
                                   tn::elementBytes(value.getType())
                             : 0;
    };
    const uint64_t room = machine_.memories[*localMemoryOf(machine_)].size;
    return std::cmp_less_equal(scratchpadWordsOf(nest_, tiling) * kWordBytes, room) &&
           llvm::all_of(nest_.reads, [&](const auto &read) {
             return std::cmp_less_equal(packedBytes(read), grid_.maxBufferBytes);
           });
  }

  /// The first of equals wins.
  void offer(const Tiling &tiling) {
    const int64_t count = tiling.tileCount(nest_, nest_.parallelLoops());
    const int64_t iterations = iterationsOf(nest_, tiling);
    const bool isInBlock = nest_.allotment.reservedBytes > 0;
    const int64_t rounds = isInBlock ? count : shareOut(count, grid_.maxWorkgroups).rounds;
    if (std::cmp_greater_equal(rounds * iterations, grid_.maxIterations) || !fitsMemory(tiling))
      return;
    if (const double time = pricer_.nanoseconds(tiling); time < best_.nanoseconds)
      best_ = {.tiling = tiling, .nanoseconds = time, .count = count, .iterations = iterations};
  }

  const LoopNest &nest_;
  const sdk::Machine &machine_;
  const sdk::Workgroups &grid_;
  WorkgroupPricer pricer_;
  int64_t totalWords_;
  TileChoice best_;
};

} // namespace

TileChoice searchWorkgroupTiles(const LoopNest &nest, const Advisor &advisor) {
  return WorkgroupSearch(nest, advisor).run();
}

} // namespace tenon
