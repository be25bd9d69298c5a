#include "core/import/Builder.h"

#include "core/evaluate/HostTensor.h"
#include "core/tn/Composites.h"

#include <mlir/IR/Verifier.h>

#include <cmath>

using namespace mlir;

namespace tenon::importer {

using tn::MapKind;

Builder::Builder(Block &body, Location location)
    : ops_(location.getContext()), location_(location) {
  ops_.setInsertionPointToEnd(&body);
}

bool Builder::dependsOnInputs(Value value) const {
  return isa<BlockArgument>(value) || computedFromInputs_.contains(value);
}

bool Builder::checkSize(ArrayRef<int64_t> shape) {
  return isReasonable(shape) ||
         succeeded(refuse("the shape {0} is negative or too large", describe(shape)));
}

Value Builder::finish(Operation *op) {
  hasFailed_ = hasFailed_ || failed(verify(op, /*verifyRecursively=*/false));
  if (llvm::any_of(op->getOperands(), [&](Value operand) { return dependsOnInputs(operand); }))
    computedFromInputs_.insert(op->getResult(0));
  return op->getResult(0);
}

Value Builder::finishInferred(Operation *op) {
  SmallVector<Type> types;
  hasFailed_ =
      hasFailed_ || failed(llvm::cast<InferTypeOpInterface>(op).inferReturnTypes(
                        op->getContext(), location_, op->getOperands(), op->getRawDictionaryAttrs(),
                        op->getPropertiesStorage(), op->getRegions(), types));
  if (hasFailed_ || !checkSize(llvm::cast<ShapedType>(types.front()).getShape()))
    return op->getOperand(0);
  op->getResult(0).setType(types.front());
  return finish(op);
}

template <typename Op, typename... Arguments>
Value Builder::create(ArrayRef<int64_t> shape, Type elementType, Arguments &&...arguments) {
  auto type = RankedTensorType::get(checkSize(shape) ? shape : ArrayRef<int64_t>(), elementType);
  return finish(Op::create(ops_, location_, type, std::forward<Arguments>(arguments)...));
}

Value Builder::constant(ElementsAttr value) {
  return tn::ConstantOp::create(ops_, location_, value);
}

Value Builder::integers(ArrayRef<int64_t> values) {
  return constant(ops_.getI64TensorAttr(values));
}

Value Builder::reals(Type type, ArrayRef<double> values) {
  HostTensor tensor(RankedTensorType::get(std::ssize(values), type));
  for (auto [index, value] : llvm::enumerate(values))
    tensor.set(index, value);
  return constant(tensor.toAttribute());
}

TypedAttr Builder::element(Type type, double number) {
  if (isa<IntegerType>(type) && number != std::trunc(number))
    (void)refuse("cannot compute with the number {0} in {1}", number, describe(type));
  HostTensor tensor(RankedTensorType::get({}, type));
  tensor.set(0, number);
  return tensor.toAttribute().getSplatValue<TypedAttr>();
}

Value Builder::scalar(Type type, double number) {
  return constant(DenseElementsAttr::get(RankedTensorType::get({}, type), element(type, number)));
}

Value Builder::iota(ArrayRef<int64_t> shape, int64_t axis) {
  return spread(create<tn::IotaOp>(shape[axis], ops_.getI64Type(), 0), shape, axis);
}

Value Builder::map(MapKind kind, ArrayRef<Operand> operands) {
  Type type;
  Sizes shape;
  for (auto [index, operand] : llvm::enumerate(operands)) {
    if (!operand.tensor)
      continue;
    shape = commonShape(shape, shapeOf(operand.tensor));
    if (kind == MapKind::Select && index == 0)
      continue;
    if (type && type != elementTypeOf(operand.tensor))
      (void)refuse("the operands have different element types, {0} and {1}", describe(type),
                   describe(elementTypeOf(operand.tensor)));
    type = elementTypeOf(operand.tensor);
  }
  if (!tn::isDefinedOn(kind, type))
    (void)refuse("'{0}' is not defined on {1}", tn::stringifyEnum(kind), describe(type));

  auto inputs = llvm::map_to_vector(operands, [&](Operand operand) {
    return broadcastTo(operand.tensor ? operand.tensor : scalar(type, operand.number), shape);
  });
  return create<tn::MapOp>(shape, tn::isComparison(kind) ? ops_.getI1Type() : type, kind, inputs);
}

Value Builder::clamp(Value x, double least, double most) {
  return map(MapKind::Min, {map(MapKind::Max, {x, least}), most});
}

Value Builder::cast(Value x, Type elementType) {
  if (elementTypeOf(x) == elementType)
    return x;
  return create<tn::MapOp>(shapeOf(x), elementType, MapKind::Cast, x);
}

Value Builder::widen(Value x) {
  return isa<Float16Type, BFloat16Type>(elementTypeOf(x)) ? cast(x, ops_.getF32Type()) : x;
}

Sizes Builder::commonShape(ArrayRef<int64_t> first, ArrayRef<int64_t> second) {
  bool isFirstLonger = first.size() >= second.size();
  Sizes shape(isFirstLonger ? first : second);
  for (auto [size, other] :
       llvm::zip(llvm::reverse(shape), llvm::reverse(isFirstLonger ? second : first))) {
    if (size == 1)
      size = other;
    else if (other != 1 && other != size)
      (void)refuse("the shapes {0} and {1} do not broadcast", describe(first), describe(second));
  }
  return shape;
}

Value Builder::broadcastTo(Value x, ArrayRef<int64_t> shape) {
  return spread(x, shape, axisRange(std::ssize(shape) - rankOf(x), std::ssize(shape)));
}

Value Builder::spread(Value x, ArrayRef<int64_t> shape, ArrayRef<int64_t> axes) {
  auto fits = [&](int64_t size, int64_t axis) {
    return axis >= 0 && axis < std::ssize(shape) && (size == 1 || size == shape[axis]);
  };
  if (!std::ranges::equal(shapeOf(x), axes, fits))
    (void)refuse("the shape {0} does not broadcast to {1}", describe(shapeOf(x)), describe(shape));
  return shapeOf(x) == shape ? x : create<tn::BroadcastOp>(shape, elementTypeOf(x), x, axes);
}

Value Builder::restore(Value reduced, Value like, ArrayRef<int64_t> axes) {
  return spread(reduced, shapeOf(like), tn::otherAxes(rankOf(like), axes));
}

Value Builder::reshape(Value x, ArrayRef<int64_t> shape) {
  if (checkSize(shape) && product(shape) != product(shapeOf(x)))
    (void)refuse("cannot reshape {0} to {1}", describe(shapeOf(x)), describe(shape));
  return shapeOf(x) == shape ? x : create<tn::ReshapeOp>(shape, elementTypeOf(x), x);
}

Value Builder::transpose(Value x, ArrayRef<int64_t> permutation) {
  return infer<tn::TransposeOp>(x, permutation);
}

Value Builder::slice(Value x, int64_t axis, int64_t start, int64_t count, int64_t step) {
  if (hasFailed_)
    return x;
  Sizes shape(shapeOf(x));
  Sizes starts(shape.size(), 0);
  Sizes steps(shape.size(), 1);
  // Successive slices of different axes make one op.
  auto earlier = x.getDefiningOp<tn::SliceOp>();
  if (earlier && earlier.getStarts()[axis] == 0 && earlier.getSteps()[axis] == 1) {
    x = earlier.getInput();
    starts = Sizes(earlier.getStarts());
    steps = Sizes(earlier.getSteps());
  }
  shape[axis] = count;
  starts[axis] = count > 0 ? start : 0;
  steps[axis] = count > 1 ? step : 1;
  return create<tn::SliceOp>(shape, elementTypeOf(x), x, starts, steps);
}

Value Builder::pad(Value x, ArrayRef<int64_t> low, ArrayRef<int64_t> high, TypedAttr value) {
  auto isZero = [](int64_t amount) { return amount == 0; };
  if (llvm::all_of(low, isZero) && llvm::all_of(high, isZero))
    return x;
  return infer<tn::PadOp>(x, low, high, value);
}

Value Builder::reduce(tn::ReduceKind kind, Value x, ArrayRef<int64_t> axes) {
  return axes.empty() ? x : infer<tn::ReduceOp>(kind, x, axes);
}

Value Builder::mean(Value x, ArrayRef<int64_t> axes) {
  if (hasFailed_)
    return x;
  double count = 1;
  for (int64_t axis : axes)
    count *= shapeOf(x)[axis];
  return map(MapKind::Div, {reduce(tn::ReduceKind::Sum, x, axes), count});
}

Value Builder::composite(StringRef name, ValueRange inputs, ArrayRef<NamedAttribute> parameters,
                         function_ref<Value(ValueRange)> build) {
  return finish(tn::createComposite(ops_, location_, name, inputs, parameters, build));
}

} // namespace tenon::importer
