#include "core/schedule/Tiling.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>

using namespace mlir;

namespace tenon {

Loops loopsAcrossLanes(const LoopNest &nest, const Access &access) {
  return llvm::filter_to_vector(llvm::seq(nest.loopCount()), [&](unsigned loop) {
    return loop != nest.lanes && access.uses(loop);
  });
}

int64_t Tiling::tileCount(const LoopNest &nest, ArrayRef<unsigned> loops) const {
  int64_t count = 1;
  for (const unsigned loop : loops)
    count *= tileCount(nest, loop);
  return count;
}

SmallVector<int64_t> packedShape(const LoopNest &nest, const Tiling &tiling, const Access &access) {
  SmallVector<int64_t> shape = {tiling.tileCount(nest, nest.lanes)};
  for (const unsigned loop : loopsAcrossLanes(nest, access))
    shape.push_back(nest.extents[loop]);
  shape.push_back(tiling.tiles[nest.lanes]);
  return shape;
}

TiledAccess tiledAccess(const LoopNest &nest, const Tiling &tiling, const Access &access) {
  if (!access.isPacked)
    return {access.offset, computeElementwiseMul(access.strides, tiling.tiles), access.strides};

  const SmallVector<int64_t> packedStrides = computeStrides(packedShape(nest, tiling, access));
  TiledAccess tiled;
  tiled.strides.assign(nest.loopCount(), 0);
  for (auto [index, loop] : llvm::enumerate(loopsAcrossLanes(nest, access)))
    tiled.strides[loop] = packedStrides[index + 1];
  tiled.strides[nest.lanes] = 1;
  tiled.tileSteps = computeElementwiseMul(tiled.strides, tiling.tiles);
  tiled.tileSteps[nest.lanes] = packedStrides.front();
  return tiled;
}

bool isContiguous(const LoopNest &nest, const Tiling &tiling, const Access &access, unsigned loop) {
  const int64_t stride =
      access.isPacked ? tiledAccess(nest, tiling, access).strides[loop] : access.strides[loop];
  return access.tensor && stride == 1 && !nest.gathersAlong(access, loop);
}

} // namespace tenon
