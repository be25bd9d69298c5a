#include "core/exec/Ops.h"
#include "core/schedule/Scheduling.h"
#include "core/schedule/Search.h"

using namespace mlir;

namespace tenon {

LogicalResult scheduleKernel(ModuleOp kernel, const Backend &backend) {
  func::FuncOp function = statementsOf(kernel);
  if (!function)
    return success();
  for (const LoopNest &nest : loopNestsOf(function)) {
    const FailureOr<Schedule> schedule = backend.machine().level == TENON_LEVEL_TILE
                                             ? searchScratchpadTiles(nest, backend)
                                             : searchRegisterTiles(nest, backend);
    if (failed(schedule))
      return failure();
    schedule->attach(nest);
    if (const Value factor = packableFactor(nest, schedule->lanes))
      function.setArgAttr(*nest.read(factor).buffer, exec::kPackedAttr,
                          UnitAttr::get(kernel.getContext()));
  }
  return success();
}

} // namespace tenon
