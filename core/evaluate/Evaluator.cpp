#include "core/evaluate/Evaluator.h"

#include "core/evaluate/Primitives.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace tenon {

std::optional<HostTensor> Evaluator::valueOf(Value value) {
  if (failed(learn({value})))
    return std::nullopt;
  return known_.at(value);
}

Evaluator::Results Evaluator::run(Block &body, ArrayRef<HostTensor> arguments) {
  for (auto [argument, tensor] : llvm::zip_equal(body.getArguments(), arguments))
    known_.try_emplace(argument, tensor);
  ValueRange yielded = body.getTerminator()->getOperands();
  Results results;
  if (succeeded(learn(yielded)))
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
      llvm::copy_if(next.getDefiningOp()->getOperands(), std::back_inserter(values),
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
  return TypeSwitch<Operation *, Results>(op)
      .Case([](tn::ConstantOp constant) { return SmallVector{HostTensor(constant.getValue())}; })
      .Case([&](tn::CompositeOp composite) { return run(*composite.getBody(), inputs); })
      .Case<tn::BroadcastOp, tn::TransposeOp, tn::ReshapeOp, tn::SliceOp, tn::PadOp, tn::ConcatOp,
            tn::IotaOp, tn::GatherOp, tn::MapOp, tn::ReduceOp, tn::WindowOp, tn::ContractOp,
            tn::ConvolveOp, tn::ScanOp, tn::SortOp, tn::ScatterOp>(
          [&](auto primitive) { return SmallVector{primitives::evaluate(primitive, inputs)}; })
      .Default([](Operation *) { return std::nullopt; });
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
