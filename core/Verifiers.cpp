#include "core/Verifiers.h"

#include "core/exec/ControlFlow.h"
#include "core/plan/Interface.h"

#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace tenon {
namespace {

LogicalResult verifyTypes(ValueRange values) {
  for (const Value value : values)
    if (!tn::hasExtents(value.getType()) || !tn::isElementType(getElementTypeOrSelf(value)))
      return emitError(value.getLoc(), "only static or bounded tensors can be compiled, not ")
             << value.getType();
  return success();
}

using Symbols = llvm::SmallDenseSet<uint64_t>;

/// `bound` has the symbols that are bound before the block, and is left as it was.
LogicalResult verifyNodes(Block &block, Symbols &bound) {
  if (failed(verifyTypes(block.getArguments())))
    return failure();
  for (Operation &op : block.without_terminator()) {
    if (!isa_and_nonnull<tn::TnDialect>(op.getDialect()))
      return op.emitOpError("is not in the tn dialect");
    if (failed(verifyTypes(op.getResults())))
      return failure();
    if (auto bind = dyn_cast<tn::BindOp>(op); bind && !bound.insert(bind.getSymbol()).second)
      return op.emitOpError("binds symbol ") << bind.getSymbol() << " again";
    for (const uint64_t symbol : tn::symbolsUsedBy(&op))
      if (!bound.contains(symbol) && !isa<tn::ReshapeOp>(op))
        return op.emitOpError("needs symbol ") << symbol << ", which is not bound before it";
    for (Region &region : op.getRegions())
      if (failed(verifyNodes(region.front(), bound)))
        return failure();
  }
  for (auto bind : block.getOps<tn::BindOp>())
    bound.erase(bind.getSymbol());
  return success();
}

/// Calls `verify` for each op that is work for a device, in branches and loops too.
LogicalResult verifyWork(Block &block, function_ref<LogicalResult(Operation &)> verify) {
  for (Operation &op : block.without_terminator()) {
    if (isa<tn::ConstantOp, tn::ReshapeOp, tn::CheckOp, exec::TransferOp>(op))
      continue;
    if (!exec::isControlFlow(&op)) {
      if (failed(verify(op)))
        return failure();
      continue;
    }
    if (!op.hasAttr(exec::kHomesAttr))
      return op.emitOpError("has not been placed");
    for (Region &region : op.getRegions())
      if (failed(verifyWork(region.front(), verify)))
        return failure();
  }
  return success();
}

LogicalResult verifyDevice(Operation *op, const Backends &backends) {
  if (!op->hasAttrOfType<IntegerAttr>(exec::kDeviceAttr))
    return op->emitOpError("has not been placed on a device");
  if (exec::deviceOf(op) >= backends.size())
    return op->emitOpError("is on device ")
           << exec::deviceOf(op) << ", but the number of targets is " << backends.size();
  return success();
}

} // namespace

func::FuncOp findMain(ModuleOp model) {
  auto main = model.lookupSymbol<func::FuncOp>("main");
  if (main && main.getBody().hasOneBlock())
    return main;
  emitError(model.getLoc(), "the model needs a function @main with one block");
  return {};
}

LogicalResult verifyGraph(func::FuncOp main) {
  Symbols bound;
  if (failed(verifyNodes(main.front(), bound)))
    return failure();
  if (Operation *last = main.front().getTerminator(); !isa<func::ReturnOp>(last))
    return last->emitOpError("is not in the tn dialect");
  return verifyInterface(main);
}

LogicalResult verifyPlacement(func::FuncOp main, const Backends &backends) {
  return verifyWork(main.front(), [&](Operation &op) -> LogicalResult {
    if (isa<tn::CompositeOp>(op))
      return op.emitOpError("was neither claimed nor opened");
    return verifyDevice(&op, backends);
  });
}

LogicalResult verifyLaunches(func::FuncOp main, const Backends &backends) {
  auto verifyLaunch = [](Operation &op) -> LogicalResult {
    return isa<exec::LaunchOp>(op) ? success() : op.emitOpError("is not in a kernel");
  };
  if (failed(verifyWork(main.front(), verifyLaunch)))
    return failure();
  for (auto kernel : main->getParentOfType<ModuleOp>().getOps<ModuleOp>())
    if (failed(verifyDevice(kernel, backends)))
      return failure();
  return success();
}

} // namespace tenon
