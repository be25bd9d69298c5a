#include "core/exec/Ops.h"
#include "core/schedule/Describe.h"
#include "core/schedule/EstimateWork.h"
#include "core/schedule/Scheduling.h"
#include "core/schedule/Search.h"
#include "core/tn/Ops.h"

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

void recordMacs(ModuleOp kernel, uint64_t macs) {
  if (macs != 0)
    kernel->setAttr(exec::kMacsAttr, Builder(kernel).getI64IntegerAttr(static_cast<int64_t>(macs)));
}

uint64_t countMacs(ArrayRef<Chain> chains) {
  uint64_t macs = 0;
  for (const Chain &chain : chains)
    for (const LoopNest &nest : chain)
      macs += workOf(nest, nest.extents).macs;
  return macs;
}

/// For a kernel that is one sequential primitive or one claimed op.
LogicalResult predictWhole(ModuleOp kernel, const Advisor &advisor) {
  for (auto function : kernel.getOps<func::FuncOp>()) {
    for (Operation &op : function.front().without_terminator()) {
      if (!tn::isSequential(&op) && !advisor.backend().owns(&op))
        continue;
      TenonGroupWork work = estimateWork(&op);
      for (const BlockArgument argument : function.getArguments())
        if (const auto encoded = function.getArgAttrOfType<IntegerAttr>(argument.getArgNumber(),
                                                                        exec::kEncodedBytesAttr))
          work.bytes += encoded.getInt() - tn::tensorBytes(cast<ShapedType>(argument.getType()));
      exec::setCost(kernel, advisor.kernelPrice(work));
      recordMacs(kernel, work.macs);
      op.removeAttr(exec::kWorkAttr);
    }
  }
  return failure(advisor.hasFailed());
}

/// The energy is that of the groups before they are tiled.
std::optional<double> predictJoules(ArrayRef<Chain> chains, const Advisor &advisor) {
  std::optional<double> sum;
  for (const Chain &chain : chains) {
    for (const LoopNest &nest : chain) {
      const TenonGroupWork work = workOf(nest, nest.extents);
      const std::optional<double> joules =
          (sum ? advisor.price(work) : advisor.kernelPrice(work)).joules;
      if (!joules)
        return std::nullopt;
      sum = sum.value_or(0) + *joules;
    }
  }
  return sum;
}

} // namespace

LogicalResult scheduleKernel(ModuleOp kernel, const Scheduler &scheduler, hal::Search search) {
  const func::FuncOp function = statementsOf(kernel);
  if (!function)
    return predictWhole(kernel, scheduler.advisor());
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
  recordMacs(kernel, countMacs(chains));
  // The kernel's time is that of the quick search's schedules.
  exec::setCost(kernel, {schedule.nanoseconds, predictJoules(chains, advisor)});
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
