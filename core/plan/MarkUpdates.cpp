#include "core/plan/Plan.h"
#include "core/plan/Storage.h"

using namespace mlir;

namespace tenon {
namespace {

tn::ScatterOp scatterOf(ModuleOp kernel) {
  for (auto function : kernel.getOps<func::FuncOp>())
    for (const tn::ScatterOp scatter : function.getOps<tn::ScatterOp>())
      return scatter;
  return nullptr;
}

unsigned argumentNumber(Value argument) {
  return cast<BlockArgument>(argument).getArgNumber();
}

/// Gives a scatter of a matrix into itself another argument for its updates, since those must not
/// change as it runs.
void separateUpdates(tn::ScatterOp scatter, ArrayRef<exec::LaunchOp> launches) {
  auto function = scatter->getParentOfType<func::FuncOp>();
  const unsigned count = function.getNumArguments();
  (void)function.insertArgument(count, scatter.getType(), {}, scatter.getLoc());
  scatter.getUpdatesMutable().assign(function.getArgument(count));
  for (exec::LaunchOp launch : launches)
    launch.getInputsMutable().append(launch.getInputs()[argumentNumber(scatter.getData())]);
}

} // namespace

void markUpdates(func::FuncOp main) {
  const StepDevices devices(main);
  DenseMap<ModuleOp, SmallVector<exec::LaunchOp>> launchesOf;
  main.walk([&](exec::LaunchOp launch) { launchesOf[devices.kernelOf(launch)].push_back(launch); });

  Builder builder(main);
  for (const auto &[kernel, launches] : launchesOf) {
    tn::ScatterOp scatter = scatterOf(kernel);
    if (!scatter)
      continue;
    if (scatter.getUpdates() == scatter.getData())
      separateUpdates(scatter, launches);
    for (const exec::LaunchOp launch : launches)
      launch->setAttr(exec::kInPlaceAttr,
                      builder.getI64IntegerAttr(argumentNumber(scatter.getData())));
  }
}

} // namespace tenon
