#include "core/schedule/PriceWorkgroups.h"

#include "core/schedule/Describe.h"
#include "core/target/Types.h"
#include "core/tn/Types.h"

using namespace mlir;

namespace tenon {
namespace {

/// About what a thread spends on indices: to find its place in a tile, and in each step.
constexpr TenonOperations kTileOverhead{.simple = 12};
constexpr TenonOperations kStepOverhead{.simple = 1};
/// The three times never overlap in full. This much of the core's work always adds.
constexpr double kUnhiddenShare = 0.1;

/// How many adjacent elements there are in a box.
int64_t runOf(ArrayRef<int64_t> strides, ArrayRef<int64_t> sizes) {
  SmallVector<std::pair<int64_t, int64_t>> loops;
  for (auto [stride, size] : llvm::zip_equal(strides, sizes))
    loops.emplace_back(std::abs(stride), size);
  llvm::sort(loops);
  int64_t run = 1;
  for (auto [stride, size] : loops)
    run += stride <= run ? stride * (size - 1) : 0;
  return run;
}

int64_t vectorsOf(const LoopNest &nest, const Tiling &tiling, unsigned loopCount) {
  int64_t vectors = 1;
  for (const unsigned loop : llvm::seq(loopCount))
    vectors *= perThread(nest, tiling, loop);
  return vectors;
}

} // namespace

/// A thread issues its loads together, so it waits for the slowest.
void WorkgroupPricer::Load::add(const Load &part, double times) {
  instructions += part.instructions * times;
  traffic += part.traffic * times;
  latency = std::max(latency, part.latency);
}

WorkgroupPricer::WorkgroupPricer(const LoopNest &nest, const Advisor &advisor)
    : nest_(nest), advisor_(advisor), machine_(advisor.machine()),
      scratchpad_(*machine_.findMemory(TENON_MEMORY_SCRATCHPAD)),
      registers_(*machine_.findMemory(TENON_MEMORY_REGISTERS)),
      type_(toElementType(widestTypeOf(nest))), perTerm_(operationsPerTerm(nest)),
      perResult_(operationsPerResult(nest)) {
  auto addReads = [&](Value root, SmallVector<Use> &uses) {
    for (const Value value : nest.expression(root))
      if (nest.reads.contains(value) && nest.read(value).tensor)
        uses.push_back(useOf(nest.read(value), value));
  };
  if (nest.reduction)
    addReads(nest.reduction->term, termUses_);
  addReads(nest.stored, resultUses_);
  for (const Access &write : nest.writes)
    resultUses_.push_back(useOf(write, nest.stored));

  // A group's cost is for the whole machine, of which a block has one core.
  const uint64_t bytes = bytesTouched(nest, nest.extents, /*isLocal=*/false);
  memoryTime_ =
      advisor.cost(TenonGroupWork{.type = type_, .bytes = bytes * (nest.allotment.otherCores + 1)});
}

WorkgroupPricer::Use WorkgroupPricer::useOf(const Access &access, Value value) const {
  auto varies = [&](unsigned loop) {
    return access.uses(loop) || nest_.gathersAlong(access, loop);
  };
  return {&access, tn::elementBytes(value.getType()),
          llvm::map_to_vector(llvm::seq(nest_.loopCount()), varies),
          access.isPacked ||
              (access.strides[nest_.lanes] == 1 && !nest_.gathersAlong(access, nest_.lanes))};
}

double WorkgroupPricer::nanoseconds(const Tiling &tiling) const {
  Load tile = finish(tiling);
  if (nest_.reduction) {
    const auto steps = static_cast<double>(tiling.tileCount(nest_, nest_.reductionLoops()));
    const Load each = tiling.isStaged ? stagedStep(tiling) : step(tiling);
    const double waiting = tile.latency + steps * each.latency;
    tile.add(each, steps);
    tile.latency = waiting;
  }

  const int64_t tiles = tiling.tileCount(nest_, nest_.parallelLoops());
  const int64_t perCore = llvm::divideCeilSigned(tiles, nest_.allotment.cores);
  const uint64_t room = machine_.memories[scratchpad_].size / kWordBytes;
  const int64_t fitting = room / std::max<int64_t>(scratchpadWordsOf(nest_, tiling), 1);
  // One workgroup runs all the tiles of a block.
  const int64_t overlapped = nest_.allotment.reservedBytes > 0
                                 ? 1
                                 : std::min<int64_t>(fitting, machine_.workgroups->resident);
  const double working = static_cast<double>(perCore) * std::max(tile.instructions, tile.traffic);
  const double waiting =
      static_cast<double>(llvm::divideCeilSigned(perCore, overlapped)) * tile.latency;
  return std::max({working, waiting, memoryTime_}) + kUnhiddenShare * working;
}

WorkgroupPricer::Load WorkgroupPricer::step(const Tiling &tiling) const {
  const TenonTileKind kind = nest_.isContraction() ? TENON_TILE_CONTRACT : TENON_TILE_MAP;
  Load load;
  load.instructions =
      arithmetic(kind, perTerm_, vectorsOf(nest_, tiling, nest_.loopCount()), tiling.width) +
      arithmetic(TENON_TILE_MAP, kStepOverhead, 1, 1);
  for (const Use &use : termUses_)
    load.add(access(use, tiling, tiling.width), 1);
  return load;
}

WorkgroupPricer::Load WorkgroupPricer::stagedStep(const Tiling &tiling) const {
  const int64_t depth = tiling.tiles.back();
  Load load;
  load.instructions = arithmetic(TENON_TILE_CONTRACT, perTerm_,
                                 vectorsOf(nest_, tiling, nest_.loopCount()), tiling.width) +
                      arithmetic(TENON_TILE_MAP, kTileOverhead, 1, 1);
  for (const StagedFactor &factor : stagedFactorsOf(nest_, tiling)) {
    const Use &use = *llvm::find_if(
        termUses_, [&](const Use &other) { return other.access == &nest_.read(factor.value); });
    const int64_t rounds = llvm::divideCeilSigned(factor.vectorCount, machine_.workgroups->threads);
    load.add(instruction(use.access->isLocal ? scratchpad_ : 0, factor.width * use.elementBytes),
             static_cast<double>(rounds));
    load.add(traffic(use, tiling, tiling.tiles), 1);

    int64_t reads = depth;
    for (const unsigned loop : nest_.parallelLoops())
      reads *= use.varies[loop] ? perThread(nest_, tiling, loop) : 1;
    const int64_t width = use.varies[nest_.lanes] ? tiling.width : 1;
    load.add(instruction(scratchpad_, width * kWordBytes), static_cast<double>(reads));
    load.add(instruction(scratchpad_, kWordBytes), static_cast<double>(rounds * factor.width));
  }
  load.latency += 2 * instruction(scratchpad_, kWordBytes).latency;
  return load;
}

/// Combining the partial results, and the epilogue.
WorkgroupPricer::Load WorkgroupPricer::finish(const Tiling &tiling) const {
  const int64_t vectors = vectorsOf(nest_, tiling, nest_.parallelCount);
  const int64_t width = nest_.isParallel(nest_.lanes) ? tiling.width : 1;
  Load load;
  load.instructions = arithmetic(TENON_TILE_MAP, perResult_, vectors, width) +
                      arithmetic(TENON_TILE_MAP, kTileOverhead, 1, 1);
  for (const Use &use : resultUses_)
    load.add(access(use, tiling, width), 1);
  if (!nest_.isParallel(nest_.lanes))
    load.instructions += arithmetic(TENON_TILE_MAP, {.simple = 1}, vectors * tiling.width, 1);
  if (const std::optional<unsigned> split = splitLoopOf(nest_, tiling)) {
    const Load word = instruction(scratchpad_, width * kWordBytes);
    for (const int64_t combined : combiningRounds(tiling.threads[*split])) {
      load.instructions += word.instructions * static_cast<double>(vectors * (combined + 1));
      load.latency += 2 * word.latency;
    }
  }
  return load;
}

/// All of one step's or one epilogue's instructions for it, on vectors of `width`.
WorkgroupPricer::Load WorkgroupPricer::access(const Use &use, const Tiling &tiling,
                                              int64_t width) const {
  int64_t count = 1;
  for (const unsigned loop : llvm::seq(nest_.loopCount()))
    count *= use.varies[loop] ? perThread(nest_, tiling, loop) : 1;
  const int64_t lanes = use.varies[nest_.lanes] ? width : 1;
  const int64_t together = use.isContiguous ? lanes : 1;

  Load load;
  const int64_t instructions = count * lanes / together;
  load.add(instruction(use.access->isLocal ? scratchpad_ : 0, together * use.elementBytes),
           static_cast<double>(instructions));
  SmallVector<int64_t> sizes = tiling.threads;
  sizes[nest_.lanes] *= lanes;
  load.add(traffic(use, tiling, sizes), static_cast<double>(count));
  return load;
}

/// The threads touch a box of these sizes at once, and their adjacent elements coalesce.
WorkgroupPricer::Load WorkgroupPricer::traffic(const Use &use, const Tiling &tiling,
                                               ArrayRef<int64_t> sizes) const {
  if (use.access->isLocal)
    return {};
  SmallVector<int64_t> box;
  int64_t gathered = 1;
  for (auto [loop, size] : llvm::enumerate(sizes)) {
    box.push_back(std::min(size, nest_.extents[loop]));
    gathered *= use.varies[loop] && !use.access->uses(loop) ? box.back() : 1;
  }
  const int64_t run = runOf(use.access->isPacked ? tiledAccess(nest_, tiling, *use.access).strides
                                                 : use.access->strides,
                            box);
  const int64_t elements = elementsTouched(*use.access, box) * gathered;
  const Duration time = advisor_.duration(
      TenonCopyWork{.from_memory = 0,
                    .to_memory = scratchpad_,
                    .bytes = static_cast<uint64_t>(elements * use.elementBytes),
                    .run_bytes = static_cast<uint64_t>(std::min(run, elements) * use.elementBytes),
                    .cores = machine_.cores});
  return {.traffic = time.total - time.latency};
}

WorkgroupPricer::Load WorkgroupPricer::instruction(uint32_t memory, int64_t bytes) const {
  const Duration time = advisor_.duration(
      TenonCopyWork{.from_memory = memory,
                    .to_memory = registers_,
                    .bytes = static_cast<uint64_t>(bytes) * machine_.workgroups->threads,
                    .run_bytes = static_cast<uint64_t>(bytes),
                    .cores = machine_.cores});
  return {.instructions = time.total - time.latency, .latency = time.latency};
}

double WorkgroupPricer::arithmetic(TenonTileKind kind, TenonOperations operations, int64_t vectors,
                                   int64_t width) const {
  const auto engine = machine_.findEngine(TENON_ENGINE_VECTOR) - machine_.engines.data();
  return advisor_.cost(
      TenonTileWork{.kind = kind,
                    .engine = static_cast<uint32_t>(engine),
                    .type = type_,
                    .m = static_cast<uint64_t>(vectors) * machine_.workgroups->threads,
                    .n = static_cast<uint64_t>(width),
                    .k = 1,
                    .simple_operations = operations.simple,
                    .slow_operations = operations.slow});
}

} // namespace tenon
