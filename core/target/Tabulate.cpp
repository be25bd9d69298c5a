#include "core/target/Tabulate.h"

#include "core/evaluate/Evaluator.h"
#include "core/target/Faults.h"
#include "core/tn/Constants.h"

#include <mlir/IR/IRMapping.h>

using namespace mlir;

namespace tenon {
namespace {

/// Builds the same computation again on vectors of another length.
class Resampler {
public:
  Resampler(Block &block, Value input) : builder_(input.getLoc(), input.getContext()) {
    builder_.setInsertionPointToEnd(&block);
    type_ = cast<RankedTensorType>(block.getArgument(0).getType());
    copies_.map(input, block.getArgument(0));
  }

  /// Null if `value` is no elementwise function of the input.
  Value copyOf(Value value) {
    if (!copies_.contains(value))
      copies_.map(value, build(value));
    return copies_.lookupOrNull(value);
  }

private:
  Value build(Value value) {
    const RankedTensorType type = type_.clone(getElementTypeOrSelf(value));
    if (const Attribute splat = tn::splatValue(value))
      return tn::ConstantOp::create(builder_, DenseElementsAttr::get(type, splat));
    if (auto map = value.getDefiningOp<tn::MapOp>()) {
      auto inputs =
          llvm::map_to_vector(map.getInputs(), [&](Value input) { return copyOf(input); });
      if (llvm::is_contained(inputs, Value()))
        return {};
      return tn::MapOp::create(builder_, type, map.getKind(), inputs);
    }
    if (auto composite = value.getDefiningOp<tn::CompositeOp>())
      return copyOf(
          composite.getBody()->back().getOperand(cast<OpResult>(value).getResultNumber()));
    if (auto argument = dyn_cast<BlockArgument>(value))
      if (auto composite = dyn_cast<tn::CompositeOp>(argument.getOwner()->getParentOp()))
        return copyOf(composite.getInputs()[argument.getArgNumber()]);
    return {};
  }

  ImplicitLocOpBuilder builder_;
  RankedTensorType type_;
  IRMapping copies_;
};

} // namespace

llvm::Expected<HostTensor> tabulate(Value input, Value output, ArrayRef<char> samples) {
  if (!isa<RankedTensorType>(input.getType()) || !isa<RankedTensorType>(output.getType()))
    return fault("only tensors can be evaluated");
  const Type element = getElementTypeOrSelf(input);
  if (samples.size() % tn::elementBytes(element) != 0)
    return fault("{0} bytes are no whole number of {1} samples", samples.size(), element);
  const HostTensor values(
      RankedTensorType::get(std::ssize(samples) / tn::elementBytes(element), element), samples);

  Block block;
  block.addArgument(values.type(), input.getLoc());
  const Value result = Resampler(block, input).copyOf(output);
  if (!result)
    return fault("the output is not an elementwise function of the input alone");
  return *Evaluator([&](BlockArgument) { return std::optional(values); }).valueOf(result);
}

} // namespace tenon
