#include "core/exec/Ops.h"
#include "core/place/Place.h"
#include "core/place/WorkloadBuilder.h"

using namespace mlir;

namespace tenon {

LogicalResult predictRun(func::FuncOp main, ArrayRef<Scheduler> schedulers) {
  const SymbolTable kernels(main->getParentOp());
  WorkloadBuilder builder(main, schedulers);
  Placement placement;
  bool knowsEnergy = true;
  main.walk([&](exec::LaunchOp launch) {
    const auto kernel = kernels.lookup<ModuleOp>(launch.getKernel());
    const hal::Cost cost = exec::costOf(kernel);
    knowsEnergy &= cost.joules.has_value();
    placement.push_back(exec::deviceOf(kernel));
    Workload::Node node;
    node.options.resize(schedulers.size());
    node.options[placement.back()] = {.alone = Price::of(cost)};
    builder.add(launch, std::move(node));
  });
  const FailureOr<Workload> workload = std::move(builder).finish();
  if (failed(workload))
    return failure();
  const Price run = Predictor(*workload).predict(placement).run;
  exec::setCost(main->getParentOp(),
                {run.nanoseconds, knowsEnergy ? std::optional(run.joules) : std::nullopt});
  return success();
}

} // namespace tenon
