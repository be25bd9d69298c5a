#include "core/graph/Quantization.h"

#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

#include <cmath>

using namespace mlir;

namespace tenon::graph {
namespace {

using enum tn::MapKind;

constexpr llvm::StringLiteral kAxes = "axes";

Value padWithZeroPoint(Expressions &e, const Scaled &tensor, tn::PadOp pad) {
  auto padWith = [&](Value x, double border) {
    return e.create<tn::PadOp>(x, pad.getLow(), pad.getHigh(),
                               e.ops().getI8IntegerAttr(static_cast<int8_t>(border)));
  };
  if (std::optional<double> zero = uniformElement(tensor.zero))
    return padWith(tensor.values, *zero);
  // A border is a constant, but flipping the zero point's bits before and after makes it that.
  auto flip = [&](Value x) { return e.map(Xor, {x, e.spread(tensor.zero, x.getType(), {})}); };
  return flip(padWith(flip(tensor.values), 0));
}

/// Applies `view` to the integers instead of the numbers, if that is the same.
std::optional<Scaled> moveBefore(Expressions &e, Operation *view, Scaled tensor) {
  if (auto transpose = dyn_cast<tn::TransposeOp>(view))
    return transposed(e, tensor, transpose.getPermutation());
  if (auto broadcast = dyn_cast<tn::BroadcastOp>(view)) {
    for (int64_t &axis : tensor.axes)
      axis = broadcast.getDimensions()[axis];
  } else if (!tensor.axes.empty()) {
    return std::nullopt;
  }
  auto pad = dyn_cast<tn::PadOp>(view);
  if (pad && !matchPattern(pad.getValue(), m_Zero()) &&
      !matchPattern(pad.getValue(), m_AnyZeroFloat()))
    return std::nullopt;
  tensor.values = pad ? padWithZeroPoint(e, tensor, pad) : e.redo(view, tensor.values);
  return tensor;
}

} // namespace

NamedAttribute axesParameter(Builder &builder, ArrayRef<int64_t> axes) {
  return {kAxes, builder.getDenseI64ArrayAttr(axes)};
}

NamedAttribute accumulatorParameter(Builder &builder) {
  return {"accumulator_bits", builder.getI64IntegerAttr(32)};
}

NamedAttribute roundingParameter(Builder &builder) {
  return {"rounding", builder.getStringAttr("half_even")};
}

Type workingType(Type type) {
  return isa<Float16Type, BFloat16Type>(type) ? Float32Type::get(type.getContext()) : type;
}

Scaled Grid::over(Expressions &e, Value values) const {
  return {values, e.constant({}, real, scale), e.constant({}, e.ops().getI8Type(), zero), {}};
}

std::optional<Grid> gridOf(const Scaled &tensor) {
  Type real = getElementTypeOrSelf(tensor.scale);
  if (!real.isFloat() || !getElementTypeOrSelf(tensor.zero).isSignlessInteger(8))
    return std::nullopt;
  std::optional<double> scale = uniformElement(tensor.scale);
  std::optional<double> zero = uniformElement(tensor.zero);
  if (!scale || !zero || !std::isfinite(*scale) || *scale <= 0)
    return std::nullopt;
  return Grid{*scale, *zero, real};
}

Value quantize(Expressions &e, const Scaled &numbers) {
  Type shape = numbers.values.getType();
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
    return e.cast(e.spread(parameter, integers.values.getType(), integers.axes), workingType(type));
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
  if (!axes)
    return std::nullopt;
  return Scaled{op->getOperand(0), op->getOperand(1), op->getOperand(2), Axes(axes.asArrayRef())};
}

std::optional<Scaled> integersOf(Expressions &e, Value value) {
  SmallVector<Operation *> views;
  Operation *source = value.getDefiningOp();
  while (isa_and_present<tn::BroadcastOp, tn::PadOp, tn::ReshapeOp, tn::SliceOp, tn::TransposeOp>(
      source)) {
    views.push_back(source);
    source = source->getOperand(0).getDefiningOp();
  }
  std::optional<Scaled> tensor = scaledOperand(source, kDequantize);
  if (!tensor || !getElementTypeOrSelf(tensor->values).isSignlessInteger(8))
    return std::nullopt;
  for (Operation *view : llvm::reverse(views))
    tensor = tensor ? moveBefore(e, view, *tensor) : std::nullopt;
  return tensor;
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
