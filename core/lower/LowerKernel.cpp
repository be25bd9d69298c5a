#include "core/exec/Ops.h"
#include "core/lower/Lower.h"
#include "core/schedule/Chain.h"
#include "core/tn/Ops.h"

#include <mlir/IR/Dominance.h>
#include <mlir/Interfaces/LoopLikeInterface.h>
#include <mlir/Transforms/CSE.h>
#include <mlir/Transforms/LoopInvariantCodeMotionUtils.h>
#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace tenon {
namespace {

/// The lowerings emit each value where it is used, and leave the sharing to this.
void removeRedundancy(Operation *function) {
  IRRewriter rewriter(function->getContext());
  DominanceInfo dominance(function);
  eliminateCommonSubExpressions(rewriter, dominance, function);
  (void)runRegionDCE(rewriter, function->getRegions());
}

Operation *sequentialPrimitiveOf(ModuleOp kernel) {
  for (auto function : kernel.getOps<func::FuncOp>())
    for (Operation &op : function.getOps())
      if (tn::isSequential(&op))
        return &op;
  return nullptr;
}

/// Replaces `original` by its loop kernel, in the dialects that the plugin takes.
void finishLoops(func::FuncOp loops, Operation *original, const Backend &backend) {
  original->erase();
  removeRedundancy(loops);
  if (!backend.machine().workgroups)
    return;
  // A device's own compiler may be a weak one.
  loops.walk([](LoopLikeOpInterface loop) { moveLoopInvariantCode(loop); });
  removeRedundancy(loops);
  if (backend.isNative())
    return;
  exportToTile(loops, backend.machine());
  loops.erase();
}

} // namespace

LogicalResult lowerKernel(ModuleOp kernel, const Backend &backend) {
  const sdk::Machine &machine = backend.machine();
  if (Operation *primitive = sequentialPrimitiveOf(kernel)) {
    finishLoops(lowerSequential(primitive, machine), primitive->getParentOp(), backend);
    return success();
  }
  func::FuncOp statements = statementsOf(kernel);
  if (!statements)
    return success();
  auto isScheduled = [](const Group &group) { return group.back()->hasAttr(exec::kScheduleAttr); };
  if (!llvm::all_of(groupsOf(statements), isScheduled))
    return kernel.emitError("a kernel must be scheduled before it is lowered");

  if (machine.level == TENON_LEVEL_LOOP) {
    finishLoops(machine.workgroups ? lowerToWorkgroups(statements, machine)
                                   : lowerToVectors(statements, machine),
                statements, backend);
    return success();
  }
  const FailureOr<tile::KernelOp> tiles = lowerToTiles(statements, machine);
  if (failed(tiles))
    return failure();
  removeRedundancy(*tiles);
  statements.erase();
  return success();
}

} // namespace tenon
