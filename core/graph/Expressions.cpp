#include "core/graph/Expressions.h"

#include "core/graph/Rewrites.h"
#include "core/tn/Composites.h"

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
  return tn::createComposite(ops_, location_, name, inputs, parameters, build).getResult(0);
}

} // namespace tenon::graph
