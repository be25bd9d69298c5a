#include "core/place/Capability.h"

#include "core/exec/Ops.h"
#include "core/fuse/Fuse.h"
#include "core/fuse/StatementBuilder.h"
#include "core/lower/Lower.h"
#include "core/schedule/Grid.h"
#include "core/schedule/Scheduling.h"
#include "core/schedule/Search.h"
#include "core/target/Types.h"
#include "core/tn/Constants.h"

#include <llvm/Support/FormatVariadic.h>
#include <mlir/IR/IRMapping.h>

using namespace mlir;

namespace tenon {
namespace {

SmallVector<Type> typesOf(Operation *op) {
  SmallVector<Type> types(op->getOperandTypes());
  llvm::append_range(types, op->getResultTypes());
  return types;
}

/// Gives each symbol in the primitive's types an argument of the builder's block.
void bindSymbols(ImplicitLocOpBuilder &builder, Operation *primitive) {
  SetVector<unsigned> symbols;
  for (const Type type : typesOf(primitive))
    for (const tn::Extent &extent : tn::extentsOf(type))
      extent.expression(builder.getContext()).walk([&](AffineExpr part) {
        if (auto symbol = dyn_cast<AffineSymbolExpr>(part))
          symbols.insert(symbol.getPosition());
      });
  for (const unsigned symbol : symbols) {
    const Value size = builder.getBlock()->addArgument(
        RankedTensorType::get({}, builder.getI64Type()), builder.getLoc());
    exec::setDevice(tn::BindOp::create(builder, size, symbol), 0);
  }
}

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
  auto addOp = [&](Operation *op) {
    Operation *copy = builder.clone(*op, mapping);
    exec::setDevice(copy, 0);
    return copy;
  };
  for (OpOperand &operand : primitive->getOpOperands()) {
    tn::MapOp widening = wideningOf(operand);
    addInput(widening ? widening.getOperand(0) : operand.get());
    if (widening)
      addOp(widening);
  }
  bindSymbols(builder, primitive);
  Operation *copy = addOp(primitive);
  func::ReturnOp::create(builder, copy->getResults());
  main.setType(builder.getFunctionType(body->getArgumentTypes(), copy->getResultTypes()));
  return model;
}

Capability::Refusal missingType(Operation *primitive, const sdk::Machine &machine) {
  SmallVector<Type> types = typesOf(primitive);
  for (OpOperand &operand : primitive->getOpOperands())
    if (tn::MapOp widening = wideningOf(operand))
      types.push_back(widening.getOperand(0).getType());
  for (const Type type : types) {
    const TenonElementType element = toElementType(getElementTypeOrSelf(type));
    if (!machine.hasType(element))
      return "it has no " + std::string(hal::elementName(element));
  }
  if (machine.level == TENON_LEVEL_LOOP && !machine.hasType(TENON_TYPE_I64) &&
      (isa<tn::GatherOp, tn::IotaOp>(primitive) || tn::isBounded(primitive)))
    return "it has no int64 for the indices";
  return std::nullopt;
}

/// The limits that no schedule could help with.
Capability::Refusal brokenLimit(Operation *primitive, const sdk::Workgroups &grid) {
  const SmallVector<Type> types = typesOf(primitive);
  for (const Type type : types)
    if (const int64_t bytes = tn::tensorBytes(cast<ShapedType>(type)); bytes > grid.maxBufferBytes)
      return llvm::formatv("a tensor has {0} bytes, and its buffers hold {1}", bytes,
                           grid.maxBufferBytes);
  if (tn::isSequential(primitive) && cast<ShapedType>(types.back()).getNumElements() > 0 &&
      sequentialIterations(primitive, grid) > grid.maxIterations)
    return explainIterations(grid);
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
  if (machine.level == TENON_LEVEL_TILE) {
    if (tn::isBounded(primitive))
      return Refusal("bounded shapes cannot be lowered to tiles");
    if (tn::isSequential(primitive))
      return Refusal("scans, sorts and scatters cannot be lowered to tiles");
  } else if (!machine.workgroups) {
    // Every primitive lowers to loops in upstream dialects, and a native plugin takes them all.
    return Refusal();
  } else if (Refusal refusal = brokenLimit(primitive, *machine.workgroups)) {
    return refusal;
  } else if (isa<tn::ExtentOp>(primitive)) {
    return Refusal();
  }

  const OwningOpRef<ModuleOp> trial = isolate(primitive);
  const std::string text = exec::structureOf(*trial);
  if (const auto known = verdicts_.find(text); known != verdicts_.end())
    return known->second;
  FailureOr<Refusal> verdict = compileOnTrial(*trial);
  if (succeeded(verdict))
    verdicts_[text] = *verdict;
  return verdict;
}

Capability::Refusal Capability::whyNoSchedule(ModuleOp kernel) const {
  const func::FuncOp function = statementsOf(kernel);
  if (!function)
    return std::nullopt;
  const SmallVector<Group> groups = groupsOf(function);
  if (backend_.machine().workgroups)
    return scheduler_.schedule(chainsOf(groups)).brokenLimit;
  for (const Group &group : groups)
    if (Refusal refusal = whyNoTiles(buildNest(group, {}), backend_.machine()))
      return refusal;
  return std::nullopt;
}

FailureOr<Capability::Refusal> Capability::compileOnTrial(ModuleOp trial) const {
  if (failed(
          formKernels(*trial.getOps<func::FuncOp>().begin(), hal::FusionLevel::Loop, scheduler_)))
    return failure();
  for (auto kernel : trial.getOps<ModuleOp>()) {
    if (Refusal refusal = whyNoSchedule(kernel))
      return refusal;
    if (backend_.isNative() && backend_.machine().workgroups)
      continue;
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
