#include "core/graph/Quantization.h"

#include "core/graph/Rewrites.h"

#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace tenon::graph {
namespace {

using enum tn::MapKind;

constexpr llvm::StringLiteral kAxes = "axes";

NamedAttribute axesParameter(Builder &builder, ArrayRef<int64_t> axes) {
  return {kAxes, builder.getDenseI64ArrayAttr(axes)};
}

} // namespace

NamedAttribute roundingParameter(Builder &builder) {
  return {"rounding", builder.getStringAttr("half_even")};
}

Type workingType(Type type) {
  return isa<Float16Type, BFloat16Type>(type) ? Float32Type::get(type.getContext()) : type;
}

Value quantize(Expressions &e, const Scaled &numbers) {
  ArrayRef<int64_t> shape = typeOf(numbers.values).getShape();
  Type working = workingType(getElementTypeOrSelf(numbers.scale));
  auto decompose = [&](ValueRange inputs) {
    Value steps = e.map(Div, {inputs[0], e.spread(inputs[1], shape, numbers.axes)});
    Value zero = e.cast(e.spread(inputs[2], shape, numbers.axes), working);
    return e.cast(e.map(Add, {e.map(Round, {e.cast(steps, working)}), zero}),
                  getElementTypeOrSelf(numbers.zero));
  };
  return e.composite(kQuantize, {numbers.values, numbers.scale, numbers.zero},
                     {axesParameter(e.ops(), numbers.axes), roundingParameter(e.ops())}, decompose);
}

Value dequantize(Expressions &e, const Scaled &integers) {
  Type type = getElementTypeOrSelf(integers.scale);
  auto widen = [&](Value parameter) {
    return e.cast(e.spread(parameter, typeOf(integers.values).getShape(), integers.axes),
                  workingType(type));
  };
  auto decompose = [&](ValueRange inputs) {
    Value steps = e.map(Sub, {e.cast(inputs[0], workingType(type)), widen(inputs[2])});
    return e.cast(e.map(Mul, {steps, widen(inputs[1])}), type);
  };
  return e.composite(kDequantize, {integers.values, integers.scale, integers.zero},
                     axesParameter(e.ops(), integers.axes), decompose);
}

std::optional<Scaled> scaledOperand(Operation *op, StringRef name) {
  auto composite = dyn_cast_if_present<tn::CompositeOp>(op);
  if (!composite || composite.getName() != name || op->getNumOperands() != 3)
    return std::nullopt;
  auto axes = composite.getParameters().getAs<DenseI64ArrayAttr>(kAxes);
  if (!axes || !staticTypeOf(op->getOperand(0)))
    return std::nullopt;
  return Scaled{op->getOperand(0), op->getOperand(1), op->getOperand(2), Axes(axes.asArrayRef())};
}

Scaled transposed(Expressions &e, const Scaled &tensor, ArrayRef<int64_t> permutation) {
  Axes axes;
  Axes order;
  for (auto [axis, source] : llvm::enumerate(permutation)) {
    if (const auto *found = llvm::find(tensor.axes, source); found != tensor.axes.end()) {
      axes.push_back(static_cast<int64_t>(axis));
      order.push_back(found - tensor.axes.begin());
    }
  }
  auto reorder = [&](Value parameter) {
    return llvm::is_sorted(order) ? parameter : e.create<tn::TransposeOp>(parameter, order);
  };
  return {e.create<tn::TransposeOp>(tensor.values, permutation), reorder(tensor.scale),
          reorder(tensor.zero), axes};
}

} // namespace tenon::graph
