#include "core/place/Capability.h"

#include "core/exec/Ops.h"
#include "core/fuse/Fuse.h"
#include "core/fuse/StatementBuilder.h"
#include "core/lower/Lower.h"
#include "core/schedule/Scheduling.h"
#include "core/schedule/Search.h"
#include "core/target/Types.h"
#include "core/tn/Constants.h"

#include <mlir/IR/IRMapping.h>

using namespace mlir;

namespace tenon {
namespace {

/// A model of just `primitive` and its widenings. Splats stay constants, as they will in the real
/// kernel.
OwningOpRef<ModuleOp> isolate(Operation *primitive) {
  OwningOpRef<ModuleOp> model = ModuleOp::create(primitive->getLoc());
  ImplicitLocOpBuilder builder(primitive->getLoc(), model->getBodyRegion());
  auto main = func::FuncOp::create(builder, "main", builder.getFunctionType({}, {}));
  Block *body = main.addEntryBlock();
  builder.setInsertionPointToEnd(body);

  IRMapping mapping;
  auto addInput = [&](Value tensor) {
    auto type = cast<ShapedType>(tensor.getType());
    const TypedAttr splat = tn::splatValue(tensor);
    mapping.map(tensor, splat ? createSplatConstant(builder, type.getShape(), splat)
                              : body->addArgument(type, builder.getLoc()));
  };
  for (OpOperand &operand : primitive->getOpOperands()) {
    tn::MapOp widening = wideningOf(operand);
    addInput(widening ? widening.getOperand(0) : operand.get());
    if (widening)
      exec::setDevice(builder.clone(*widening, mapping), 0);
  }
  Operation *copy = builder.clone(*primitive, mapping);
  exec::setDevice(copy, 0);
  func::ReturnOp::create(builder, copy->getResults());
  main.setType(builder.getFunctionType(body->getArgumentTypes(), copy->getResultTypes()));
  return model;
}

Capability::Refusal missingType(Operation *primitive, const sdk::Machine &machine) {
  SmallVector<Type> types(primitive->getOperandTypes());
  llvm::append_range(types, primitive->getResultTypes());
  for (OpOperand &operand : primitive->getOpOperands())
    if (tn::MapOp widening = wideningOf(operand))
      types.push_back(widening.getOperand(0).getType());
  for (const Type type : types) {
    const TenonElementType element = toElementType(getElementTypeOrSelf(type));
    if (!machine.hasType(element))
      return "it has no " + std::string(hal::elementName(element));
  }
  return std::nullopt;
}

} // namespace

tn::MapOp wideningOf(OpOperand &operand) {
  const bool isFactor = isa<tn::ContractOp, tn::ConvolveOp>(operand.getOwner());
  return isFactor ? tn::wideningCastOf(operand.get()) : nullptr;
}

FailureOr<Capability::Refusal> Capability::refusalOf(Operation *primitive) {
  const sdk::Machine &machine = backend_.machine();
  if (machine.level == TENON_LEVEL_GRAPH)
    return Refusal("none of its rules claims " + primitive->getName().getStringRef().str());
  if (Refusal refusal = missingType(primitive, machine))
    return refusal;
  // Every primitive lowers to loops in upstream dialects, and a native plugin takes them all.
  if (machine.level == TENON_LEVEL_LOOP)
    return backend_.isNative() ? Refusal() : Refusal("only a native plugin can take over at loops");

  if (tn::isBounded(primitive))
    return Refusal("bounded shapes cannot be lowered to tiles");
  if (tn::isSequential(primitive))
    return Refusal("scans, sorts and scatters cannot be lowered to tiles");

  const OwningOpRef<ModuleOp> trial = isolate(primitive);
  const std::string text = exec::structureOf(*trial);
  if (const auto known = verdicts_.find(text); known != verdicts_.end())
    return known->second;
  FailureOr<Refusal> verdict = compileOnTrial(*trial);
  if (succeeded(verdict))
    verdicts_[text] = *verdict;
  return verdict;
}

FailureOr<Capability::Refusal> Capability::compileOnTrial(ModuleOp trial) const {
  if (failed(
          formKernels(*trial.getOps<func::FuncOp>().begin(), hal::FusionLevel::Loop, scheduler_)))
    return failure();
  for (auto kernel : trial.getOps<ModuleOp>()) {
    for (const Group &group : groupsOf(statementsOf(kernel)))
      if (Refusal refusal = whyNoTiles(buildNest(group, {}), backend_.machine()))
        return refusal;
    if (failed(scheduleKernel(kernel, scheduler_, hal::Search::Quick)) ||
        failed(lowerKernel(kernel, backend_)))
      return failure();
    FailureOr<Refusal> verdict = backend_.applyRules(kernel);
    if (failed(verdict) || verdict->has_value())
      return verdict;
  }
  return Refusal();
}

} // namespace tenon
