#include "core/schedule/Search.h"
#include "core/target/Types.h"
#include "core/tn/Ops.h"

using namespace mlir;

namespace tenon {
namespace {

/// Beyond this many vectors in a row, a tile only makes more code.
constexpr int64_t kMaxVectors = 4;
/// The share of a cache that a working set may fill before its lines start to evict each other.
constexpr double kUsableCache = 0.6;
/// Caches fill while the core computes. This much of the shorter of the two still adds to the time.
constexpr double kUnhiddenShare = 0.25;

/// A tile is some vectors along the lanes loop and, for a reduction, some rows along another loop.
class RegisterSearch {
public:
  RegisterSearch(const LoopNest &nest, const Backend &backend, const sdk::Engine &engine,
                 const sdk::Memory &registers)
      : nest_(nest), machine_(backend.machine()), contest_(backend),
        engine_(&engine - machine_.engines.data()),
        registerCount_(static_cast<int64_t>(registers.size / registers.alignment)),
        epilogue_(nest.expression(nest.stored)), widestType_(nest.stored.getType()) {
    if (nest.reduction)
      term_ = nest.expression(nest.reduction->term);
    for (const Value value : llvm::concat<Value>(term_, epilogue_))
      if (tn::elementBytes(value.getType()) > tn::elementBytes(widestType_))
        widestType_ = value.getType();
    width_ = std::max<int64_t>(1, static_cast<int64_t>(registers.alignment) /
                                      tn::elementBytes(widestType_));
  }

  FailureOr<Schedule> run() {
    for (const unsigned lanes : llvm::reverse(llvm::seq(nest_.loopCount()))) {
      const int64_t vectorsInLoop = llvm::divideCeilSigned(nest_.extents[lanes], width_);
      const int64_t mostVectors = std::min(nest_.reduction ? kMaxVectors : 1, vectorsInLoop);
      for (int64_t vectors = 1; vectors <= mostVectors; ++vectors)
        offerRows(lanes, vectors);
    }
    return contest_.winner(nest_);
  }

private:
  void offerRows(unsigned lanes, int64_t vectors) {
    Schedule schedule{SmallVector<int64_t>(nest_.loopCount(), 1), nest_.parallelLoops(), lanes,
                      width_};
    schedule.tiles[lanes] = std::min(nest_.extents[lanes], vectors * width_);
    packed_ = packableFactor(nest_, lanes);
    offerOrders(schedule);
    if (!nest_.isContraction())
      return;

    // Each accumulator has a register, as do one row of one factor and one element of the other.
    const int64_t mostRows = (registerCount_ - vectors - 1) / vectors;
    for (const unsigned loop : nest_.parallelLoops()) {
      if (loop == lanes)
        continue;
      for (int64_t rows = 2; rows <= std::min(mostRows, nest_.extents[loop]); ++rows) {
        schedule.tiles[loop] = rows;
        offerOrders(schedule);
      }
      schedule.tiles[loop] = 1;
    }
  }

  /// The result's own order, and each that brings one loop to the outside.
  void offerOrders(Schedule schedule) {
    const double compute = computeCost(schedule);
    for (const unsigned outermost : nest_.parallelLoops()) {
      schedule.order = nest_.parallelLoops();
      std::rotate(schedule.order.begin(), schedule.order.begin() + outermost,
                  schedule.order.begin() + outermost + 1);
      const double traffic = trafficCost(schedule);
      contest_.offer(schedule,
                     std::max(compute, traffic) + kUnhiddenShare * std::min(compute, traffic));
    }
  }

  /// Sums over the whole tiles and the remainders, which are compiled at their own sizes.
  double computeCost(const Schedule &schedule) {
    SmallVector<int64_t> sizes = schedule.tiles;
    return sumOverTiles(schedule, sizes, 0);
  }

  double sumOverTiles(const Schedule &schedule, SmallVector<int64_t> &sizes, unsigned loop) {
    if (loop == nest_.parallelCount)
      return tileCost(schedule, sizes);
    sizes[loop] = schedule.tiles[loop];
    const int64_t wholeTiles = nest_.extents[loop] / sizes[loop];
    const double cost = static_cast<double>(wholeTiles) * sumOverTiles(schedule, sizes, loop + 1);
    sizes[loop] = nest_.extents[loop] % schedule.tiles[loop];
    return sizes[loop] == 0 ? cost : cost + sumOverTiles(schedule, sizes, loop + 1);
  }

  double tileCost(const Schedule &schedule, ArrayRef<int64_t> sizes) {
    const unsigned lanes = schedule.lanes;
    const int64_t resultLanes = nest_.isParallel(lanes) ? sizes[lanes] : 1;
    const int64_t rows = tileVolume(sizes, nest_.parallelLoops()) / resultLanes;
    TenonTileWork epilogue = mapWork(epilogue_, lanes, rows, resultLanes);
    epilogue.simple_operations += accessOperations(nest_.write, lanes, resultLanes);
    if (!nest_.reduction)
      return contest_.cost(epilogue);

    // Folding the lanes of an accumulator into one takes a shuffle and an operation for each
    // halving.
    if (!nest_.isParallel(lanes))
      epilogue.simple_operations += 2 * llvm::Log2_64_Ceil(sizes[lanes]);
    const int64_t steps = schedule.tileCount(nest_, nest_.reductionLoops());
    if (isOuterProduct(schedule))
      return contest_.cost(epilogue) + contest_.cost(productWork(rows, sizes[lanes], steps));
    TenonTileWork terms = mapWork(term_, lanes, rows * steps, sizes[lanes]);
    terms.simple_operations += 1;
    // However little a step does, it waits for the step before it, as a product's does.
    const double latency = contest_.cost(productWork(rows, sizes[lanes], steps));
    return contest_.cost(epilogue) + std::max(latency, contest_.cost(terms));
  }

  /// Whether each step multiplies contiguous vectors that all rows share by a scalar for each row.
  bool isOuterProduct(const Schedule &schedule) const {
    if (!nest_.isContraction() || !nest_.isParallel(schedule.lanes))
      return false;
    auto [scalars, vectors] = *nest_.reduction->factors;
    if (nest_.read(scalars).uses(schedule.lanes))
      std::swap(scalars, vectors);
    auto isShared = [&](unsigned loop) {
      return loop == schedule.lanes || schedule.tiles[loop] == 1 || !nest_.read(vectors).uses(loop);
    };
    return !nest_.read(scalars).uses(schedule.lanes) &&
           (vectors == packed_ || nest_.read(vectors).strides[schedule.lanes] == 1) &&
           llvm::all_of(nest_.parallelLoops(), isShared);
  }

  TenonTileWork productWork(uint64_t m, uint64_t n, uint64_t k) const {
    return {.kind = TENON_TILE_CONTRACT,
            .engine = engine_,
            .type = toElementType(widestType_),
            .m = m,
            .n = n,
            .k = k};
  }

  TenonTileWork mapWork(ArrayRef<Value> values, unsigned lanes, uint64_t m, int64_t n) const {
    TenonTileWork work = productWork(m, n, 1);
    work.kind = TENON_TILE_MAP;
    for (const Value value : values) {
      if (nest_.reads.contains(value))
        work.simple_operations +=
            value == packed_ ? 1 : readOperations(nest_.read(value), lanes, n);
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
  double trafficCost(const Schedule &schedule) {
    double total = 0;
    uint32_t above = 0;
    for (auto [index, memory] : llvm::enumerate(machine_.memories)) {
      if (memory.kind != TENON_MEMORY_CACHE)
        continue;
      const uint64_t bytes = traffic(schedule, kUsableCache * static_cast<double>(memory.size));
      const auto cache = static_cast<uint32_t>(index);
      total += contest_.cost(TenonCopyWork{.from_memory = above,
                                           .to_memory = cache,
                                           .bytes = bytes,
                                           .run_bytes = bytes,
                                           .cores = 1});
      above = cache;
    }
    return total;
  }

  /// Grows the working set from one tile outward. While one iteration of a loop fits the cache,
  /// what the next iteration shares with it is still there. Each loop outside reloads everything.
  uint64_t traffic(const Schedule &schedule, double capacity) const {
    SmallVector<int64_t> sizes = nest_.extents;
    for (const unsigned loop : schedule.order)
      sizes[loop] = schedule.tiles[loop];
    ArrayRef<unsigned> outer = schedule.order;
    for (; !outer.empty() && static_cast<double>(footprint(sizes)) <= capacity;
         outer = outer.drop_back())
      sizes[outer.back()] = nest_.extents[outer.back()];
    return footprint(sizes) * schedule.tileCount(nest_, outer);
  }

  int64_t footprint(ArrayRef<int64_t> sizes) const {
    int64_t bytes = elementsTouched(nest_.write, sizes) * tn::elementBytes(nest_.stored.getType());
    for (const auto &[value, access] : nest_.reads)
      bytes += elementsTouched(access, sizes) * tn::elementBytes(value.getType());
    return bytes;
  }

  const LoopNest &nest_;
  const sdk::Machine &machine_;
  Contest contest_;
  uint32_t engine_;
  int64_t registerCount_;
  SmallVector<Value> term_;
  SmallVector<Value> epilogue_;
  Type widestType_;
  int64_t width_ = 1;
  /// The factor that is packed under the lanes loop now being tried.
  Value packed_;
};

} // namespace

FailureOr<Schedule> searchRegisterTiles(const LoopNest &nest, const Backend &backend) {
  const sdk::Engine *engine = backend.machine().findEngine(TENON_ENGINE_VECTOR);
  const std::vector<sdk::Memory> &memories = backend.machine().memories;
  const auto registers = std::ranges::find(memories, TENON_MEMORY_REGISTERS, &sdk::Memory::kind);
  if (!engine || registers == memories.end())
    return emitError(nest.root->getLoc())
           << "'" << backend.name()
           << "' asks for loops, but describes no vector engine or registers";
  return RegisterSearch(nest, backend, *engine, *registers).run();
}

} // namespace tenon
