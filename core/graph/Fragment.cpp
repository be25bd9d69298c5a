#include "core/graph/Fragment.h"

#include "core/graph/Matching.h"
#include "core/tn/Constants.h"

#include <mlir/IR/IRMapping.h>

using namespace mlir;

namespace tenon::graph {

std::optional<Fragment> Fragment::between(ArrayRef<Value> leaves, Value root) {
  Fragment fragment(leaves, root);
  if (!fragment.collect(root) || fragment.ops_.empty())
    return std::nullopt;
  auto isMember = [&](Operation *op) { return fragment.ops_.contains(op); };
  for (Operation *op : llvm::drop_end(fragment.ops_)) {
    const bool isPrivate =
        op->getBlock() == root.getParentBlock() && llvm::all_of(op->getUsers(), isMember);
    if (!isPrivate && !fragment.isShareable(op))
      return std::nullopt;
  }
  return fragment;
}

std::optional<unsigned> Fragment::leafIndexOf(Value value) const {
  const auto *leaf = llvm::find(leaves_, value);
  if (leaf == leaves_.end() && !tn::splatValue(value))
    leaf = llvm::find_if(leaves_, [&](Value x) { return x && unshaped(x) == unshaped(value); });
  return leaf == leaves_.end() ? std::nullopt : std::optional(leaf - leaves_.begin());
}

bool Fragment::collect(Value value) {
  Operation *op = value.getDefiningOp();
  if (leafIndexOf(value) || ops_.contains(op))
    return true;
  if (!op || (op->getNumOperands() == 0 && !tn::splatValue(value)) ||
      !llvm::all_of(op->getOperands(), [&](Value operand) { return collect(operand); }))
    return false;
  ops_.insert(op);
  return true;
}

/// A splat or a repeated leaf costs nothing to copy.
bool Fragment::isShareable(Operation *op) const {
  return tn::splatValue(op->getResult(0)) ||
         (isa<tn::BroadcastOp>(op) && leafIndexOf(op->getOperand(0)));
}

Location Fragment::location() const {
  SmallVector<Location> locations;
  for (Operation *op : ops_)
    if (!isShareable(op))
      locations.push_back(op->getLoc());
  return FusedLoc::get(root_.getContext(), locations);
}

Value Fragment::repeat(OpBuilder &builder, ValueRange standIns) const {
  IRMapping copies;
  for (Operation *op : ops_) {
    for (const Value operand : op->getOperands()) {
      if (copies.contains(operand))
        continue;
      Value standIn = standIns[leafIndexOf(operand).value()];
      // What later converts an argument then belongs to a node that reads it.
      if (isa<BlockArgument>(standIn))
        standIn.setLoc(op->getLoc());
      copies.map(operand, Expressions(builder, op->getLoc()).reshape(standIn, operand.getType()));
    }
    builder.clone(*op, copies);
  }
  return copies.lookup(root_);
}

void Fragment::replaceByComposite(StringRef name, ValueRange inputs,
                                  ArrayRef<NamedAttribute> parameters) const {
  OpBuilder builder(root_.getDefiningOp());
  Expressions e(builder, location());
  const Value result =
      e.composite(name, inputs, parameters, [&](ValueRange own) { return repeat(builder, own); });
  Value(root_).replaceAllUsesWith(result);
}

} // namespace tenon::graph
