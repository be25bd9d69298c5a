#include "core/schedule/Dataflow.h"
#include "core/schedule/Search.h"
#include "core/target/Types.h"
#include "core/tn/Types.h"

using namespace mlir;

namespace tenon {
namespace {

using Step = Dataflow::Step;

/// The sizes that cut a loop into 1, 2, 4... nearly equal tiles, in ascending order. Those above
/// `granule` are rounded up to a multiple of it.
SmallVector<int64_t> candidateSizes(int64_t extent, int64_t granule) {
  SmallVector<int64_t> sizes = {1};
  for (auto parts = static_cast<int64_t>(llvm::PowerOf2Ceil(extent)); parts >= 1; parts /= 2) {
    int64_t size = llvm::divideCeilSigned(extent, parts);
    if (size > granule)
      size = std::min<int64_t>(extent, llvm::alignTo(size, granule));
    if (size != sizes.back())
      sizes.push_back(size);
  }
  return sizes;
}

class ScratchpadSearch {
public:
  ScratchpadSearch(const LoopNest &nest, const Dataflow &dataflow, const Backend &backend)
      : nest_(nest), dataflow_(dataflow), machine_(backend.machine()), contest_(backend) {
    schedule_ = {SmallVector<int64_t>(nest.loopCount(), 1), nest.parallelLoops(), dataflow.lanes};
    for (const unsigned loop : llvm::seq(nest.loopCount()))
      candidates_.push_back(candidatesFor(loop));
    for (const sdk::Engine &engine : machine_.engines)
      if (engine.kind != TENON_ENGINE_MATRIX)
        maxRank_ = std::min<int64_t>(maxRank_, engine.maxRank);
    if (const Value factor = packableFactor(nest, dataflow.lanes))
      packedBuffer_ = nest.read(factor).buffer;
  }

  FailureOr<Schedule> run() {
    enumerate(0);
    return contest_.winner(nest_);
  }

private:
  SmallVector<int64_t> candidatesFor(unsigned loop) const {
    if (!dataflow_.matrix)
      return candidateSizes(nest_.extents[loop], 1);
    const Step &contract = dataflow_.reduction.back();
    const sdk::Intrinsic *step = machine_.engines[contract.engine].findIntrinsic(
        toElementType(dataflow_.buffers[contract.sources.front()].element));
    const auto &[m, n, k] = *dataflow_.matrix;
    for (auto [loops, granule] : {std::pair(&m, step->m), {&n, step->n}, {&k, step->k}})
      if (llvm::is_contained(*loops, loop))
        return candidateSizes(nest_.extents[loop], loop == loops->back() ? granule : 1);
    return {1};
  }

  /// Larger tiles only need more, so a loop's sizes end at the first one that does not fit.
  void enumerate(unsigned loop) {
    if (loop == nest_.loopCount())
      return contest_.offer(schedule_, estimate());
    for (const int64_t size : candidates_[loop]) {
      schedule_.tiles[loop] = size;
      if (!fits())
        break;
      enumerate(loop + 1);
    }
    schedule_.tiles[loop] = 1;
  }

  bool fits() const {
    auto hasAllowedRank = [&](const Dataflow::Buffer &buffer) {
      return llvm::count_if(buffer.loops,
                            [&](unsigned loop) { return schedule_.tiles[loop] > 1; }) <= maxRank_;
    };
    return llvm::all_of(dataflow_.buffers, hasAllowedRank) &&
           dataflow_.addresses(machine_, schedule_.tiles);
  }

  /// The time of the busiest core, with no credit for overlap between its engines.
  double estimate() {
    const int64_t tiles = schedule_.tileCount(nest_, schedule_.order);
    busyCores_ = std::min<int64_t>(tiles, machine_.cores);
    const auto waves = static_cast<double>(llvm::divideCeilSigned(tiles, busyCores_));
    const auto steps = static_cast<double>(schedule_.tileCount(nest_, nest_.reductionLoops()));
    return waves * (cost(dataflow_.prologue) + steps * cost(dataflow_.reduction) +
                    cost(dataflow_.epilogue));
  }

  double cost(ArrayRef<Step> steps) {
    double total = 0;
    for (const Step &step : steps)
      total += step.kind == Step::Kind::Copy ? contest_.cost(copyWork(step))
                                             : contest_.cost(tileWork(step));
    return total;
  }

  TenonCopyWork copyWork(const Step &step) const {
    const Dataflow::Buffer &source = dataflow_.buffers[step.sources.front()];
    const Dataflow::Buffer &target = dataflow_.buffers[step.target];
    const uint64_t elementBytes = tn::elementBytes(target.element);
    return {.from_memory = source.memory,
            .to_memory = target.memory,
            .bytes = volume(target.loops) * elementBytes,
            .run_bytes = std::min(runLength(source), runLength(target)) * elementBytes,
            .cores = busyCores_};
  }

  /// How many of the buffer's elements, in order, are adjacent in its memory.
  int64_t runLength(const Dataflow::Buffer &buffer) const {
    if (!buffer.access)
      return tileVolume(schedule_.tiles, buffer.loops);
    Access access = *buffer.access;
    access.isPacked = access.buffer == packedBuffer_;
    const TiledAccess tiled = tiledAccess(nest_, schedule_, access);
    int64_t length = 1;
    for (const unsigned loop : llvm::reverse(buffer.loops)) {
      if (schedule_.tiles[loop] > 1 && tiled.strides[loop] != length)
        break;
      length *= schedule_.tiles[loop];
    }
    return length;
  }

  TenonTileWork tileWork(const Step &step) const {
    if (step.kind == Step::Kind::Contract) {
      const auto &[m, n, k] = *dataflow_.matrix;
      return {.kind = TENON_TILE_CONTRACT,
              .engine = step.engine,
              .type = toElementType(dataflow_.buffers[step.sources.front()].element),
              .m = volume(m),
              .n = volume(n),
              .k = volume(k)};
    }
    const Dataflow::Buffer &domain =
        dataflow_.buffers[step.kind == Step::Kind::Reduce ? step.sources.front() : step.target];
    const uint64_t row = domain.loops.empty() ? 1 : schedule_.tiles[domain.loops.back()];
    const bool slow = isSlow(step.operation);
    return {.kind = TENON_TILE_MAP,
            .engine = step.engine,
            .type = toElementType(domain.element),
            .m = volume(domain.loops) / row,
            .n = row,
            .k = 1,
            .simple_operations = slow ? 0U : 1U,
            .slow_operations = slow ? 1U : 0U};
  }

  uint64_t volume(ArrayRef<unsigned> loops) const { return tileVolume(schedule_.tiles, loops); }

  const LoopNest &nest_;
  const Dataflow &dataflow_;
  const sdk::Machine &machine_;
  Contest contest_;
  Schedule schedule_;
  SmallVector<SmallVector<int64_t>> candidates_;
  int64_t maxRank_ = INT64_MAX;
  std::optional<unsigned> packedBuffer_;
  uint32_t busyCores_ = 1;
};

} // namespace

FailureOr<Schedule> searchScratchpadTiles(const LoopNest &nest, const Backend &backend) {
  llvm::Expected<Dataflow> dataflow = planDataflow(nest, backend.machine());
  if (!dataflow)
    return emitError(nest.root->getLoc()) << toString(dataflow.takeError());
  return ScratchpadSearch(nest, *dataflow, backend).run();
}

} // namespace tenon
