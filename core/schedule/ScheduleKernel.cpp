#include "core/exec/Ops.h"
#include "core/schedule/Scheduling.h"
#include "core/schedule/Search.h"

using namespace mlir;

namespace tenon {
namespace {

/// The fuse stage has split all that it can, so what does not fit is one group.
LogicalResult reportMisfit(const Chain &chain, const Advisor &advisor) {
  const LoopNest &nest = chain.back();
  InFlightDiagnostic error = emitError(nest.location());
  const std::string target = advisor.backend().name();
  if (chain.size() > 1)
    return error << "no block of these stitched groups fits '" << target << "'";
  if (advisor.machine().level == TENON_LEVEL_TILE)
    return error << explainMisfit(nest, advisor);
  return error << "'" << target << "' asks for loops, but describes no vector engine or registers";
}

} // namespace

LogicalResult scheduleKernel(ModuleOp kernel, const Scheduler &scheduler, hal::Search search) {
  const func::FuncOp function = statementsOf(kernel);
  if (!function)
    return success();
  const SmallVector<Chain, 1> chains = chainsOf(groupsOf(function));
  KernelSchedule schedule = scheduler.schedule(chains);
  const Advisor &advisor = scheduler.advisor();
  if (schedule.brokenLimit && !advisor.hasFailed())
    return emitError(kernel.getLoc())
           << "target '" << advisor.backend().name() << "': " << *schedule.brokenLimit;
  for (auto [chain, itsSchedule] : llvm::zip_equal(chains, schedule.chains)) {
    if (advisor.hasFailed())
      return failure();
    if (std::isinf(itsSchedule.nanoseconds))
      return reportMisfit(chain, advisor);
    for (auto [nest, chosen] : llvm::zip_equal(itsSchedule.nestsOf(chain), itsSchedule.nests))
      chosen = scheduler.refine(nest, chosen, search);
    itsSchedule.attach(chain);
  }
  // The kernel's time is that of the quick search's schedules.
  if (advisor.machine().level == TENON_LEVEL_TILE && search == hal::Search::Quick) {
    const int64_t cycles = std::llround(schedule.nanoseconds * advisor.machine().clockGhz);
    kernel->setAttr(exec::kPredictedAttr, Builder(kernel).getI64IntegerAttr(cycles));
  }
  return failure(advisor.hasFailed());
}

void addScratch(func::FuncOp main) {
  DenseMap<StringAttr, SmallVector<Type>> scratch;
  for (auto kernel : main->getParentOfType<ModuleOp>().getOps<ModuleOp>())
    if (const func::FuncOp function = statementsOf(kernel))
      for (const ScheduledChain &chain : scheduledChainsOf(function))
        llvm::append_range(scratch[kernel.getSymNameAttr()], chain.scratchTypes());

  main.walk([&](exec::LaunchOp launch) {
    const SmallVector<Type> extra = scratch.lookup(launch.getKernelAttr().getAttr());
    if (extra.empty())
      return;
    SmallVector<Type> types(launch.getResultTypes());
    types.append(extra);
    OpBuilder builder(launch);
    auto extended = exec::LaunchOp::create(builder, launch.getLoc(), types, launch.getKernelAttr(),
                                           launch.getInputs());
    launch->replaceAllUsesWith(extended.getResults().drop_back(extra.size()));
    launch.erase();
  });
}

} // namespace tenon
