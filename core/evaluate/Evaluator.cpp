#include "core/evaluate/Evaluator.h"

#include "core/evaluate/Primitives.h"
#include "core/tn/Constants.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace tenon {
namespace {

using Symbols = DenseMap<int64_t, int64_t>;

/// What an op costs at least, counted in elements.
constexpr int64_t kLeastWork = 256;

/// The operands of `op`, and what its regions see around it.
SmallVector<Value> readBy(Operation *op) {
  SmallVector<Value> values = op->getOperands();
  visitUsedValuesDefinedAbove(op->getRegions(),
                              [&](OpOperand *use) { values.push_back(use->get()); });
  return values;
}

/// The work of running `body` once, without the further iterations of the loops in it.
int64_t workOf(Block &body) {
  int64_t work = 0;
  body.walk([&](Operation *op) {
    work += kLeastWork;
    for (Type type : op->getOperandTypes())
      if (auto tensor = dyn_cast<RankedTensorType>(type))
        work += tensor.getNumElements();
  });
  return work;
}

std::optional<int64_t> sizeOf(tn::Extent extent, const Symbols &symbols, MLIRContext *context) {
  DenseMap<AffineExpr, AffineExpr> values;
  for (auto [symbol, value] : symbols)
    values[getAffineSymbolExpr(symbol, context)] = getAffineConstantExpr(value, context);
  auto size = dyn_cast<AffineConstantExpr>(extent.expression(context).replace(values));
  return size ? std::optional(size.getValue()) : std::nullopt;
}

/// Replaces `tensor` by one whose elements past its extents leave a reduction of `kind` as it is.
LogicalResult neutralize(HostTensor &tensor, tn::ReduceKind kind, const Symbols &symbols) {
  RankedTensorType type = tensor.type();
  if (!tn::isBounded(type))
    return success();
  HostTensor identity(tn::scalarValue(tn::identityOf(kind, type.getElementType())));
  tensor = HostTensor(type, tensor.bytes());
  for (auto [extent, stride] :
       llvm::zip_equal(tn::extentsOf(type), primitives::stridesOf(type.getShape()))) {
    std::optional<int64_t> size = sizeOf(extent, symbols, type.getContext());
    if (!size)
      return failure();
    for (int64_t index : llvm::seq(tensor.size()))
      if (index / stride % extent.bound() >= *size)
        llvm::copy(identity.bytes(), &tensor.mutableBytes()[index * identity.bytes().size()]);
  }
  return success();
}

/// The other primitives never let an element past an extent reach one within them.
LogicalResult hideUnspecified(Operation *op, MutableArrayRef<HostTensor> inputs,
                              const Symbols &symbols) {
  if (auto reduction = dyn_cast<tn::ReduceOp>(op))
    return neutralize(inputs[0], reduction.getKind(), symbols);
  if (isa<tn::ContractOp>(op))
    for (HostTensor &input : inputs)
      if (failed(neutralize(input, tn::ReduceKind::Sum, symbols)))
        return failure();
  return success();
}

bool isTrue(const HostTensor &condition) {
  return condition.get<int64_t>(0) != 0;
}

} // namespace

std::optional<HostTensor> Evaluator::valueOf(Value value) {
  if (tn::isBounded(value.getType()) || failed(learn({value})))
    return std::nullopt;
  return known_.at(value);
}

Evaluator::Results Evaluator::run(Block &body, ArrayRef<HostTensor> arguments) {
  for (auto [argument, tensor] : llvm::zip_equal(body.getArguments(), arguments))
    known_.try_emplace(argument, tensor);
  auto perform = [&](Operation &op) {
    return isMemoryEffectFree(&op) || (succeeded(learn(readBy(&op))) && succeeded(compute(&op)));
  };
  ValueRange yielded = body.getTerminator()->getOperands();
  Results results;
  if (llvm::all_of(body.without_terminator(), perform) && succeeded(learn(yielded)))
    results = llvm::map_to_vector(yielded, [&](Value value) { return known_.at(value); });

  for (Value argument : body.getArguments())
    known_.erase(argument);
  for (Operation &op : body)
    for (Value result : op.getResults())
      known_.erase(result);
  return results;
}

/// Does not recurse along operands, as a model can be deeper than the call stack.
LogicalResult Evaluator::learn(SmallVector<Value> values) {
  while (!values.empty()) {
    Value next = values.back();
    if (known_.contains(next)) {
      values.pop_back();
    } else if (auto argument = dyn_cast<BlockArgument>(next)) {
      std::optional<HostTensor> tensor = arguments_(argument);
      if (!tensor)
        return failure();
      known_.try_emplace(next, *tensor);
    } else {
      size_t count = values.size();
      llvm::copy_if(readBy(next.getDefiningOp()), std::back_inserter(values),
                    [&](Value value) { return !known_.contains(value); });
      if (values.size() == count && failed(compute(next.getDefiningOp())))
        return failure();
    }
  }
  return success();
}

LogicalResult Evaluator::compute(Operation *op) {
  auto isComputable = [&](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.hasStaticShape() && tensor.getNumElements() <= elementLimit_;
  };
  if (!llvm::all_of(op->getResultTypes(), isComputable))
    return failure();
  Results results = evaluate(
      op, llvm::map_to_vector(op->getOperands(), [&](Value value) { return known_.at(value); }));
  if (!results)
    return failure();
  for (auto [result, tensor] : llvm::zip_equal(op->getResults(), *results))
    known_.try_emplace(result, tensor);
  return success();
}

Evaluator::Results Evaluator::evaluate(Operation *op, SmallVector<HostTensor> inputs) {
  if (failed(hideUnspecified(op, inputs, symbols_)))
    return std::nullopt;
  return TypeSwitch<Operation *, Results>(op)
      .Case([](tn::ConstantOp constant) { return SmallVector{HostTensor(constant.getValue())}; })
      .Case([&](tn::CompositeOp composite) { return run(*composite.getBody(), inputs); })
      .Case([&](tn::IfOp branch) {
        return run((isTrue(inputs[0]) ? branch.getThenRegion() : branch.getElseRegion()).front(),
                   {});
      })
      .Case([&](tn::LoopOp loop) { return iterate(*loop.getBody(), std::move(inputs)); })
      .Case([&](tn::CheckOp) { return isTrue(inputs[0]) ? Results(std::in_place) : std::nullopt; })
      .Case([&](tn::BindOp bind) {
        symbols_[bind.getSymbol()] = inputs[0].get<int64_t>(0);
        return Results(std::in_place);
      })
      .Case([&](tn::ExtentOp extent) -> Results {
        if (!symbols_.contains(extent.getSymbol()))
          return std::nullopt;
        HostTensor size(cast<RankedTensorType>(extent.getType()));
        size.set(0, symbols_.at(extent.getSymbol()));
        return SmallVector{size};
      })
      .Case<tn::BroadcastOp, tn::TransposeOp, tn::ReshapeOp, tn::SliceOp, tn::PadOp, tn::ConcatOp,
            tn::IotaOp, tn::GatherOp, tn::MapOp, tn::ReduceOp, tn::WindowOp, tn::ContractOp,
            tn::ConvolveOp, tn::ScanOp, tn::SortOp, tn::ScatterOp>(
          [&](auto primitive) { return SmallVector{primitives::evaluate(primitive, inputs)}; })
      .Default([](Operation *) { return std::nullopt; });
}

Evaluator::Results Evaluator::iterate(Block &body, SmallVector<HostTensor> carried) {
  int64_t work = workOf(body);
  Results values = std::move(carried);
  while (values && isTrue(values->front())) {
    if (work > loopBudget_)
      return std::nullopt;
    loopBudget_ -= work;
    values = run(body, *values);
  }
  return values;
}

Evaluator::Results evaluateBody(Block &body, ArrayRef<HostTensor> arguments, int64_t elementLimit) {
  if (!llvm::equal(body.getArgumentTypes(),
                   llvm::map_range(arguments, std::mem_fn(&HostTensor::type))))
    return std::nullopt;
  Evaluator evaluator([](BlockArgument) { return std::nullopt; }, elementLimit);
  Evaluator::Results results = evaluator.run(body, arguments);
  // A result may be a constant read in place, so the caller gets a copy.
  if (results)
    for (HostTensor &result : *results)
      result = HostTensor(result.type(), result.bytes());
  return results;
}

} // namespace tenon
