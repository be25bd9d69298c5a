#include "core/exec/Ops.h"
#include "core/schedule/Scheduling.h"
#include "core/schedule/Search.h"

using namespace mlir;

namespace tenon {
namespace {

void adopt(const LoopNest &nest, const Schedule &schedule) {
  schedule.attach(nest);
  if (const Value factor = packableFactor(nest, schedule.lanes))
    nest.root->getParentOfType<func::FuncOp>().setArgAttr(
        *nest.read(factor).buffer, exec::kPackedAttr, UnitAttr::get(factor.getContext()));
}

LogicalResult scheduleTiles(ModuleOp kernel, ArrayRef<LoopNest> nests, const Backend &backend) {
  FailureOr<double> nanoseconds = backend.launchCost();
  if (failed(nanoseconds))
    return failure();
  for (const LoopNest &nest : nests) {
    const FailureOr<TileChoice> choice = searchScratchpadTiles(nest, backend);
    if (failed(choice))
      return failure();
    adopt(nest, choice->schedule);
    choice->staging.attach(nest);
    *nanoseconds += choice->nanoseconds;
  }
  const int64_t cycles = std::llround(*nanoseconds * backend.machine().clockGhz);
  kernel->setAttr(exec::kPredictedAttr, Builder(kernel).getI64IntegerAttr(cycles));
  return success();
}

} // namespace

LogicalResult scheduleKernel(ModuleOp kernel, const Backend &backend) {
  const func::FuncOp function = statementsOf(kernel);
  if (!function)
    return success();
  const SmallVector<LoopNest, 1> nests = loopNestsOf(function);
  if (backend.machine().level == TENON_LEVEL_TILE)
    return scheduleTiles(kernel, nests, backend);
  for (const LoopNest &nest : nests) {
    const FailureOr<Schedule> schedule = searchRegisterTiles(nest, backend);
    if (failed(schedule))
      return failure();
    adopt(nest, *schedule);
  }
  return success();
}

} // namespace tenon
