#include "core/schedule/Tiling.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>

using namespace mlir;

namespace tenon {

Loops loopsOf(const LoopNest &nest, const Access &access) {
  return llvm::filter_to_vector(llvm::seq(nest.loopCount()),
                                [&](unsigned loop) { return access.uses(loop); });
}

int64_t Tiling::tileCount(const LoopNest &nest, ArrayRef<unsigned> loops) const {
  int64_t count = 1;
  for (const unsigned loop : loops)
    count *= tileCount(nest, loop);
  return count;
}

SmallVector<int64_t> packedShape(const LoopNest &nest, const Tiling &tiling, const Access &access) {
  SmallVector<int64_t> shape;
  for (const unsigned loop : loopsOf(nest, access))
    shape.push_back(loop == nest.lanes ? tiling.tileCount(nest, loop) : nest.extents[loop]);
  shape.back() = llvm::divideCeilSigned(shape.back(), tiling.depth) * tiling.depth;
  shape.push_back(tiling.tiles[nest.lanes]);
  return shape;
}

TiledAccess tiledAccess(const LoopNest &nest, const Tiling &tiling, const Access &access) {
  if (!access.isPacked)
    return {access.offset, computeElementwiseMul(access.strides, tiling.tiles), access.strides};

  const SmallVector<int64_t> packedStrides = computeStrides(packedShape(nest, tiling, access));
  TiledAccess tiled;
  tiled.strides.assign(nest.loopCount(), 0);
  for (auto [loop, stride] : llvm::zip(loopsOf(nest, access), packedStrides))
    tiled.strides[loop] = stride;
  tiled.tileSteps = computeElementwiseMul(tiled.strides, tiling.tiles);
  tiled.tileSteps[nest.lanes] = std::exchange(tiled.strides[nest.lanes], tiling.depth);
  return tiled;
}

int64_t panelSize(const LoopNest &nest, const Tiling &tiling) {
  int64_t size = tiling.tiles[nest.lanes];
  for (const unsigned loop : nest.reductionLoops())
    size *= nest.read(nest.vectorFactor()).uses(loop) ? nest.extents[loop] : 1;
  return size;
}

Loops panelReaders(const LoopNest &nest, const Tiling &tiling) {
  const Access &factor = nest.read(nest.vectorFactor());
  unsigned first = nest.parallelCount;
  while (first > 0 && (!factor.uses(first - 1) || tiling.tileCount(nest, first - 1) == 1))
    --first;
  return llvm::to_vector(llvm::seq(first, nest.parallelCount));
}

const sdk::Intrinsic *dotProductOf(const sdk::Machine &machine) {
  const sdk::Engine *engine = machine.findEngine(TENON_ENGINE_VECTOR);
  if (!engine || machine.level != TENON_LEVEL_LOOP || machine.workgroups)
    return nullptr;
  const auto found = llvm::find_if(engine->intrinsics, [](const sdk::Intrinsic &intrinsic) {
    return intrinsic.k > 1 && intrinsic.accumulatorType == TENON_TYPE_I32;
  });
  return found == engine->intrinsics.end() ? nullptr : &*found;
}

bool isContiguous(const LoopNest &nest, const Tiling &tiling, const Access &access, unsigned loop) {
  const int64_t stride =
      access.isPacked ? tiledAccess(nest, tiling, access).strides[loop] : access.strides[loop];
  return access.tensor && stride == 1 && !nest.gathersAlong(access, loop);
}

} // namespace tenon
