#include "core/graph/Passes.h"
#include "core/tn/Ops.h"

#include <mlir/Transforms/LoopInvariantCodeMotionUtils.h>

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_HOISTINVARIANTS
#include "core/graph/Passes.h.inc"

namespace {

bool usesAny(Operation *op, const DenseSet<uint64_t> &symbols) {
  return llvm::any_of(tn::symbolsUsedBy(op), [&](uint64_t used) { return symbols.contains(used); });
}

void hoistFrom(tn::LoopOp loop) {
  DenseSet<uint64_t> boundInside;
  loop.walk([&](tn::BindOp bind) { boundInside.insert(bind.getSymbol()); });
  auto isOutside = [&](Value value, Region *body) {
    return !body->isAncestor(value.getParentRegion());
  };
  auto mayLeave = [&](Operation *op, Region *) {
    auto staysInside = [&](Operation *part) {
      return usesAny(part, boundInside) ? WalkResult::interrupt() : WalkResult::advance();
    };
    // An inner loop might never end, where the outer one would not have run it.
    return isMemoryEffectFree(op) && !isa<tn::LoopOp, tn::IfOp>(op) &&
           !op->walk(staysInside).wasInterrupted();
  };
  moveLoopInvariantCode({&loop.getBodyRegion()}, isOutside, mayLeave,
                        [&](Operation *op, Region *) { op->moveBefore(loop); });
}

struct HoistInvariants : impl::HoistInvariantsBase<HoistInvariants> {
  void runOnOperation() override { getOperation().walk(hoistFrom); }
};

} // namespace
} // namespace tenon
