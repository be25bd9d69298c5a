#include "core/exec/Ops.h"
#include "core/fuse/Fuse.h"
#include "core/fuse/Symbols.h"
#include "core/tn/Ops.h"

#include <llvm/ADT/StringMap.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/IRMapping.h>
#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace tenon {
namespace {

/// Whether a kernel holds its own copy of the operand's producer, instead of taking an argument.
bool isRematerialized(OpOperand &operand) {
  Operation *producer = operand.get().getDefiningOp();
  if (isa_and_nonnull<tensor::EmptyOp, tensor::ExtractSliceOp, tensor::PadOp>(producer))
    return true;
  return isa<Statement>(operand.getOwner()) && inlinedValueOf(operand);
}

/// All that the last op gives, and what else is read outside the kernel.
SmallVector<Value> resultsOf(const Kernel &kernel) {
  const StatementSet members(llvm::from_range, kernel.ops);
  auto isOutside = [&](const Reader &reader) { return !members.contains(reader.op); };
  SmallVector<Value> results;
  for (Operation *op : kernel.ops)
    for (const Value result : op->getResults())
      if (op == kernel.ops.back() || llvm::any_of(readersOf(result), isOutside))
        results.push_back(result);
  return results;
}

/// Copies a kernel's ops into a new function, adding an argument for each value that they take from
/// outside.
class KernelBuilder {
public:
  KernelBuilder(ModuleOp module, const Kernel &kernel, ValueRange results, const Symbols &symbols)
      : builder_(module.getBodyRegion()) {
    function_ =
        func::FuncOp::create(builder_, module.getLoc(), "kernel", builder_.getFunctionType({}, {}));
    builder_.setInsertionPointToEnd(function_.addEntryBlock());
    for (Operation *op : kernel.ops) {
      auto statement = dyn_cast<Statement>(op);
      isInProduct_ = statement && contractionFactors(statement);
      isClaimed_ = !statement && !isa<tn::TnDialect, tensor::TensorDialect>(op->getDialect());
      internal_.map(op->getResults(), clone(op)->getResults());
    }
    for (int64_t number = 1; number < std::ssize(kernel.groups); ++number)
      for (Statement statement : kernel.groups[number])
        internal_.lookup(statement.getResult(0))
            .getDefiningOp()
            ->setAttr(exec::kGroupAttr, builder_.getI64IntegerAttr(number));
    func::ReturnOp::create(
        builder_, module.getLoc(),
        llvm::map_to_vector(results, [&](Value result) { return internal_.lookup(result); }));
    for (const unsigned symbol : renumberSymbols())
      addArgument(symbols.valueOf(symbol, exec::deviceOf(module)));
    function_.setType(
        builder_.getFunctionType(function_.front().getArgumentTypes(), results.getTypes()));
    for (auto [index, input] : llvm::enumerate(inputs()))
      if (isConstant(input))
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
    // A plugin counts on an argument for each operand, even for equal ones.
    if (isClaimed_)
      return addArgument(outer);
    if (internal_.contains(outer))
      return internal_.lookup(outer);
    if (isRematerialized(operand))
      return clone(outer.getDefiningOp())->getResult(0);
    // A constant factor may be packed, and each product has its own form.
    if (isInProduct_ && isConstant(outer))
      return addArgument(outer);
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
  bool isInProduct_ = false;
  bool isClaimed_ = false;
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

Location fusedLocation(ArrayRef<Operation *> members) {
  SetVector<Location> locations;
  for (Operation *member : members)
    member->walk([&](Operation *op) { locations.insert(op->getLoc()); });
  return FusedLoc::get(members.front()->getContext(), locations.getArrayRef());
}

/// Erases the slices, borders and reshapes of `tensor` that nothing reads, and moves the others
/// after `launch`.
void settleViews(Value tensor, Operation *launch) {
  for (Operation *user : llvm::to_vector(tensor.getUsers())) {
    if (!isa<tensor::ExtractSliceOp, tensor::PadOp, tn::ReshapeOp>(user))
      continue;
    settleViews(user->getResult(0), launch);
    if (user->use_empty())
      user->erase();
    else if (user->getBlock() == launch->getBlock() && user->isBeforeInBlock(launch))
      user->moveAfter(launch);
  }
}

void outline(const Kernel &kernel, const Symbols &symbols, KernelTable &table) {
  Operation *last = kernel.ops.back();
  const Location location = fusedLocation(kernel.ops);
  const SmallVector<Value> results = resultsOf(kernel);
  OwningOpRef<ModuleOp> module = ModuleOp::create(location);
  exec::setDevice(*module, exec::deviceOf(last));
  const KernelBuilder body(*module, kernel, results, symbols);

  OpBuilder builder(last);
  auto launch = exec::LaunchOp::create(builder, location, ValueRange(results).getTypes(),
                                       table.intern(std::move(module)), body.inputs());
  IRMapping outputs;
  outputs.map(results, launch.getResults());
  for (Operation *op : llvm::reverse(kernel.ops)) {
    for (Value result : op->getResults()) {
      settleViews(result, launch);
      if (outputs.contains(result))
        result.replaceAllUsesWith(outputs.lookup(result));
    }
    op->erase();
  }
}

} // namespace

void outlineKernels(func::FuncOp main, const Partition &partition) {
  DenseMap<Operation *, const Kernel *> places;
  for (const Kernel &kernel : partition)
    places[kernel.ops.back()] = &kernel;
  SmallVector<const Kernel *> inOrder;
  main.walk([&](Operation *op) {
    if (const Kernel *kernel = places.lookup(op))
      inOrder.push_back(kernel);
  });

  KernelTable table(main->getParentOfType<ModuleOp>());
  const Symbols symbols(main);
  for (const Kernel *kernel : inOrder)
    outline(*kernel, symbols, table);
  main.walk([](tn::BindOp bind) { bind.erase(); });
  IRRewriter rewriter(main.getContext());
  (void)runRegionDCE(rewriter, main.getBody());
}

} // namespace tenon
