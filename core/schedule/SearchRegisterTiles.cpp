#include "core/schedule/Describe.h"
#include "core/schedule/Search.h"
#include "core/target/Types.h"
#include "core/tn/Ops.h"
#include "hal/Tensor.h"

#include <numeric>

using namespace mlir;

namespace tenon {
namespace {

/// Beyond this many vectors in a row, or this many rows, a tile only makes more code.
constexpr int64_t kMaxVectors = 4;
constexpr int64_t kMaxRows = 14;
/// The share of a cache that a working set may fill before its lines start to evict each other.
constexpr double kUsableCache = 0.75;
/// Lines that are a multiple of this far apart compete for one set of a first cache, which has
/// at least this many ways.
constexpr int64_t kWayBytes = 4096;
constexpr int64_t kWays = 8;
/// A row of a panel that is not aligned takes two lines.
constexpr int64_t kLeastSpacing = 128;
/// Caches fill while the core computes. This much of the shorter of the two still adds to the time.
constexpr double kUnhiddenShare = 0.3;
/// The same where the readers of one panel prefetch the next.
constexpr double kUnhiddenShareWithPrefetches = 0.1;
/// A step that waits for a vector which the first cache could not keep takes this much longer.
constexpr double kCrowdedSlowdown = 2;
/// A copy of a panel pays if this many tiles read it, and must suit a thread's stack.
constexpr int64_t kFewestReaders = 4;
constexpr int64_t kMostStagedBytes = 512 << 10;
/// A window that slides along a tile's rows holds this many vectors of its factors.
constexpr int64_t kWindowRegisters = 6;
/// The last loop is unrolled to about this many vector operations, or wholly if it is this short.
constexpr int64_t kUnrolledOperations = 48;
constexpr int64_t kShortLoop = 6;
/// A nest with fewer terms is not worth the code.
constexpr int64_t kFewestUnrolledTerms = 1 << 13;

/// Values that are the same in all lanes, such as the index of a gathered row, are scalars.
Type widestVectorTypeOf(const LoopNest &nest, ArrayRef<Value> term, ArrayRef<Value> epilogue) {
  Type widest = nest.stored.getType();
  for (const Value value : llvm::concat<const Value>(term, epilogue))
    if (tn::elementBytes(value.getType()) > tn::elementBytes(widest) &&
        nest.varies(value, nest.lanes))
      widest = value.getType();
  return widest;
}

bool takesFactors(const sdk::Intrinsic &dot, const LoopNest &nest) {
  auto fits = [&](Value factor) {
    const Type type = factor.getType();
    return (type.isSignlessInteger(8) || type.isSignlessInteger(16)) &&
           tn::elementBytes(type) <= static_cast<int64_t>(hal::elementSize(dot.operandType));
  };
  const Value scalars = nest.scalarFactor();
  const bool isUnsigned = dot.operandType == TENON_TYPE_U8;
  return fits(nest.vectorFactor()) &&
         (isUnsigned ? scalars.getType().isUnsignedInteger(8) : fits(scalars));
}

/// The machine's dot product, if the nest's terms suit it and lie side by side.
const sdk::Intrinsic *dotProductFor(const LoopNest &nest, const sdk::Machine &machine) {
  const sdk::Intrinsic *dot = dotProductOf(machine);
  if (!dot || !nest.vectorFactor() || !nest.reduction->term.getType().isSignlessInteger(32))
    return nullptr;
  const Access &vectors = nest.read(nest.vectorFactor());
  const bool suits = vectors.isPacked && vectors.strides.back() != 0 &&
                     nest.read(nest.scalarFactor()).strides.back() == 1 &&
                     !nest.boundedExtents.back() && !nest.isParallel(nest.loopCount() - 1);
  return suits && takesFactors(*dot, nest) ? dot : nullptr;
}

/// A tile is some vectors along the lanes loop and, for a reduction, some rows along another loop.
class RegisterSearch {
public:
  RegisterSearch(const LoopNest &nest, const Advisor &advisor, const sdk::Engine &engine,
                 const sdk::Memory &registers)
      : nest_(nest), machine_(advisor.machine()), advisor_(advisor),
        engine_(&engine - machine_.engines.data()),
        registerCount_(static_cast<int64_t>(registers.size / registers.alignment)),
        dot_(dotProductFor(nest, machine_)), epilogue_(nest.expression(nest.stored)) {
    if (nest.reduction)
      term_ = nest.expression(nest.reduction->term);
    widestType_ = widestVectorTypeOf(nest, term_, epilogue_);
    width_ = std::max<int64_t>(1, static_cast<int64_t>(registers.alignment) /
                                      tn::elementBytes(widestType_));
  }

  TileChoice run() {
    const int64_t vectorsInLoop = llvm::divideCeilSigned(nest_.extents[nest_.lanes], width_);
    const int64_t mostVectors = std::min(nest_.reduction ? kMaxVectors : 1, vectorsInLoop);
    for (int64_t vectors = 1; vectors <= mostVectors; ++vectors)
      offerRows(vectors);
    if (std::isfinite(best_.nanoseconds))
      unroll(best_.tiling);
    return best_;
  }

private:
  void offerRows(int64_t vectors) {
    Tiling tiling{SmallVector<int64_t>(nest_.loopCount(), 1), width_};
    tiling.tiles[nest_.lanes] = std::min(nest_.extents[nest_.lanes], vectors * width_);
    tiling.depth = dot_ ? dot_->k : 1;
    offer(tiling);
    if (!nest_.isContraction())
      return;

    const int64_t mostRows =
        std::min(kMaxRows, (registerCount_ - operandRegisters(vectors)) / vectors);
    for (const unsigned loop : nest_.parallelLoops()) {
      if (loop == nest_.lanes)
        continue;
      for (int64_t rows = 2; rows <= std::min(mostRows, rowsThatStayCached(loop)); ++rows) {
        tiling.tiles[loop] = rows;
        offer(tiling);
      }
      tiling.tiles[loop] = 1;
    }
  }

  /// An outer product holds a row of one factor and an element of the other, and a dot product its
  /// sum besides. The other registers are for accumulators.
  int64_t operandRegisters(int64_t vectors) const {
    if (!nest_.vectorFactor() && nest_.isParallel(nest_.lanes))
      return kWindowRegisters;
    return vectors + (dot_ ? 2 : 1);
  }

  /// Lengthens the tile along the last loop, which saves most of that loop's own instructions. In a
  /// nest without a reduction, it lets the slow operations on several vectors overlap.
  void unroll(Tiling &tiling) const {
    const unsigned last = nest_.loopCount() - 1;
    tiling.tiles[last] = std::min(tiling.tiles[last] * tiling.depth, nest_.extents[last]);
    if (llvm::product_of(nest_.extents) < kFewestUnrolledTerms)
      return;
    if (!nest_.reduction && operationsPerResult(nest_).slow > 0)
      tiling.tiles[nest_.lanes] = std::min(nest_.extents[nest_.lanes], kMaxVectors * width_);
    if (nest_.isParallel(last) || !nest_.isParallel(nest_.lanes) || nest_.boundedExtents[last])
      return;
    const int64_t accumulators =
        llvm::divideCeilSigned(tileVolume(tiling.tiles, nest_.parallelLoops()), width_);
    const int64_t steps = std::clamp<int64_t>(kUnrolledOperations / accumulators, 1, 4);
    const bool isShort = nest_.extents[last] <= kShortLoop * tiling.depth;
    tiling.tiles[last] = isShort ? nest_.extents[last] : steps * tiling.depth;
  }

  /// Whether a panel's vectors lie so far apart that they use too few sets of the first cache to
  /// stay there.
  bool isCrowded(const Tiling &tiling) const {
    if (!isOuterProduct(tiling) || nest_.read(nest_.vectorFactor()).isPacked)
      return false;
    const Value factor = nest_.vectorFactor();
    const int64_t stride = nest_.read(factor).strides.back();
    const int64_t spacing = std::gcd(stride * tn::elementBytes(factor.getType()), kWayBytes);
    const int64_t steps = panelSize(nest_, tiling) / tiling.tiles[nest_.lanes];
    return std::abs(stride) > tiling.tiles[nest_.lanes] &&
           steps * std::max(spacing, kLeastSpacing) > kWays * kWayBytes;
  }

  bool canStage(const Tiling &tiling) const {
    const int64_t elementBytes = tn::elementBytes(nest_.vectorFactor().getType());
    return tiling.tileCount(nest_, panelReaders(nest_, tiling)) >= kFewestReaders &&
           panelSize(nest_, tiling) * elementBytes <= kMostStagedBytes;
  }

  /// A load and a store for each vector of each panel.
  double stagingCost(const Tiling &tiling) const {
    const int64_t panels = tiling.tileCount(nest_, nest_.parallelLoops()) /
                           tiling.tileCount(nest_, panelReaders(nest_, tiling));
    const int64_t lanes = tiling.tiles[nest_.lanes];
    TenonTileWork copy = mapWork({}, nest_.lanes, panels * panelSize(nest_, tiling) / lanes, lanes);
    copy.simple_operations = 2;
    return kCrowdedSlowdown * advisor_.cost(copy);
  }

  /// One way is left for the other factor.
  int64_t rowsThatStayCached(unsigned loop) const {
    auto collides = [&](Value factor) {
      const Access &access = nest_.read(factor);
      return access.uses(loop) && !access.isPacked &&
             access.strides[loop] * tn::elementBytes(factor.getType()) % kWayBytes == 0;
    };
    const bool isLimited = llvm::any_of(*nest_.reduction->factors, collides);
    return std::min(nest_.extents[loop], isLimited ? kWays - 1 : INT64_MAX);
  }

  /// The first of equals wins.
  void offer(Tiling tiling) {
    const int64_t cores =
        std::min(nest_.allotment.cores, tiling.tileCount(nest_, nest_.parallelLoops()));
    double compute = computeCost(tiling);
    if (isCrowded(tiling)) {
      tiling.isStaged = canStage(tiling);
      compute = tiling.isStaged ? compute + stagingCost(tiling) : compute * kCrowdedSlowdown;
    }
    const double traffic = trafficCost(tiling, cores + nest_.allotment.otherCores);
    const double total =
        std::max(compute, traffic) + unhiddenShare(tiling) * std::min(compute, traffic);
    if (const double share = total / static_cast<double>(cores); share < best_.nanoseconds)
      best_ = {.tiling = std::move(tiling), .nanoseconds = share};
  }

  double unhiddenShare(const Tiling &tiling) const {
    const Value factor = nest_.vectorFactor();
    const bool prefetches = machine_.engines[engine_].hasFlags(TENON_ENGINE_PREFETCHES) && factor &&
                            nest_.read(factor).isPacked &&
                            tiling.tileCount(nest_, panelReaders(nest_, tiling)) > 1;
    return prefetches ? kUnhiddenShareWithPrefetches : kUnhiddenShare;
  }

  /// Sums over the whole tiles and the remainders, which are compiled at their own sizes.
  double computeCost(const Tiling &tiling) {
    SmallVector<int64_t> sizes = tiling.tiles;
    return sumOverTiles(tiling, sizes, 0);
  }

  double sumOverTiles(const Tiling &tiling, SmallVector<int64_t> &sizes, unsigned loop) {
    if (loop == nest_.parallelCount)
      return tileCost(tiling, sizes);
    sizes[loop] = tiling.tiles[loop];
    const int64_t wholeTiles = nest_.extents[loop] / sizes[loop];
    const double cost = static_cast<double>(wholeTiles) * sumOverTiles(tiling, sizes, loop + 1);
    sizes[loop] = nest_.extents[loop] % tiling.tiles[loop];
    return sizes[loop] == 0 ? cost : cost + sumOverTiles(tiling, sizes, loop + 1);
  }

  double tileCost(const Tiling &tiling, ArrayRef<int64_t> sizes) {
    const unsigned lanes = nest_.lanes;
    const int64_t resultLanes = nest_.isParallel(lanes) ? sizes[lanes] : 1;
    const int64_t rows = tileVolume(sizes, nest_.parallelLoops()) / resultLanes;
    TenonTileWork epilogue = mapWork(epilogue_, lanes, rows, resultLanes);
    for (const Access &write : nest_.writes)
      epilogue.simple_operations += accessOperations(write, lanes, resultLanes);
    if (!nest_.reduction)
      return advisor_.cost(epilogue);

    // Folding the lanes of an accumulator into one takes a shuffle and an operation for each
    // halving.
    if (!nest_.isParallel(lanes))
      epilogue.simple_operations += 2 * llvm::Log2_64_Ceil(sizes[lanes]);
    const int64_t steps = tiling.tileCount(nest_, nest_.reductionLoops());
    if (isOuterProduct(tiling))
      return advisor_.cost(epilogue) + advisor_.cost(productWork(rows, sizes[lanes], steps));
    TenonTileWork terms = mapWork(term_, lanes, rows * steps, sizes[lanes]);
    // A product's arithmetic overlaps its loads, and that of its rows may share a factor's.
    if (nest_.isContraction())
      terms.simple_operations = loadsPerTerm(tiling, sizes[lanes]);
    else
      terms.simple_operations += 1;
    // However little a step does, it waits for the step before it, as a product's does.
    const double latency = advisor_.cost(productWork(rows, sizes[lanes], steps));
    return advisor_.cost(epilogue) + std::max(latency, advisor_.cost(terms));
  }

  /// Whether all the rows of a tile read the same elements of `factor`.
  bool isShared(Value factor, const Tiling &tiling) const {
    return llvm::all_of(nest_.parallelLoops(), [&](unsigned loop) {
      return loop == nest_.lanes || tiling.tiles[loop] == 1 || !nest_.read(factor).uses(loop);
    });
  }

  uint32_t loadsPerTerm(const Tiling &tiling, int64_t size) const {
    const bool hasRows = tileVolume(tiling.tiles, nest_.parallelLoops()) >
                         (nest_.isParallel(nest_.lanes) ? tiling.tiles[nest_.lanes] : 1);
    uint32_t loads = 0;
    for (const Value factor : *nest_.reduction->factors) {
      const Access &access = nest_.read(factor);
      const uint32_t each = access.isPacked ? 1 : readOperations(access, nest_.lanes, size);
      loads += each == 1 && hasRows && isShared(factor, tiling) ? 0 : each;
    }
    return loads;
  }

  /// Whether each step multiplies contiguous vectors that all rows share by a scalar for each row.
  bool isOuterProduct(const Tiling &tiling) const {
    const Value vectors = nest_.vectorFactor();
    return vectors && isShared(vectors, tiling) &&
           (nest_.read(vectors).isPacked || nest_.read(vectors).strides[nest_.lanes] == 1);
  }

  TenonTileWork productWork(uint64_t m, uint64_t n, uint64_t k) const {
    return {.kind = TENON_TILE_CONTRACT,
            .engine = engine_,
            .type = dot_ ? dot_->operandType : toElementType(widestType_),
            .m = m,
            .n = n,
            .k = k};
  }

  TenonTileWork mapWork(ArrayRef<Value> values, unsigned lanes, uint64_t m, int64_t n) const {
    TenonTileWork work = productWork(m, n, 1);
    work.kind = TENON_TILE_MAP;
    work.type = toElementType(widestType_);
    for (const Value value : values) {
      if (nest_.reads.contains(value))
        work.simple_operations +=
            nest_.read(value).isPacked ? 1 : readOperations(nest_.read(value), lanes, n);
      else if (auto map = value.getDefiningOp<tn::MapOp>())
        ++(isSlow(map.getKind()) ? work.slow_operations : work.simple_operations);
    }
    return work;
  }

  uint32_t readOperations(const Access &access, unsigned lanes, int64_t size) const {
    return nest_.gathersAlong(access, lanes) ? operationsByLane(size)
                                             : accessOperations(access, lanes, size);
  }

  /// One load or store if a vector's elements are adjacent or all the same.
  uint32_t accessOperations(const Access &access, unsigned lanes, int64_t size) const {
    return access.strides[lanes] == 0 || access.strides[lanes] == 1 ? 1 : operationsByLane(size);
  }

  /// A scalar access and a shuffle for each lane.
  uint32_t operationsByLane(int64_t size) const { return 2 * std::min(size, width_); }

  /// The time to fill each cache from the memory above it.
  double trafficCost(const Tiling &tiling, int64_t cores) {
    double total = 0;
    uint32_t above = 0;
    for (auto [index, memory] : llvm::enumerate(machine_.memories)) {
      if (memory.kind != TENON_MEMORY_CACHE)
        continue;
      const uint64_t bytes = traffic(tiling, kUsableCache * static_cast<double>(memory.size));
      const auto cache = static_cast<uint32_t>(index);
      total += advisor_.cost(TenonCopyWork{.from_memory = above,
                                           .to_memory = cache,
                                           .bytes = bytes,
                                           .run_bytes = bytes,
                                           .cores = static_cast<uint32_t>(cores)});
      above = cache;
    }
    return total;
  }

  /// Grows the working set from one tile outward. While one iteration of a loop fits the cache,
  /// what the next iteration shares with it is still there. Each loop outside reloads everything,
  /// but for a chain's local tensors if they all fit.
  uint64_t traffic(const Tiling &tiling, double capacity) const {
    SmallVector<int64_t> sizes = nest_.extents;
    Loops outer = nest_.parallelLoops();
    for (const unsigned loop : outer)
      sizes[loop] = tiling.tiles[loop];
    for (;
         !outer.empty() && static_cast<double>(footprint(sizes, /*countsLocals=*/true)) <= capacity;
         outer.pop_back())
      sizes[outer.back()] = nest_.extents[outer.back()];
    const bool reloadsLocals = static_cast<double>(nest_.allotment.reservedBytes) > capacity;
    return footprint(sizes, reloadsLocals) * tiling.tileCount(nest_, outer);
  }

  int64_t footprint(ArrayRef<int64_t> sizes, bool countsLocals) const {
    return bytesTouched(nest_, sizes, /*isLocal=*/false) +
           (countsLocals ? bytesTouched(nest_, sizes, /*isLocal=*/true) : 0);
  }

  const LoopNest &nest_;
  const sdk::Machine &machine_;
  const Advisor &advisor_;
  uint32_t engine_;
  int64_t registerCount_;
  const sdk::Intrinsic *dot_;
  SmallVector<Value> term_;
  SmallVector<Value> epilogue_;
  Type widestType_;
  int64_t width_ = 1;
  TileChoice best_;
};

} // namespace

TileChoice searchRegisterTiles(const LoopNest &nest, const Advisor &advisor) {
  const sdk::Engine *engine = advisor.machine().findEngine(TENON_ENGINE_VECTOR);
  const std::optional<uint32_t> registers = advisor.machine().findMemory(TENON_MEMORY_REGISTERS);
  if (!engine || !registers)
    return {};
  return RegisterSearch(nest, advisor, *engine, advisor.machine().memories[*registers]).run();
}

} // namespace tenon
