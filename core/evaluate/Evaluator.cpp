#include "core/evaluate/Evaluator.h"

#include "core/evaluate/Primitives.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace tenon {
namespace {

using Results = std::optional<SmallVector<HostTensor>>;

Results evaluateOp(Operation *op, ArrayRef<HostTensor> inputs, int64_t elementLimit) {
  auto isComputable = [&](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.hasStaticShape() && tensor.getNumElements() <= elementLimit;
  };
  if (!llvm::all_of(op->getResultTypes(), isComputable))
    return std::nullopt;

  return TypeSwitch<Operation *, Results>(op)
      .Case([](tn::ConstantOp constant) { return SmallVector{HostTensor(constant.getValue())}; })
      .Case([&](tn::CompositeOp composite) {
        return evaluateBody(*composite.getBody(), inputs, elementLimit);
      })
      .Case<tn::BroadcastOp, tn::TransposeOp, tn::ReshapeOp, tn::SliceOp, tn::PadOp, tn::ConcatOp,
            tn::IotaOp, tn::GatherOp, tn::MapOp, tn::ReduceOp, tn::WindowOp, tn::ContractOp,
            tn::ConvolveOp, tn::ScanOp, tn::SortOp, tn::ScatterOp>(
          [&](auto primitive) { return SmallVector{primitives::evaluate(primitive, inputs)}; })
      .Default([](Operation *) { return std::nullopt; });
}

} // namespace

std::optional<HostTensor> Evaluator::valueOf(Value value) {
  // A model can be deeper than the call stack.
  SmallVector<Value> wanted = {value};
  while (!wanted.empty()) {
    Value next = wanted.back();
    size_t depth = wanted.size();
    if (Operation *op = next.getDefiningOp())
      llvm::copy_if(op->getOperands(), std::back_inserter(wanted),
                    [&](Value operand) { return !known_.contains(operand); });
    if (wanted.size() > depth)
      continue;
    if (!known_.contains(next) && failed(compute(next)))
      return std::nullopt;
    wanted.pop_back();
  }
  return known_.at(value);
}

LogicalResult Evaluator::compute(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    std::optional<HostTensor> tensor = arguments_(argument);
    if (tensor)
      known_.try_emplace(value, *tensor);
    return success(tensor.has_value());
  }
  Operation *op = value.getDefiningOp();
  auto inputs =
      llvm::map_to_vector(op->getOperands(), [&](Value operand) { return known_.at(operand); });
  Results results = evaluateOp(op, inputs, elementLimit_);
  if (!results)
    return failure();
  for (auto [result, tensor] : llvm::zip_equal(op->getResults(), *results))
    known_.try_emplace(result, tensor);
  return success();
}

Results evaluateBody(Block &body, ArrayRef<HostTensor> arguments, int64_t elementLimit) {
  if (!llvm::equal(body.getArgumentTypes(),
                   llvm::map_range(arguments, std::mem_fn(&HostTensor::type))))
    return std::nullopt;
  Evaluator evaluator([&](BlockArgument argument) { return arguments[argument.getArgNumber()]; },
                      elementLimit);
  SmallVector<HostTensor> results;
  for (Value value : body.getTerminator()->getOperands()) {
    std::optional<HostTensor> tensor = evaluator.valueOf(value);
    if (!tensor)
      return std::nullopt;
    // A result may be a constant read in place, so the caller gets a copy.
    results.emplace_back(tensor->type(), tensor->bytes());
  }
  return results;
}

} // namespace tenon
