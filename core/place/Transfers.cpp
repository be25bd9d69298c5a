#include "core/place/Transfers.h"

#include "core/exec/ControlFlow.h"

#include <set>

using namespace mlir;

namespace tenon {
namespace {

/// The one device that holds `tensor`, if there is one and it is known yet.
std::optional<unsigned> deviceHolding(Value tensor) {
  const OpResult result = exec::resultOf(exec::storageOf(tensor));
  if (!result)
    return std::nullopt;
  return exec::isControlFlow(result.getOwner()) ? exec::homeOf(result)
                                                : exec::deviceOf(result.getOwner());
}

unsigned firstDeviceIn(Operation *control) {
  unsigned device = 0;
  control->walk([&](Operation *op) {
    if (!op->hasAttr(exec::kDeviceAttr))
      return WalkResult::advance();
    device = exec::deviceOf(op);
    return WalkResult::interrupt();
  });
  return device;
}

/// A result stays where a region computes it. One that is only passed on goes where the work is.
unsigned chooseHome(OpResult result) {
  Operation *control = result.getOwner();
  for (Region &region : control->getRegions()) {
    const Value yielded = region.front().getTerminator()->getOperand(result.getResultNumber());
    if (const std::optional<unsigned> device = deviceHolding(yielded))
      return *device;
  }
  return firstDeviceIn(control);
}

void chooseHomes(func::FuncOp main) {
  main.walk([](Operation *op) {
    if (!exec::isControlFlow(op))
      return;
    auto homes = llvm::map_to_vector(op->getResults(),
                                     [](OpResult result) -> int64_t { return chooseHome(result); });
    op->setAttr(exec::kHomesAttr, DenseI64ArrayAttr::get(op->getContext(), homes));
  });
}

void distributeBinds(func::FuncOp main) {
  std::set<unsigned> devices;
  main.walk([&](Operation *op) {
    if (op->hasAttr(exec::kDeviceAttr) && tn::isBounded(op))
      devices.insert(exec::deviceOf(op));
  });
  main.walk([&](tn::BindOp bind) {
    OpBuilder builder(bind);
    for (const unsigned device : devices)
      exec::setDevice(builder.clone(*bind), device);
    bind.erase();
  });
}

/// A tensor crosses to a device once, before its first reader there, and outside any loop that
/// leaves it unchanged.
void transferOperands(func::FuncOp main) {
  DenseMap<std::pair<Value, unsigned>, Value> copies;
  main.walk([&](Operation *op) {
    if (!op->hasAttr(exec::kDeviceAttr))
      return;
    const unsigned device = exec::deviceOf(op);
    for (OpOperand &operand : op->getOpOperands()) {
      Value tensor = operand.get();
      if (deviceHolding(tensor).value_or(device) == device)
        continue;
      Value &copy = copies[{tensor, device}];
      if (!copy) {
        ImplicitLocOpBuilder builder(exec::storageOf(tensor).getLoc(),
                                     tensor.getParentBlock()->findAncestorOpInBlock(*op));
        copy = exec::TransferOp::create(builder, tensor.getType(), tensor, device);
      }
      operand.set(copy);
    }
  });
}

} // namespace

void insertTransfers(func::FuncOp main) {
  chooseHomes(main);
  distributeBinds(main);
  transferOperands(main);
}

} // namespace tenon
