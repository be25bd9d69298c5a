#include "core/place/Pins.h"

#include "core/exec/ControlFlow.h"
#include "core/place/Broker.h"
#include "core/place/RefusalLog.h"

using namespace mlir;

namespace tenon {
namespace {

SmallVector<Operation *> opsToPlace(func::FuncOp main) {
  SmallVector<Operation *> ops;
  main.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (exec::isControlFlow(op))
      return WalkResult::advance();
    if (awaitsPlacement(op))
      ops.push_back(op);
    return WalkResult::skip();
  });
  return ops;
}

} // namespace

Pins::Pins(ArrayRef<Wishes::Pin> pins) : pins_(pins) {
  for (const Wishes::Pin &pin : pins)
    globs_.push_back(llvm::expectedToOptional(llvm::GlobPattern::create(pin.pattern)));
}

bool Pins::matches(size_t pin, Operation *op) const {
  const auto fits = [&](StringRef text) {
    return text == pins_[pin].pattern || (globs_[pin] && globs_[pin]->match(text));
  };
  if (exec::isControlFlow(op->getParentOp()) && matches(pin, op->getParentOp()))
    return true;
  return llvm::any_of(nodesOf(op), [&](const tn::SourceNode &node) {
    return fits(node.name) || fits(node.opType);
  });
}

const Wishes::Pin *Pins::pinOf(Operation *op) const {
  for (const size_t pin : llvm::reverse(llvm::seq(pins_.size())))
    if (matches(pin, op))
      return &pins_[pin];
  return nullptr;
}

LogicalResult Pins::addFences(func::FuncOp main) const {
  const SmallVector<Operation *> ops = opsToPlace(main);
  for (const size_t pin : llvm::seq(pins_.size()))
    if (llvm::none_of(ops, [&](Operation *op) { return matches(pin, op); }))
      return emitError(UnknownLoc::get(main.getContext()))
             << "--pin: '" << pins_[pin].pattern
             << "' matches no node that needs a kernel; `tenon explain` lists the nodes";

  for (Operation *op : ops) {
    const Wishes::Pin *pin = pinOf(op);
    if (!pin)
      continue;
    OpBuilder builder(op->getBlock(), std::next(op->getIterator()));
    for (Value result : op->getResults()) {
      auto fence =
          UnrealizedConversionCastOp::create(builder, op->getLoc(), result.getType(), result);
      result.replaceUsesWithIf(fence.getResult(0), [&](OpOperand &use) {
        const Wishes::Pin *reader = pinOf(use.getOwner());
        return use.getOwner() != fence && (!reader || reader->device != pin->device);
      });
    }
  }
  return success();
}

void Pins::removeFences(func::FuncOp main) {
  main.walk([](UnrealizedConversionCastOp fence) {
    fence.replaceAllUsesWith(fence.getOperands());
    fence.erase();
  });
}

} // namespace tenon
