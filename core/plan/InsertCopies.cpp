#include "core/plan/Plan.h"
#include "core/plan/Storage.h"

using namespace mlir;

namespace tenon {
namespace {

/// Calls `visit` for each use of `storage`, directly or through reshapes.
void forEachUse(Value storage, function_ref<void(OpOperand &)> visit) {
  for (OpOperand &use : storage.getUses()) {
    if (auto reshape = dyn_cast<tn::ReshapeOp>(use.getOwner()))
      forEachUse(reshape, visit);
    else
      visit(use);
  }
}

/// Whether a use of a value of `op`'s block, which may be nested, is over when `op` starts.
bool isBefore(OpOperand &use, Operation *op) {
  return op->getBlock()->findAncestorOpInBlock(*use.getOwner())->isBeforeInBlock(op);
}

/// Whether nothing needs the memory of a carried value once `op`, in the loop's body, starts.
bool isFreeBefore(BlockArgument carried, Operation *op) {
  bool isFree = true;
  SmallVector<Value> holders{carried};
  while (!holders.empty()) {
    forEachUse(holders.pop_back_val(), [&](OpOperand &use) {
      isFree &= isBefore(use, op);
      if (const Value successor = successorOf(use))
        holders.push_back(successor);
    });
  }
  return isFree;
}

class CopyInserter {
public:
  explicit CopyInserter(func::FuncOp main) : devices_(main) {}

  void visit(Operation *op) {
    for (OpOperand &operand : op->getOpOperands())
      if (const OpResult successor = successorOf(operand))
        if (const unsigned device = devices_.writtenOn(successor); !mayOverwrite(operand, device))
          copy(operand, device);
    if (auto yield = dyn_cast<tn::YieldOp>(op))
      visitYield(yield);
  }

private:
  /// A value from outside the block may be needed again, by the next iteration or after a branch.
  bool mayOverwrite(OpOperand &operand, unsigned device) const {
    Value storage = exec::storageOf(operand.get());
    Operation *step = operand.getOwner();
    if (storage.getDefiningOp<tn::ConstantOp>() || storage.getParentBlock() != step->getBlock() ||
        devices_.readOn(operand) != device)
      return false;
    bool isLast = true;
    forEachUse(storage, [&](OpOperand &use) { isLast &= &use == &operand || isBefore(use, step); });
    return isLast;
  }

  void visitYield(tn::YieldOp yield) {
    Block *block = yield->getBlock();
    auto homeOf = [&](OpOperand &operand) {
      return devices_.writtenOn(block->getParentOp()->getOpResult(operand.getOperandNumber()));
    };
    // A carried value that moves to another position is saved before its own is overwritten.
    for (OpOperand &operand : yield->getOpOperands()) {
      auto carried = dyn_cast<BlockArgument>(originOf(operand.get()));
      if (carried && carried.getOwner() == block &&
          carried.getArgNumber() != operand.getOperandNumber())
        copy(operand, homeOf(operand));
    }
    DenseSet<Value> taken;
    for (OpOperand &operand : yield->getOpOperands()) {
      const unsigned home = homeOf(operand);
      if (!mayStartInResult(operand, home) || !taken.insert(originOf(operand.get())).second)
        copy(operand, home);
    }
  }

  /// Whether a yielded value can be in the memory of its result from the moment that it is made.
  bool mayStartInResult(OpOperand &yielded, unsigned home) const {
    Block *block = yielded.getOwner()->getBlock();
    Value origin = originOf(yielded.get());
    if (origin.getParentBlock() != block || origin.getDefiningOp<tn::ConstantOp>() ||
        devices_.readOn(yielded) != home)
      return false;
    return isa<BlockArgument>(origin) || isa<tn::IfOp>(block->getParentOp()) ||
           isFreeBefore(block->getArgument(yielded.getOperandNumber()), origin.getDefiningOp());
  }

  static void copy(OpOperand &operand, unsigned device) {
    ImplicitLocOpBuilder builder(operand.getOwner()->getLoc(), operand.getOwner());
    operand.set(exec::TransferOp::create(builder, operand.get().getType(), operand.get(), device));
  }

  StepDevices devices_;
};

} // namespace

void insertCopies(func::FuncOp main) {
  CopyInserter inserter(main);
  main.walk([&](Operation *op) { inserter.visit(op); });
}

} // namespace tenon
