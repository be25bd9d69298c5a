#include "core/graph/Expressions.h"

#include "core/evaluate/Evaluator.h"
#include "core/tn/Composites.h"
#include "core/tn/Constants.h"

#include <mlir/IR/TypeUtilities.h>
#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace tenon::graph {
namespace {

/// Enough for what the importer does to a scale, without searching the model for each question.
constexpr int kDeepestConstant = 10;
constexpr int64_t kLargestConstant = 1 << 22;

bool isConstant(Value value, int depth) {
  Operation *op = value.getDefiningOp();
  return op && depth > 0 && llvm::all_of(op->getOperands(), [&](Value operand) {
           return isConstant(operand, depth - 1);
         });
}

std::optional<HostTensor> evaluate(Value value) {
  return Evaluator([](BlockArgument) { return std::nullopt; }, kLargestConstant).valueOf(value);
}

} // namespace

Value withoutViews(Value value) {
  while (isa_and_present<tn::BroadcastOp, tn::ReshapeOp>(value.getDefiningOp())) {
    Value input = value.getDefiningOp()->getOperand(0);
    int64_t count = typeOf(input).getNumElements();
    if (count != 1 && count != typeOf(value).getNumElements())
      break;
    value = input;
  }
  return value;
}

SmallVector<double> knownElements(Value value) {
  value = withoutViews(value);
  std::optional<HostTensor> tensor =
      isConstant(value, kDeepestConstant) ? evaluate(value) : std::nullopt;
  return tensor ? tensor->values<double>() : SmallVector<double>();
}

std::optional<double> uniformElement(Value value) {
  SmallVector<double> elements = knownElements(value);
  if (elements.empty() || !llvm::all_equal(elements))
    return std::nullopt;
  return elements.front();
}

std::optional<int64_t> staticCount(Value tensor, ArrayRef<int64_t> axes) {
  SmallVector<tn::Extent> extents = tn::extentsOf(tensor.getType());
  int64_t count = 1;
  for (int64_t axis : axes) {
    if (!extents[axis].isStatic())
      return std::nullopt;
    count *= extents[axis].bound();
  }
  return count;
}

SmallVector<Operation *> productsUnder(Operation *root) {
  return llvm::filter_to_vector(opsUnder<Operation *>(root),
                                llvm::IsaPred<tn::ContractOp, tn::ConvolveOp>);
}

void eraseUnused(Operation *root) {
  IRRewriter rewriter(root->getContext());
  (void)runRegionDCE(rewriter, root->getRegions());
}

Value Expressions::map(tn::MapKind kind, std::initializer_list<Value> inputs) {
  return create<tn::MapOp>(kind, inputs);
}

Value Expressions::cast(Value x, Type elementType) {
  if (typeOf(x).getElementType() == elementType)
    return x;
  return create<tn::MapOp>(tn::withElementType(x.getType(), elementType), tn::MapKind::Cast, x);
}

Value Expressions::redo(Operation *op, ValueRange operands) {
  Operation *copy = ops_.clone(*op);
  copy->setOperands(0, operands.size(), operands);
  Value result = copy->getResult(0);
  result.setType(tn::withElementType(result.getType(), getElementTypeOrSelf(operands.back())));
  return result;
}

Value Expressions::reshape(Value x, Type like) {
  Type type = tn::withElementType(like, getElementTypeOrSelf(x));
  return x.getType() == type ? x : create<tn::ReshapeOp>(type, x);
}

Value Expressions::spread(Value x, Type like, ArrayRef<int64_t> axes) {
  Type type = tn::withElementType(like, getElementTypeOrSelf(x));
  return x.getType() == type ? x : create<tn::BroadcastOp>(type, x, axes);
}

Value Expressions::splat(Type like, Type elementType, double number) {
  return spread(constant({}, elementType, number), like, {});
}

Value Expressions::scalar(TypedAttr value) {
  return create<tn::ConstantOp>(tn::scalarValue(value));
}

Value Expressions::constant(ArrayRef<int64_t> shape, Type elementType, ArrayRef<double> elements) {
  HostTensor tensor(RankedTensorType::get(shape, elementType));
  for (int64_t index : llvm::seq(tensor.size()))
    tensor.set(index, elements[index]);
  return create<tn::ConstantOp>(tensor.toAttribute());
}

Value Expressions::folded(Value x) {
  return create<tn::ConstantOp>(evaluate(x).value().toAttribute());
}

Value Expressions::composite(StringRef name, ValueRange inputs, ArrayRef<NamedAttribute> parameters,
                             function_ref<Value(ValueRange)> build) {
  return tn::createComposite(ops_, location_, name, inputs, parameters, build).getResult(0);
}

} // namespace tenon::graph
