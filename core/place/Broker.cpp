#include "core/place/Broker.h"

#include "core/exec/ControlFlow.h"
#include "core/schedule/EstimateWork.h"

#include <mlir/IR/IRMapping.h>

using namespace mlir;

namespace tenon {

bool awaitsPlacement(Operation *op) {
  return !op->hasAttr(exec::kDeviceAttr) && !op->hasTrait<OpTrait::IsTerminator>() &&
         !isa<tn::ConstantOp, tn::ReshapeOp, tn::BindOp, tn::CheckOp, UnrealizedConversionCastOp>(
             op);
}

bool isDivisible(Operation *op) {
  auto composite = dyn_cast<tn::CompositeOp>(op);
  if (!composite)
    return false;
  const StringRef name = composite.getName();
  return name != "quantize" && name != "dequantize" && !name.starts_with("quantized_") &&
         !name.starts_with("integer_");
}

void open(Operation *composite) {
  IRRewriter rewriter(composite);
  tn::openComposite(rewriter, cast<tn::CompositeOp>(composite));
}

Operation *nextToPlace(Operation *&settled) {
  while (Operation *op = settled->getPrevNode()) {
    if (isOpTriviallyDead(op))
      op->erase();
    else if (awaitsPlacement(op))
      return op;
    else
      settled = op;
  }
  return nullptr;
}

Broker::Broker(ArrayRef<Scheduler> schedulers)
    : schedulers_(schedulers), capabilities_(schedulers.begin(), schedulers.end()) {}

FailureOr<Broker::Answer> Broker::offer(Operation *op, unsigned device) {
  const Backend &backend = schedulers_[device].advisor().backend();
  if (tn::isBounded(op) && !backend.machine().hasFlags(TENON_MACHINE_BOUNDED_SHAPES))
    return Answer{"it needs sizes that are fixed when compiling"};

  TenonGroupWork work{};
  const auto absorb = [&](Operation *erased) {
    addArithmetic(work, estimateWork(erased));
    absorbed_.push_back(erased);
  };
  std::string claimRefusal;
  const FailureOr<Operation *> claimed = backend.claim(op, &claimRefusal, absorb);
  if (failed(claimed))
    return failure();
  if (*claimed) {
    exec::setDevice(*claimed, device);
    recordWork(*claimed, work);
    return Answer{.isClaimed = true};
  }
  if (isa<tn::CompositeOp>(op))
    return Answer{claimRefusal};

  const FailureOr<Capability::Refusal> refusal = capabilities_[device].refusalOf(op);
  if (failed(refusal))
    return failure();
  if (const Capability::Refusal &reason = *refusal)
    return Answer{claimRefusal.empty() ? *reason : claimRefusal};
  assign(op, device);
  return Answer();
}

FailureOr<Broker::Answer> Broker::offerWhole(Operation *op, unsigned device) {
  if (exec::isControlFlow(op)) {
    for (Region &region : op->getRegions())
      if (FailureOr<Answer> answer = offerAll(region.front(), device);
          failed(answer) || answer->refusal)
        return answer;
    return Answer();
  }
  FailureOr<Answer> whole = offer(op, device);
  if (failed(whole) || !whole->refusal || !isa<tn::CompositeOp>(op))
    return whole;
  FailureOr<Answer> parts = offerParts(cast<tn::CompositeOp>(op), device);
  const bool hasBetterReason = succeeded(parts) && parts->refusal && !whole->refusal->empty() &&
                               schedulers_[device].advisor().machine().level == TENON_LEVEL_GRAPH;
  return hasBetterReason ? whole : parts;
}

FailureOr<Broker::Answer> Broker::offerAll(Block &block, unsigned device) {
  Operation *settled = &block.back();
  while (Operation *op = nextToPlace(settled)) {
    if (exec::isControlFlow(op))
      settled = op;
    if (FailureOr<Answer> answer = offerWhole(op, device); failed(answer) || answer->refusal)
      return answer;
  }
  return Answer();
}

/// A product was tried together with the casts that widen its factors, so it gets its own.
void Broker::assign(Operation *primitive, unsigned device) {
  exec::setDevice(primitive, device);
  OpBuilder builder(primitive);
  for (OpOperand &factor : primitive->getOpOperands()) {
    tn::MapOp cast = wideningOf(factor);
    if (!cast)
      continue;
    Operation *copy = builder.clone(*cast);
    copy->removeAttr(exec::kWantedAttr);
    exec::setDevice(copy, device);
    factor.set(copy->getResult(0));
    if (cast->use_empty()) {
      absorbed_.push_back(cast);
      cast.erase();
    }
  }
}

/// Places a copy of the decomposition, and keeps it only if every part is taken.
FailureOr<Broker::Answer> Broker::offerParts(tn::CompositeOp composite, unsigned device) {
  IRMapping mapping;
  mapping.map(composite.getBody()->getArguments(), composite.getInputs());
  Block parts;
  for (Operation &part : *composite.getBody())
    parts.push_back(part.clone(mapping));
  if (FailureOr<Answer> answer = offerAll(parts, device); failed(answer) || answer->refusal)
    return answer;

  composite->replaceAllUsesWith(parts.back().getOperands());
  parts.back().erase();
  composite->getBlock()->getOperations().splice(composite->getIterator(), parts.getOperations());
  composite.erase();
  return Answer();
}

} // namespace tenon
