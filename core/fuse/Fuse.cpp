#include "core/fuse/Fuse.h"

using namespace mlir;

namespace tenon {

void Kernel::sort() {
  llvm::sort(ops, std::mem_fn(&Operation::isBeforeInBlock));
  llvm::sort(groups,
             [](const Group &a, const Group &b) { return a.back()->isBeforeInBlock(b.back()); });
}

LogicalResult formKernels(func::FuncOp main, hal::FusionLevel level,
                          ArrayRef<Scheduler> schedulers) {
  const Arbiter arbiter(level, schedulers);
  const auto machines = llvm::map_to_vector(
      schedulers, [](const Scheduler &scheduler) { return &scheduler.machine(); });
  if (level > hal::FusionLevel::None) {
    applyWinograd(main, machines);
    prepareDotProducts(main, machines);
  }
  lowerToLinalg(main, machines);
  fuseProducers(main, arbiter);
  splitEpilogues(main, arbiter);
  Partition partition = formGroups(main, arbiter);
  stitchKernels(partition, TENON_FUSION_MEMORY, arbiter);
  stitchKernels(partition, TENON_FUSION_PARALLEL, arbiter);
  outlineKernels(main, partition);
  return failure(arbiter.hasFailed());
}

} // namespace tenon
