#include "core/schedule/Schedule.h"

#include "core/exec/Ops.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>

using namespace mlir;

namespace tenon {

Loops loopsAcrossLanes(const LoopNest &nest, const Schedule &schedule, const Access &access) {
  return llvm::filter_to_vector(llvm::seq(nest.loopCount()), [&](unsigned loop) {
    return loop != schedule.lanes && access.uses(loop);
  });
}

Schedule Schedule::of(const LoopNest &nest) {
  auto attribute = nest.root->getAttrOfType<exec::ScheduleAttr>(exec::kScheduleAttr);
  return {to_vector(attribute.getTiles().asArrayRef()),
          llvm::to_vector_of<unsigned>(attribute.getOrder().asArrayRef()), attribute.getLanes(),
          attribute.getWidth()};
}

void Schedule::attach(const LoopNest &nest) const {
  Builder builder(nest.root);
  nest.root->setAttr(
      exec::kScheduleAttr,
      builder.getAttr<exec::ScheduleAttr>(
          builder.getDenseI64ArrayAttr(nest.extents), builder.getDenseI64ArrayAttr(tiles),
          builder.getDenseI64ArrayAttr(llvm::to_vector_of<int64_t>(order)), lanes, width));
}

int64_t Schedule::tileCount(const LoopNest &nest, ArrayRef<unsigned> loops) const {
  int64_t count = 1;
  for (const unsigned loop : loops)
    count *= tileCount(nest, loop);
  return count;
}

SmallVector<int64_t> packedShape(const LoopNest &nest, const Schedule &schedule,
                                 const Access &access) {
  SmallVector<int64_t> shape = {schedule.tileCount(nest, schedule.lanes)};
  for (const unsigned loop : loopsAcrossLanes(nest, schedule, access))
    shape.push_back(nest.extents[loop]);
  shape.push_back(schedule.tiles[schedule.lanes]);
  return shape;
}

TiledAccess tiledAccess(const LoopNest &nest, const Schedule &schedule, const Access &access) {
  if (!access.isPacked)
    return {access.offset, computeElementwiseMul(access.strides, schedule.tiles), access.strides};

  const SmallVector<int64_t> packedStrides = computeStrides(packedShape(nest, schedule, access));
  TiledAccess tiled;
  tiled.strides.assign(nest.loopCount(), 0);
  for (auto [index, loop] : llvm::enumerate(loopsAcrossLanes(nest, schedule, access)))
    tiled.strides[loop] = packedStrides[index + 1];
  tiled.strides[schedule.lanes] = 1;
  tiled.tileSteps = computeElementwiseMul(tiled.strides, schedule.tiles);
  tiled.tileSteps[schedule.lanes] = packedStrides.front();
  return tiled;
}

BlockArgument packableFactor(const LoopNest &nest, unsigned lanes) {
  if (!nest.isContraction() || !nest.isParallel(lanes))
    return {};
  auto [lhs, rhs] = *nest.reduction->factors;
  if (nest.read(lhs).uses(lanes) == nest.read(rhs).uses(lanes))
    return {};
  const BlockArgument factor = nest.read(lhs).uses(lanes) ? lhs : rhs;
  const unsigned buffer = *nest.read(factor).buffer;
  auto kernel = nest.root->getParentOfType<func::FuncOp>();
  const bool isPackable = kernel.getArgAttr(buffer, exec::kConstantAttr) &&
                          kernel.getArgument(buffer).hasOneUse() &&
                          nest.read(factor).borders.empty();
  return isPackable ? factor : BlockArgument();
}

SmallVector<int64_t> bufferSizesOf(func::FuncOp kernel) {
  SmallVector<int64_t> sizes = llvm::map_to_vector(
      bufferTypesOf(kernel), [](ShapedType type) { return type.getNumElements(); });
  for (const LoopNest &nest : loopNestsOf(kernel))
    for (const auto &[value, access] : nest.reads)
      if (access.isPacked)
        sizes[*access.buffer] = llvm::product_of(packedShape(nest, Schedule::of(nest), access));
  return sizes;
}

} // namespace tenon
