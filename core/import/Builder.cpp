#include "core/import/Builder.h"

#include "core/evaluate/HostTensor.h"
#include "core/tn/Composites.h"

#include <llvm/Support/SaveAndRestore.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/Verifier.h>

#include <cmath>

using namespace mlir;

namespace tenon::importer {

using tn::MapKind;

/// Enough for the pads of any tensor in practice.
constexpr int64_t kLongestSmallInput = 16;

namespace {

bool mayBeOne(const Builder &b, Extent size) {
  return !size.isStatic() && b.least(size) <= 1 && b.most(size) >= 1;
}

/// Whether only the run can tell if `size` is broadcast to `target`, or equals it.
bool mayStretch(const Builder &b, Extent size, Extent target) {
  return mayBeOne(b, size) && size - target != 0;
}

/// Like `Builder::requireEqual`, but `size` may also turn out to be 1.
bool requireStretch(Builder &b, Extent size, Extent target) {
  if (!mayStretch(b, size, target))
    return b.requireEqual(size, target);
  Value actual = b.valueOf(size);
  b.check(
      b.map(MapKind::Or, {b.map(MapKind::Eq, {actual, 1.0}), b.map(MapKind::Eq, {actual, target})}),
      llvm::formatv("the sizes do not fit: a size of {0} to {1} must be 1, or equal the size "
                    "that it is broadcast to",
                    b.least(size), b.most(size)));
  return true;
}

} // namespace

Builder::Builder(Block &body, Location location)
    : ops_(location.getContext()), location_(location) {
  ops_.setInsertionPointToEnd(&body);
}

void Builder::inBlock(Block &block, function_ref<void()> build) {
  OpBuilder::InsertionGuard guard(ops_);
  llvm::SaveAndRestore outer(relations_);
  ops_.setInsertionPointToEnd(&block);
  build();
}

Origin Builder::originOf(Value value) const {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument)
    return origins_.lookup_or(value, Origin::Constants);
  bool isSmall = isa_and_present<func::FuncOp>(argument.getOwner()->getParentOp()) &&
                 rankOf(value) <= 1 && !tn::isBounded(value.getType()) &&
                 product(shapeOf(value).bounds()) <= kLongestSmallInput;
  return isSmall ? Origin::SmallInputs : Origin::Data;
}

bool Builder::checkSize(const Shape &shape) {
  auto mayExist = [&](Extent size) { return requireAtMost(0, size); };
  return (isReasonable(shape.bounds()) && llvm::all_of(shape, mayExist)) ||
         succeeded(refuse("the shape {0} is negative or too large", describe(shape)));
}

Value Builder::finish(Operation *op) {
  // Control flow may be built aside from the values that it sees, where dominance has no meaning.
  bool isControlFlow = isa<tn::IfOp, tn::LoopOp>(op);
  hasFailed_ = hasFailed_ || failed(isControlFlow ? op->getName().verifyRegionInvariants(op)
                                                  : verify(op, /*verifyRecursively=*/false));
  Origin origin = tn::isBounded(op) ? Origin::Extents : Origin::Constants;
  for (Value operand : op->getOperands())
    origin = std::max(origin, originOf(operand));
  for (Value result : op->getResults())
    origins_[result] = isControlFlow ? Origin::Data : origin;
  return op->getNumResults() > 0 ? op->getResult(0) : Value();
}

Value Builder::finishInferred(Operation *op) {
  SmallVector<Type> types;
  hasFailed_ =
      hasFailed_ || failed(llvm::cast<InferTypeOpInterface>(op).inferReturnTypes(
                        op->getContext(), location_, op->getOperands(), op->getRawDictionaryAttrs(),
                        op->getPropertiesStorage(), op->getRegions(), types));
  if (hasFailed_ || !checkSize(tn::extentsOf(types.front())))
    return op->getOperand(0);
  // A check of the size must come first.
  op->moveBefore(ops_.getInsertionBlock(), ops_.getInsertionPoint());
  op->getResult(0).setType(types.front());
  return finish(op);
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

Value Builder::iota(const Shape &shape, int64_t axis) {
  return spread(create<tn::IotaOp>(shape[axis], ops_.getI64Type(), 0), shape, axis);
}

Value Builder::map(MapKind kind, ArrayRef<Operand> operands) {
  Type type;
  Shape shape;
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
    if (!operand.size.isStatic())
      operand.tensor = cast(valueOf(operand.size), type);
    return broadcastTo(operand.tensor ? operand.tensor : scalar(type, operand.number), shape);
  });
  return create<tn::MapOp>(shape, tn::isComparison(kind) ? ops_.getI1Type() : type, kind, inputs);
}

Value Builder::isNaN(Value x) {
  return map(MapKind::Ne, {x, x});
}

Value Builder::clamp(Value x, Operand least, Operand most) {
  return map(MapKind::Min, {map(MapKind::Max, {x, least}), most});
}

Value Builder::fromStart(Value indices, Operand size) {
  return map(MapKind::Select,
             {map(MapKind::Lt, {indices, 0.0}), map(MapKind::Add, {indices, size}), indices});
}

Value Builder::cast(Value x, Type elementType) {
  if (elementTypeOf(x) == elementType)
    return x;
  return create<tn::MapOp>(shapeOf(x), elementType, MapKind::Cast, x);
}

Value Builder::widen(Value x) {
  return isa<Float16Type, BFloat16Type>(elementTypeOf(x)) ? cast(x, ops_.getF32Type()) : x;
}

Shape Builder::commonShape(const Shape &first, const Shape &second) {
  bool isFirstLonger = first.size() >= second.size();
  Shape shape = isFirstLonger ? first : second;
  Shape shorter = isFirstLonger ? second : first;
  for (auto [size, other] : llvm::zip(llvm::reverse(shape), llvm::reverse(shorter))) {
    if (size == 1 || (other != 1 && !size.isStatic() && !mayBeOne(*this, other)))
      std::swap(size, other);
    if (other != 1 && !requireStretch(*this, other, size))
      (void)refuse("the shapes {0} and {1} do not broadcast", describe(first), describe(second));
  }
  return shape;
}

Value Builder::broadcastTo(Value x, const Shape &shape) {
  return spread(x, shape, axisRange(std::ssize(shape) - rankOf(x), std::ssize(shape)));
}

Value Builder::spread(Value x, const Shape &shape, ArrayRef<int64_t> axes) {
  auto fits = [&](Extent size, int64_t axis) {
    return axis >= 0 && axis < std::ssize(shape) &&
           (size == 1 || requireStretch(*this, size, shape[axis]));
  };
  Shape own = shapeOf(x);
  if (!std::ranges::equal(own, axes, fits))
    (void)refuse("the shape {0} does not broadcast to {1}", describe(own), describe(shape));
  if (!hasFailed_) {
    for (auto [index, size, axis] : llvm::enumerate(own, axes)) {
      // A gather clamps, so it repeats the only element or else copies them all.
      if (mayStretch(*this, size, shape[axis]))
        x = gather(x, iota(shape[axis], 0), index);
      size = size == 1 ? size : shape[axis];
    }
    x = conform(x, own);
  }
  return own == shape ? x : create<tn::BroadcastOp>(shape, elementTypeOf(x), x, axes);
}

Value Builder::restore(Value reduced, Value like, ArrayRef<int64_t> axes) {
  return spread(reduced, shapeOf(like), tn::otherAxes(rankOf(like), axes));
}

Value Builder::reduce(tn::ReduceKind kind, Value x, ArrayRef<int64_t> axes) {
  return axes.empty() ? x : infer<tn::ReduceOp>(kind, x, axes);
}

Value Builder::mean(Value x, ArrayRef<int64_t> axes) {
  if (hasFailed_)
    return x;
  Extent count = 1;
  for (int64_t axis : axes)
    count = count * shapeOf(x)[axis];
  return map(MapKind::Div, {reduce(tn::ReduceKind::Sum, x, axes), count});
}

Value Builder::contract(Value lhs, Value rhs, ArrayRef<int64_t> lhsBatch,
                        ArrayRef<int64_t> rhsBatch, ArrayRef<int64_t> lhsSummed,
                        ArrayRef<int64_t> rhsSummed) {
  if (hasFailed_)
    return lhs;
  Shape left = shapeOf(lhs);
  Shape right = shapeOf(rhs);
  for (auto [first, second] : llvm::zip(llvm::concat<const int64_t>(lhsBatch, lhsSummed),
                                        llvm::concat<const int64_t>(rhsBatch, rhsSummed)))
    if (requireEqual(left[first], right[second]))
      left[first] = right[second] = right[second].isStatic() ? right[second] : left[first];
  lhs = conform(lhs, left);
  return infer<tn::ContractOp>(lhs, conform(rhs, right), lhsBatch, rhsBatch, lhsSummed, rhsSummed);
}

Value Builder::composite(StringRef name, ValueRange inputs, ArrayRef<NamedAttribute> parameters,
                         function_ref<Value(ValueRange)> build) {
  llvm::SaveAndRestore outer(relations_);
  return finish(tn::createComposite(ops_, location_, name, inputs, parameters, build));
}

} // namespace tenon::importer
