#include "core/schedule/Workgroup.h"

#include "core/schedule/Describe.h"
#include "core/tn/Types.h"

#include <numeric>

using namespace mlir;

namespace tenon {
namespace {

/// Each round costs two barriers, and each partial result in it a load.
constexpr int64_t kMostCombined = 16;

int64_t reservedWordsOf(const LoopNest &nest) {
  return static_cast<int64_t>(nest.allotment.reservedBytes) / kWordBytes;
}

StagedFactor stage(const LoopNest &nest, const Tiling &tiling, Value value) {
  const Access &access = nest.read(value);
  const unsigned step = nest.loopCount() - 1;
  StagedFactor factor{.value = value};
  factor.loops = llvm::filter_to_vector(llvm::seq(nest.loopCount()), [&](unsigned loop) {
    return access.uses(loop) && (loop == step || tiling.tiles[loop] > 1);
  });

  // A term is a row, with the lanes innermost, so that threads read it without bank conflicts.
  factor.strides.assign(nest.loopCount(), 0);
  Loops row(ArrayRef(factor.loops).drop_back());
  std::ranges::sort(row, {}, [&](unsigned loop) { return std::pair(loop == nest.lanes, loop); });
  int64_t pitch = 1;
  for (const unsigned loop : llvm::reverse(row))
    factor.strides[loop] = std::exchange(pitch, pitch * tiling.tiles[loop]);

  const SmallVector<int64_t> strides = tiledAccess(nest, tiling, access).strides;
  std::ranges::sort(factor.loops, {},
                    [&](unsigned loop) { return std::pair(-std::abs(strides[loop]), loop); });
  const unsigned along = factor.loops.back();
  if (isContiguous(nest, tiling, access, along))
    factor.width = std::gcd(widthAlong(nest, along, tiling.width), tiling.tiles[along]);
  factor.vectorCount = tileVolume(tiling.tiles, factor.loops) / factor.width;

  // Threads that load along the terms write a column, which a longer pitch spreads over the banks.
  factor.strides[step] = llvm::alignTo(pitch, tiling.width) + (along == step ? tiling.width : 0);
  factor.words = factor.strides[step] * tiling.tiles[step] * wordsOf(value.getType());
  return factor;
}

} // namespace

int64_t wordsOf(Type element) {
  return llvm::divideCeilSigned(tn::elementBytes(element), kWordBytes);
}

int64_t widestVectorOf(const LoopNest &nest, const sdk::Machine &machine) {
  const sdk::Memory &registers = machine.memories[*machine.findMemory(TENON_MEMORY_REGISTERS)];
  const int64_t elementBytes = wordsOf(widestTypeOf(nest)) * kWordBytes;
  return std::max<int64_t>(1, static_cast<int64_t>(registers.alignment) / elementBytes);
}

int64_t widthAlong(const LoopNest &nest, unsigned loop, int64_t most) {
  if (!nest.isParallel(loop) && nest.boundedExtents[loop])
    return 1;
  return std::gcd(most, std::gcd(nest.extents[loop], nest.shortExtents[loop]));
}

int64_t perThread(const LoopNest &nest, const Tiling &tiling, unsigned loop) {
  return tiling.tiles[loop] / tiling.threads[loop] / (loop == nest.lanes ? tiling.width : 1);
}

std::optional<unsigned> splitLoopOf(const LoopNest &nest, const Tiling &tiling) {
  for (const unsigned loop : nest.reductionLoops())
    if (tiling.threads[loop] > 1)
      return loop;
  return std::nullopt;
}

SmallVector<int64_t> combiningRounds(int64_t threads) {
  SmallVector<int64_t> rounds;
  for (; threads > 1; threads /= rounds.back())
    rounds.push_back(std::min(threads, kMostCombined));
  return rounds;
}

SmallVector<StagedFactor, 2> stagedFactorsOf(const LoopNest &nest, const Tiling &tiling) {
  SmallVector<StagedFactor, 2> factors;
  if (!tiling.isStaged)
    return factors;
  int64_t end = reservedWordsOf(nest);
  for (const Value value : *nest.reduction->factors) {
    StagedFactor &factor = factors.emplace_back(stage(nest, tiling, value));
    factor.address = std::exchange(end, end + factor.words);
  }
  return factors;
}

int64_t scratchpadWordsOf(const LoopNest &nest, const Tiling &tiling) {
  int64_t words = reservedWordsOf(nest);
  for (const StagedFactor &factor : stagedFactorsOf(nest, tiling))
    words += factor.words;
  if (const std::optional<unsigned> split = splitLoopOf(nest, tiling))
    words += tileVolume(tiling.tiles, nest.parallelLoops()) * tiling.threads[*split] *
             wordsOf(nest.reduction->result.getType());
  return words;
}

int64_t iterationsOf(const LoopNest &nest, const Tiling &tiling) {
  int64_t inner = tiling.isStaged ? tiling.tiles.back() + 1 : 0;
  for (const unsigned loop : llvm::reverse(llvm::seq(nest.parallelCount, nest.loopCount())))
    inner = tiling.tileCount(nest, loop) * (inner + 1) + 1;
  return inner + 1;
}

} // namespace tenon
