#include "core/Verifiers.h"

#include "core/exec/Ops.h"
#include "core/tn/Ops.h"

using namespace mlir;

namespace tenon {
namespace {

bool isStaticTensor(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.hasStaticShape() && tn::isElementType(tensor.getElementType());
}

bool computesNothing(Operation &op) {
  return isa<tn::ConstantOp, tn::ReshapeOp, exec::TransferOp, func::ReturnOp>(op);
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
  for (const BlockArgument input : main.getArguments())
    if (!isStaticTensor(input.getType()))
      return emitError(input.getLoc(), "only tensors of static shape can be compiled, not ")
             << input.getType();
  const WalkResult result = main.getBody().walk([](Operation *op) -> WalkResult {
    if (!isa<func::ReturnOp>(op) && !isa_and_nonnull<tn::TnDialect>(op->getDialect()))
      return op->emitOpError("is not in the tn dialect");
    for (const Type type : op->getResultTypes())
      if (!isStaticTensor(type))
        return emitError(op->getLoc(), "only tensors of static shape can be compiled, not ")
               << type;
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

LogicalResult verifyPlacement(func::FuncOp main, const Backends &backends) {
  for (Operation &op : main.front()) {
    if (isa<tn::CompositeOp>(op))
      return op.emitOpError("was neither claimed nor opened");
    if (!computesNothing(op) && failed(verifyDevice(&op, backends)))
      return failure();
  }
  return success();
}

LogicalResult verifyLaunches(func::FuncOp main, const Backends &backends) {
  for (Operation &op : main.front())
    if (!computesNothing(op) && !isa<exec::LaunchOp>(op))
      return op.emitOpError("is not in a kernel");
  for (auto kernel : main->getParentOfType<ModuleOp>().getOps<ModuleOp>())
    if (failed(verifyDevice(kernel, backends)))
      return failure();
  return success();
}

} // namespace tenon
