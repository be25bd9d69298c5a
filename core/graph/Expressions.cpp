#include "core/graph/Expressions.h"

#include "core/graph/Rewrites.h"

using namespace mlir;

namespace tenon::graph {

Value Expressions::map(tn::MapKind kind, std::initializer_list<Value> inputs) {
  return create<tn::MapOp>(kind, inputs);
}

Value Expressions::cast(Value x, Type elementType) {
  if (typeOf(x).getElementType() == elementType)
    return x;
  return create<tn::MapOp>(typeOf(x).clone(elementType), tn::MapKind::Cast, x);
}

Value Expressions::reshape(Value x, ArrayRef<int64_t> shape) {
  return typeOf(x).getShape() == shape ? x : create<tn::ReshapeOp>(typeOf(x).clone(shape), x);
}

Value Expressions::spread(Value x, ArrayRef<int64_t> shape, ArrayRef<int64_t> axes) {
  if (typeOf(x).getShape() == shape)
    return x;
  return create<tn::BroadcastOp>(typeOf(x).clone(shape), x, axes);
}

Value Expressions::splat(RankedTensorType type, int64_t number) {
  return createSplat(ops_, location_, type, ops_.getIntegerAttr(type.getElementType(), number));
}

Value Expressions::composite(StringRef name, ValueRange inputs, ArrayRef<NamedAttribute> parameters,
                             function_ref<Value(ValueRange)> build) {
  auto op = tn::CompositeOp::create(ops_, location_, ops_.getNoneType(), name, inputs,
                                    ops_.getDictionaryAttr(parameters));
  OpBuilder::InsertionGuard guard(ops_);
  Block *body = ops_.createBlock(&op.getDecomposition(), {}, inputs.getTypes(),
                                 SmallVector<Location>(inputs.size(), location_));
  Value result = build(body->getArguments());
  tn::YieldOp::create(ops_, location_, result);
  op.getResult(0).setType(result.getType());
  return op.getResult(0);
}

} // namespace tenon::graph
