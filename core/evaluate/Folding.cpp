#include "core/evaluate/Folding.h"

#include "core/evaluate/Evaluator.h"
#include "core/tn/Constants.h"

#include <llvm/ADT/SetVector.h>

using namespace mlir;

namespace tenon {
namespace {

/// An op may store this many elements, whatever its inputs.
constexpr int64_t kSmallElements = 1024;
/// How much an op on stored constants may grow them. Padding a weight to a tile's width must fold.
constexpr int64_t kGrowthLimit = 64;
/// The largest tensor that is expanded only in order to fold a smaller user.
constexpr int64_t kTemporaryElements = 1 << 22;

int64_t elementCount(Value value) {
  return cast<ShapedType>(value.getType()).getNumElements();
}

/// A weight is quantized in order to be stored narrow.
bool dequantizesWeight(Operation *op) {
  auto composite = dyn_cast<tn::CompositeOp>(op);
  return composite && llvm::is_contained({"decode", "dequantize"}, composite.getName()) &&
         llvm::any_of(op->getResults(), [](Value v) { return elementCount(v) > kSmallElements; });
}

/// If `op` only rearranges a weight that has other users, ties its folded `copy` to that weight.
void tieToSource(Operation *op, tn::ConstantOp copy) {
  if (!isa<tn::TransposeOp, tn::ReshapeOp>(op))
    return;
  auto source = op->getOperand(0).getDefiningOp<tn::ConstantOp>();
  if (!source || !isa<DenseResourceElementsAttr>(source.getValue()))
    return;
  if (!source->hasOneUse() && !source->hasAttr(kTiedAttr))
    source->setAttr(kTiedAttr, DistinctAttr::create(UnitAttr::get(op->getContext())));
  if (const Attribute tie = source->getAttr(kTiedAttr))
    copy->setAttr(kTiedAttr, tie);
}

Operation *outermostAround(Operation *op) {
  while (op->getParentOp())
    op = op->getParentOp();
  return op;
}

class Folder {
public:
  explicit Folder(func::FuncOp function) : holders_(outermostAround(function)) {}
  void visit(Block &block);

private:
  void visit(Operation *op);
  bool isCandidate(Operation *op) const;
  int64_t storedElements(Operation *op) const;
  bool isWorthStoring(Operation *op) const;
  LogicalResult fold(Operation *op);
  void eraseWithUnusedProducers(Operation *root);

  /// For each value that depends only on constants, the size of the data that it comes from.
  DenseMap<Value, int64_t> storedElements_;
  tn::ResourceHolders holders_;
};

bool Folder::isCandidate(Operation *op) const {
  return isa_and_present<tn::TnDialect>(op->getDialect()) && isMemoryEffectFree(op) &&
         !tn::isBounded(op) &&
         llvm::all_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>) &&
         !dequantizesWeight(op) &&
         llvm::all_of(op->getOperands(), [&](Value v) { return storedElements_.contains(v); });
}

int64_t Folder::storedElements(Operation *op) const {
  int64_t total = 0;
  for (Value operand : op->getOperands()) {
    int64_t stored = storedElements_.at(operand);
    // The operands of other ops often share their data, which a sum would count again and again.
    total = isa<tn::ConcatOp>(op) ? total + stored : std::max(total, stored);
  }
  return total;
}

bool Folder::isWorthStoring(Operation *op) const {
  if (isa<tn::BroadcastOp>(op))
    return false;
  bool readsOnlyStored = llvm::all_of(
      op->getOperands(), [](Value operand) { return operand.getDefiningOp<tn::ConstantOp>(); });
  int64_t limit =
      std::max(storedElements(op), kSmallElements) * (readsOnlyStored ? kGrowthLimit : 1);
  return llvm::all_of(op->getResults(), [&](Value v) { return elementCount(v) <= limit; });
}

LogicalResult Folder::fold(Operation *op) {
  int64_t elementLimit = std::max(storedElements(op), kTemporaryElements);
  for (Value result : op->getResults())
    elementLimit = std::max(elementLimit, elementCount(result));
  Evaluator evaluator([](BlockArgument) { return std::nullopt; }, elementLimit);

  OpBuilder builder(op);
  for (Value result : op->getResults()) {
    std::optional<HostTensor> tensor = evaluator.valueOf(result);
    if (!tensor)
      return failure();
    auto constant = tn::ConstantOp::create(builder, op->getLoc(), tensor->toAttribute());
    tieToSource(op, constant);
    holders_.retain(constant);
    storedElements_[constant] = tensor->size();
    result.replaceAllUsesWith(constant);
  }
  eraseWithUnusedProducers(op);
  return success();
}

void Folder::eraseWithUnusedProducers(Operation *root) {
  llvm::SetVector<Operation *> pending;
  pending.insert(root);
  while (!pending.empty()) {
    Operation *op = pending.pop_back_val();
    if (!op->use_empty())
      continue;
    for (Value operand : op->getOperands())
      pending.insert(operand.getDefiningOp());
    for (Value result : op->getResults())
      storedElements_.erase(result);
    op->walk([&](tn::ConstantOp constant) { holders_.release(constant); });
    op->erase();
  }
}

void Folder::visit(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block.without_terminator()))
    visit(&op);
}

void Folder::visit(Operation *op) {
  if (isa<tn::IfOp, tn::LoopOp>(op) || (isa<tn::CompositeOp>(op) && !isCandidate(op))) {
    for (Region &region : op->getRegions())
      visit(region.front());
    return;
  }
  if (!isCandidate(op))
    return;
  if (op->use_empty())
    return eraseWithUnusedProducers(op);
  if (auto constant = dyn_cast<tn::ConstantOp>(op)) {
    storedElements_[constant] = elementCount(constant);
    return;
  }
  if (isWorthStoring(op) && succeeded(fold(op)))
    return;
  int64_t stored = storedElements(op);
  for (Value result : op->getResults())
    storedElements_[result] = std::min(stored, elementCount(result));
}

} // namespace

void foldConstants(func::FuncOp function) {
  Folder folder(function);
  for (Block &block : function)
    folder.visit(block);
}

} // namespace tenon
