#include "core/schedule/Schedule.h"

#include "core/exec/Ops.h"

using namespace mlir;

namespace tenon {
namespace {

DenseI64ArrayAttr toAttribute(Builder &builder, ArrayRef<unsigned> loops) {
  return builder.getDenseI64ArrayAttr(llvm::to_vector_of<int64_t>(loops));
}

Loops toLoops(DenseI64ArrayAttr loops) {
  return llvm::to_vector_of<unsigned>(loops.asArrayRef());
}

void attachToNest(const LoopNest &nest, const NestSchedule &schedule) {
  Operation *root = nest.group.back();
  Builder builder(root);
  const LoopOrder &order = schedule.order;
  const ArrayRef<int64_t> threads = schedule.tiling.threads;
  root->setAttr(
      exec::kScheduleAttr,
      builder.getAttr<exec::ScheduleAttr>(
          toAttribute(builder, order.loops),
          builder.getDenseI64ArrayAttr(nest.inOrder(order).extents),
          builder.getDenseI64ArrayAttr(schedule.tiling.tiles), order.lanes, schedule.tiling.width,
          threads.empty() ? nullptr : builder.getDenseI64ArrayAttr(threads),
          schedule.tiling.isStaged, schedule.tiling.depth, builder.getStringAttr(order.branch)));
  root->setAttr(exec::kTimeAttr, builder.getF32FloatAttr(static_cast<float>(schedule.nanoseconds)));
  if (schedule.staging)
    schedule.staging->attach(root);
}

ScheduledNest scheduled(const LoopNest &nest) {
  Operation *root = nest.group.back();
  auto attribute = root->getAttrOfType<exec::ScheduleAttr>(exec::kScheduleAttr);
  NestSchedule schedule;
  schedule.order = {toLoops(attribute.getOrder()), attribute.getLanes(),
                    attribute.getBranch().str()};
  schedule.tiling = {to_vector(attribute.getTiles().asArrayRef()), attribute.getWidth()};
  if (const DenseI64ArrayAttr threads = attribute.getThreads())
    schedule.tiling.threads = to_vector(threads.asArrayRef());
  schedule.tiling.isStaged = attribute.getStaged();
  schedule.tiling.depth = attribute.getDepth();
  schedule.staging = Staging::of(root);
  if (auto time = root->getAttrOfType<FloatAttr>(exec::kTimeAttr))
    schedule.nanoseconds = time.getValueAsDouble();
  return {nest.inOrder(schedule.order), schedule};
}

Blocking blockingOf(const Chain &chain) {
  auto bandOf = [](const LoopNest &nest) {
    return nest.group.back()->getAttrOfType<exec::BandAttr>(exec::kBandAttr);
  };
  const exec::BandAttr band = bandOf(chain.front());
  return {
      llvm::map_to_vector<0>(
          chain, [&](const LoopNest &nest) { return toLoops(bandOf(nest).getLoops()); }),
      to_vector(band.getExtents().asArrayRef()),
      to_vector(band.getBlocks().asArrayRef()),
      band.getBranch().str(),
      band.getReserved(),
      band.getWord(),
      llvm::map_to_vector(chain, [&](const LoopNest &nest) { return bandOf(nest).getSpills(); })};
}

/// A loop runs to its bound unless all the nests agree on its extent.
AffineExpr boundedExtentOf(const Chain &chain, const Blocking &blocking, unsigned row) {
  auto extents = llvm::map_to_vector(llvm::seq(chain.size()), [&](size_t index) {
    return chain[index].boundedExtents[blocking.loops[index][row]];
  });
  return llvm::all_equal(extents) ? extents.front() : AffineExpr();
}

ScheduledChain scheduled(Chain chain) {
  auto cores = chain.front().group.back()->getAttrOfType<DenseI64ArrayAttr>(exec::kCoresAttr);
  ScheduledChain result{.cores = {cores[0], cores[1]}};
  if (chain.size() == 1) {
    chain.front().allotment.cores = result.cores.count;
    result.nests.push_back(scheduled(chain.front()));
    return result;
  }
  const Blocking &blocking = result.blocking.emplace(blockingOf(chain));
  result.locals = Locals(chain, blocking);
  for (const unsigned row : llvm::seq(blocking.depth()))
    result.boundedExtents.push_back(boundedExtentOf(chain, blocking, row));
  for (const unsigned index : llvm::seq(chain.size()))
    result.nests.push_back(scheduled(cutToBlock(chain, index, blocking, result.locals)));
  return result;
}

} // namespace

Chain ChainSchedule::nestsOf(const Chain &chain) const {
  if (!blocking) {
    Chain alone = chain;
    alone.front().allotment = {cores.count, otherCores};
    return alone;
  }
  const Locals locals(chain, *blocking);
  return llvm::map_to_vector<1>(llvm::seq(chain.size()), [&](unsigned index) {
    LoopNest nest = cutToBlock(chain, index, *blocking, locals);
    nest.allotment.otherCores = otherCores;
    return nest;
  });
}

void ChainSchedule::attach(const Chain &chain) const {
  for (auto [index, nest, schedule] : llvm::enumerate(nestsOf(chain), nests)) {
    Operation *root = nest.group.back();
    Builder builder(root);
    root->setAttr(exec::kCoresAttr, builder.getDenseI64ArrayAttr({cores.first, cores.count}));
    attachToNest(nest, schedule);
    if (blocking)
      root->setAttr(exec::kBandAttr,
                    builder.getAttr<exec::BandAttr>(toAttribute(builder, blocking->loops[index]),
                                                    builder.getDenseI64ArrayAttr(blocking->extents),
                                                    builder.getDenseI64ArrayAttr(blocking->sizes),
                                                    blocking->reservedBytes, blocking->wordBytes,
                                                    blocking->spills[index],
                                                    builder.getStringAttr(blocking->branch)));
  }
}

SmallVector<ShapedType> ScheduledChain::scratchTypes() const {
  return llvm::map_to_vector(locals.scratch, [&](const auto &perCore) -> ShapedType {
    return RankedTensorType::get({cores.count, perCore.second}, perCore.first);
  });
}

ScheduledNest ScheduledNest::inShortBlock() const {
  ScheduledNest result = *this;
  result.nest.extents = nest.shortExtents;
  for (auto [size, extent] : llvm::zip_equal(result.schedule.tiling.tiles, nest.shortExtents))
    size = std::min(size, extent);
  // With fewer tiles, more factors would be kept than there is room for.
  if (result.schedule.staging)
    result.schedule.staging->keepsFactors = false;
  return result;
}

SmallVector<ScheduledChain, 1> scheduledChainsOf(func::FuncOp kernel) {
  return llvm::map_to_vector<1>(chainsOf(groupsOf(kernel)),
                                [](Chain &chain) { return scheduled(std::move(chain)); });
}

} // namespace tenon
