#include "core/exec/Ops.h"
#include "core/lower/Lower.h"
#include "core/schedule/Chain.h"
#include "core/tn/Ops.h"

#include <mlir/IR/Dominance.h>
#include <mlir/Transforms/CSE.h>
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

} // namespace

LogicalResult lowerKernel(ModuleOp kernel, const Backend &backend) {
  if (Operation *primitive = sequentialPrimitiveOf(kernel)) {
    removeRedundancy(lowerSequential(primitive));
    primitive->getParentOp()->erase();
    return success();
  }
  func::FuncOp statements = statementsOf(kernel);
  if (!statements)
    return success();
  auto isScheduled = [](const Group &group) { return group.back()->hasAttr(exec::kScheduleAttr); };
  if (!llvm::all_of(groupsOf(statements), isScheduled))
    return kernel.emitError("a kernel must be scheduled before it is lowered");

  if (backend.machine().level == TENON_LEVEL_LOOP) {
    removeRedundancy(lowerToVectors(statements));
  } else {
    const FailureOr<tile::KernelOp> tiles = lowerToTiles(statements, backend.machine());
    if (failed(tiles))
      return failure();
    removeRedundancy(*tiles);
  }
  statements.erase();
  return success();
}

} // namespace tenon
