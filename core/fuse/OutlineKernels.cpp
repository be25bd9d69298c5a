#include "core/exec/Ops.h"
#include "core/fuse/Fuse.h"
#include "core/fuse/Statements.h"
#include "core/fuse/Symbols.h"
#include "core/tn/Constants.h"

#include <llvm/ADT/StringMap.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/IRMapping.h>
#include <mlir/IR/Iterators.h>
#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace tenon {
namespace {

/// The ops of one kernel in program order. The last one gives its results.
using Group = SmallVector<Operation *>;

void collectGroup(Operation *op, hal::FusionLevel level, Group &group) {
  while (auto insert = dyn_cast<tensor::InsertSliceOp>(op)) {
    group.push_back(insert);
    collectGroup(insert.getSource().getDefiningOp(), level, group);
    op = insert.getDest().getDefiningOp();
  }
  if (isa<tensor::EmptyOp>(op))
    return;
  group.push_back(op);
  if (auto statement = dyn_cast<Statement>(op))
    if (const Statement anchor = findAnchor(statement, level))
      group.push_back(anchor);
}

/// Whether a kernel holds its own copy of the operand's producer, instead of taking an argument.
bool isRematerialized(OpOperand &operand) {
  Operation *producer = operand.get().getDefiningOp();
  if (isa_and_nonnull<tensor::EmptyOp, tensor::ExtractSliceOp, tensor::PadOp>(producer))
    return true;
  auto statement = dyn_cast<Statement>(operand.getOwner());
  if (!statement || !tn::splatValue(operand.get()))
    return false;
  return statement.isDpsInit(&operand) || !contractionFactors(statement);
}

/// Copies a group into a new function, adding an argument for each value that it takes from
/// outside.
class KernelBuilder {
public:
  KernelBuilder(ModuleOp kernel, const Group &group, const Symbols &symbols)
      : builder_(kernel.getBodyRegion()) {
    function_ =
        func::FuncOp::create(builder_, kernel.getLoc(), "kernel", builder_.getFunctionType({}, {}));
    builder_.setInsertionPointToEnd(function_.addEntryBlock());
    Operation *last = nullptr;
    for (Operation *op : group) {
      last = clone(op);
      internal_.map(op->getResults(), last->getResults());
    }
    func::ReturnOp::create(builder_, kernel.getLoc(), last->getResults());
    for (const unsigned symbol : renumberSymbols())
      addArgument(symbols.valueOf(symbol, exec::deviceOf(kernel)));
    function_.setType(
        builder_.getFunctionType(function_.front().getArgumentTypes(), last->getResultTypes()));
    for (auto [index, input] : llvm::enumerate(inputs()))
      if (exec::storageOf(input).getDefiningOp<tn::ConstantOp>())
        function_.setArgAttr(index, exec::kConstantAttr, builder_.getUnitAttr());
  }

  ArrayRef<Value> inputs() const { return inputs_; }

private:
  Operation *clone(Operation *op) {
    Operation *copy = op->clone();
    copy->removeAttr(exec::kDeviceAttr);
    copy->walk([&](Operation *user) {
      for (OpOperand &operand : user->getOpOperands())
        if (!copy->isAncestor(operand.get().getParentBlock()->getParentOp()))
          operand.set(import(operand));
    });
    return builder_.insert(copy);
  }

  Value import(OpOperand &operand) {
    const Value outer = operand.get();
    if (internal_.contains(outer))
      return internal_.lookup(outer);
    if (isRematerialized(operand))
      return clone(outer.getDefiningOp())->getResult(0);
    if (!arguments_.contains(outer))
      arguments_.map(outer, addArgument(outer));
    return arguments_.lookup(outer);
  }

  Value addArgument(Value outer) {
    inputs_.push_back(outer);
    return function_.front().addArgument(outer.getType(), outer.getLoc());
  }

  /// Numbers the statements' symbols from 0, and gives the model's number for each.
  SmallVector<unsigned> renumberSymbols() {
    SmallVector<unsigned> used;
    DenseMap<AffineExpr, AffineExpr> renumbered;
    auto bounded = llvm::filter_to_vector(function_.getOps<Statement>(), [](Statement statement) {
      return statement->hasAttr(exec::kExtentsAttr);
    });
    auto extentsOf = [](Statement statement) {
      return statement->getAttrOfType<AffineMapAttr>(exec::kExtentsAttr).getValue();
    };
    for (const Statement statement : bounded)
      for (const AffineExpr extent : extentsOf(statement).getResults())
        extent.walk([&](AffineExpr part) {
          auto symbol = dyn_cast<AffineSymbolExpr>(part);
          if (symbol &&
              renumbered.try_emplace(part, builder_.getAffineSymbolExpr(used.size())).second)
            used.push_back(symbol.getPosition());
        });
    for (const Statement statement : bounded)
      statement->setAttr(exec::kExtentsAttr, AffineMapAttr::get(extentsOf(statement).replace(
                                                 renumbered, 0, used.size())));
    return used;
  }

  OpBuilder builder_;
  func::FuncOp function_;
  IRMapping internal_;
  IRMapping arguments_;
  SmallVector<Value> inputs_;
};

/// Keeps one of each distinct kernel, in the model's module.
class KernelTable {
public:
  explicit KernelTable(ModuleOp model) : model_(model) {}

  FlatSymbolRefAttr intern(OwningOpRef<ModuleOp> kernel) {
    auto [entry, isNew] = names_.try_emplace(exec::structureOf(*kernel));
    if (isNew) {
      kernel->setName("kernel_" + std::to_string(names_.size() - 1));
      entry->second = FlatSymbolRefAttr::get(kernel->getSymNameAttr());
      model_.push_back(kernel.release());
    }
    return entry->second;
  }

private:
  ModuleOp model_;
  llvm::StringMap<FlatSymbolRefAttr> names_;
};

Location fusedLocation(const Group &group) {
  SetVector<Location> locations;
  for (Operation *member : group)
    member->walk([&](Operation *op) { locations.insert(op->getLoc()); });
  return FusedLoc::get(group.front()->getContext(), locations.getArrayRef());
}

void outline(const Group &group, const Symbols &symbols, KernelTable &kernels) {
  Operation *root = group.back();
  const Location location = fusedLocation(group);
  OwningOpRef<ModuleOp> kernel = ModuleOp::create(location);
  exec::setDevice(*kernel, exec::deviceOf(root));
  const KernelBuilder body(*kernel, group, symbols);

  OpBuilder builder(root);
  root->replaceAllUsesWith(exec::LaunchOp::create(
      builder, location, root->getResultTypes(), kernels.intern(std::move(kernel)), body.inputs()));
  for (Operation *op : llvm::reverse(group))
    op->erase();
}

} // namespace

Statement findAnchor(Statement consumer, hal::FusionLevel level) {
  Statement anchor;
  if (isReduction(consumer))
    return anchor;
  for (OpOperand *operand : consumer.getDpsInputOperands()) {
    auto producer = operand->get().getDefiningOp<Statement>();
    if (producer && isReduction(producer) && producer->hasOneUse() &&
        mayFuse(level, producer, consumer) && readsEachElementOnce(*operand) &&
        (!anchor || anchor->isBeforeInBlock(producer)))
      anchor = producer;
  }
  return anchor;
}

void outlineKernels(func::FuncOp main, hal::FusionLevel level, Machines machines) {
  // Consumers come first, so that each takes its anchor before that becomes a kernel of its own.
  SmallVector<Group> groups;
  DenseSet<Operation *> grouped;
  main.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (!op->hasAttr(exec::kDeviceAttr) || isa<tn::BindOp>(op) || grouped.contains(op))
      return;
    Group &group = groups.emplace_back(stitchRows(op, level, *machines[exec::deviceOf(op)]));
    if (group.empty())
      collectGroup(op, level, group);
    llvm::sort(group, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
    grouped.insert_range(group);
  });

  KernelTable kernels(main->getParentOfType<ModuleOp>());
  const Symbols symbols(main);
  for (const Group &group : llvm::reverse(groups))
    outline(group, symbols, kernels);
  main.walk([](tn::BindOp bind) { bind.erase(); });
  IRRewriter rewriter(main.getContext());
  (void)runRegionDCE(rewriter, main.getBody());
}

} // namespace tenon
