// The normalizations. Their statistics are computed in at least f32.
#include "core/import/Converters.h"
#include "core/import/ops/Layers.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;
using tn::ReduceKind;

/// 1 / sqrt(mean(x^2) + epsilon).
Value inverseRms(Builder &b, Value x, ArrayRef<int64_t> axes, double epsilon) {
  return b.map(Div, {1.0, b.map(Sqrt, {b.map(Add, {b.mean(b.map(Mul, {x, x}), axes), epsilon})})});
}

Value center(Builder &b, Value x, ArrayRef<int64_t> axes) {
  return b.map(Sub, {x, b.restore(b.mean(x, axes), x, axes)});
}

Value divideByRms(Builder &b, Value x, ArrayRef<int64_t> axes, double epsilon) {
  return b.map(Mul, {x, b.restore(inverseRms(b, x, axes, epsilon), x, axes)});
}

/// Gives `x` zero mean and unit variance over `axes`.
Value standardize(Builder &b, Value x, ArrayRef<int64_t> axes, double epsilon) {
  return b.cast(divideByRms(b, center(b, b.widen(x), axes), axes, epsilon), elementTypeOf(x));
}

Value scaleChannels(Builder &b, Value x, Value scale, Value shift) {
  Value scaled = b.map(Mul, {x, b.spread(scale, shapeOf(x), 1)});
  return b.map(Add, {scaled, b.spread(shift, shapeOf(x), 1)});
}

double epsilonOf(Node &node) {
  return node.real("epsilon").value_or(1e-5F);
}

/// The axes from the attribute `axis` to the last.
FailureOr<Sizes> trailingAxes(Node &node) {
  int64_t rank = rankOf(node.input(0));
  FailureOr<int64_t> first = node.axis(node.integer("axis").value_or(-1), rank);
  if (failed(first))
    return failure();
  return axisRange(*first, rank);
}

NamedAttribute axesParameter(Builder &b, ArrayRef<int64_t> axes) {
  return {"axes", b.ops().getDenseI64ArrayAttr(axes)};
}

NamedAttribute epsilonParameter(Builder &b, double epsilon) {
  return {"epsilon", b.ops().getF32FloatAttr(static_cast<float>(epsilon))};
}

Outputs convertLayerNormalization(Node &node, Builder &b) {
  FailureOr<Sizes> axes = trailingAxes(node);
  if (failed(axes) || failed(node.checkStashType()))
    return failure();
  Value x = node.input(0);
  double epsilon = epsilonOf(node);
  Value y = layerNorm(b, x, node.input(1), node.input(2), *axes, epsilon);
  if (node.outputCount() == 1)
    return y;

  Shape keptShape = shapeOf(x).dropLast(axes->size());
  keptShape.resize(rankOf(x), 1);
  Value wide = b.cast(x, b.ops().getF32Type());
  return SmallVector{y, b.reshape(b.mean(wide, *axes), keptShape),
                     b.reshape(inverseRms(b, center(b, wide, *axes), *axes, epsilon), keptShape)};
}

Outputs convertRmsNormalization(Node &node, Builder &b) {
  FailureOr<Sizes> axes = trailingAxes(node);
  if (failed(axes) || failed(node.checkStashType()))
    return failure();
  return rmsNorm(b, node.input(0), node.input(1), *axes, epsilonOf(node));
}

/// `perChannel` makes a scale or a bias that has an element for each channel.
Value groupNorm(Node &node, Builder &b, int64_t groups, function_ref<Value(Value)> perChannel) {
  Shape shape = shapeOf(node.input(0));
  double epsilon = epsilonOf(node);
  auto decompose = [&](ValueRange inputs) {
    Value grouped =
        b.reshape(inputs[0], {shape[0], groups, shape.dropFirst().elementCount().floorDiv(groups)});
    Value y = b.reshape(standardize(b, grouped, 2, epsilon), shape);
    return scaleChannels(b, y, inputs[1], inputs[2]);
  };
  NamedAttribute groupsParameter("groups", b.ops().getI64IntegerAttr(groups));
  return b.composite("group_norm",
                     {node.input(0), perChannel(node.input(1)), perChannel(node.input(2))},
                     {groupsParameter, epsilonParameter(b, epsilon)}, decompose);
}

Outputs convertInstanceNormalization(Node &node, Builder &b) {
  if (failed(node.checkHasChannels()))
    return failure();
  return groupNorm(node, b, std::max<int64_t>(b.fixed(shapeOf(node.input(0))[1]), 1),
                   std::identity());
}

Outputs convertGroupNormalization(Node &node, Builder &b) {
  if (failed(node.checkHasChannels()) || failed(node.checkStashType()))
    return failure();
  int64_t channels = b.fixed(shapeOf(node.input(0))[1]);
  int64_t groups = node.integer("num_groups").value_or(0);
  if (groups < 1 || channels % groups != 0)
    return b.refuse("attribute 'num_groups' is {0}, but must divide the {1} channels", groups,
                    channels);
  // Before opset 21, the scale and the bias have an element for each group.
  return groupNorm(node, b, groups, [&](Value values) {
    return node.opset() >= 21
               ? values
               : b.reshape(b.spread(values, {groups, channels / groups}, 0), channels);
  });
}

/// Normalizes by the batch's own statistics, and blends those into the running ones.
Outputs trainBatchNormalization(Node &node, Builder &b) {
  Value x = b.widen(node.input(0));
  auto input = [&](size_t index) { return b.cast(node.input(index), elementTypeOf(x)); };
  Sizes axes = tn::otherAxes(rankOf(x), 1);
  double momentum = node.real("momentum").value_or(0.9F);
  auto blend = [&](size_t index, Value current) {
    Value kept = b.map(Mul, {input(index), momentum});
    return b.cast(b.map(Add, {kept, b.map(Mul, {current, 1 - momentum})}),
                  elementTypeOf(node.input(index)));
  };
  Value centered = center(b, x, axes);
  Value y = scaleChannels(b, divideByRms(b, centered, axes, epsilonOf(node)), input(1), input(2));
  return SmallVector{b.cast(y, elementTypeOf(node.input(0))), blend(3, b.mean(x, axes)),
                     blend(4, b.mean(b.map(Mul, {centered, centered}), axes))};
}

/// One scale and one shift for each channel, which a preceding convolution can absorb.
Outputs convertBatchNormalization(Node &node, Builder &b) {
  Value x = node.input(0);
  if (failed(node.checkHasChannels()))
    return failure();
  if (!node.flag("spatial", true))
    return b.refuse("attribute 'spatial' is 0, and only 1 is supported");
  if (node.opset() < 7 ? !node.flag("is_test") : node.flag("training_mode"))
    return trainBatchNormalization(node, b);
  node.ignore("momentum");

  Value wide = b.widen(x);
  auto input = [&](size_t index) { return b.cast(node.input(index), elementTypeOf(wide)); };
  Value scale = b.map(Div, {input(1), b.map(Sqrt, {b.map(Add, {input(4), epsilonOf(node)})})});
  Value shift = b.map(Sub, {input(2), b.map(Mul, {input(3), scale})});
  return b.cast(scaleChannels(b, wide, scale, shift), elementTypeOf(x));
}

Outputs convertMeanVarianceNormalization(Node &node, Builder &b) {
  Value x = b.widen(node.input(0));
  FailureOr<Sizes> axes = node.axes(node.integers("axes").value_or(Sizes{0, 2, 3}), rankOf(x));
  if (failed(axes))
    return failure();
  if (axes->empty())
    *axes = axisRange(0, rankOf(x));
  llvm::sort(*axes);
  Value centered = center(b, x, *axes);
  Value deviation = b.map(Sqrt, {b.mean(b.map(Mul, {centered, centered}), *axes)});
  Value y = b.map(Div, {centered, b.restore(b.map(Add, {deviation, 1e-9}), x, *axes)});
  return b.cast(y, elementTypeOf(node.input(0)));
}

Outputs convertLpNormalization(Node &node, Builder &b) {
  Value x = b.widen(node.input(0));
  FailureOr<int64_t> axis = node.axis(node.integer("axis").value_or(-1), rankOf(x));
  if (failed(axis))
    return failure();
  int64_t order = node.integer("p").value_or(2);
  if (order != 1 && order != 2)
    return b.refuse("attribute 'p' is {0}, but must be 1 or 2", order);
  Value norm = order == 1 ? b.reduce(ReduceKind::Sum, b.map(Abs, {x}), *axis)
                          : b.map(Sqrt, {b.reduce(ReduceKind::Sum, b.map(Mul, {x, x}), *axis)});
  // A vector of zeros stays so.
  Value divisor = b.map(Select, {b.map(Eq, {norm, 0.0}), 1.0, norm});
  return b.cast(b.map(Div, {x, b.restore(divisor, x, *axis)}), elementTypeOf(node.input(0)));
}

Outputs convertLrn(Node &node, Builder &b) {
  Value x = b.widen(node.input(0));
  if (failed(node.checkHasChannels()))
    return failure();
  int64_t size = node.integer("size").value_or(0);
  if (size < 1)
    return b.refuse("attribute 'size' is {0}, but must be positive", size);
  auto alongChannels = [&](int64_t value, int64_t elsewhere) {
    Sizes values(rankOf(x), elsewhere);
    values[1] = value;
    return values;
  };
  Value squares = b.pad(b.map(Mul, {x, x}), alongChannels((size - 1) / 2, 0),
                        alongChannels(size / 2, 0), b.element(elementTypeOf(x), 0));
  Sizes ones(rankOf(x), 1);
  Value sums = b.infer<tn::WindowOp>(ReduceKind::Sum, squares, alongChannels(size, 1), ones, ones);
  Value scaled = b.map(Mul, {sums, node.real("alpha").value_or(1e-4) / size});
  Value base = b.map(Add, {scaled, node.real("bias").value_or(1)});
  Value y = b.map(Div, {x, b.map(Pow, {base, node.real("beta").value_or(0.75)})});
  return b.cast(y, elementTypeOf(node.input(0)));
}

} // namespace

Value layerNorm(Builder &b, Value x, Value scale, Value bias, ArrayRef<int64_t> axes,
                double epsilon) {
  SmallVector<Value> operands = {x, scale};
  if (bias)
    operands.push_back(bias);

  auto decompose = [&](ValueRange inputs) {
    Value y = standardize(b, inputs[0], axes, epsilon);
    y = b.map(Mul, {y, b.broadcastTo(inputs[1], shapeOf(x))});
    return inputs.size() > 2 ? b.map(Add, {y, b.broadcastTo(inputs[2], shapeOf(x))}) : y;
  };
  return b.composite("layer_norm", operands, {axesParameter(b, axes), epsilonParameter(b, epsilon)},
                     decompose);
}

Value rmsNorm(Builder &b, Value x, Value scale, ArrayRef<int64_t> axes, double epsilon) {
  auto decompose = [&](ValueRange inputs) {
    Value y = b.cast(divideByRms(b, b.widen(inputs[0]), axes, epsilon), elementTypeOf(inputs[1]));
    return b.map(Mul, {y, b.broadcastTo(inputs[1], shapeOf(y))});
  };
  return b.composite("rms_norm", {x, scale}, {axesParameter(b, axes), epsilonParameter(b, epsilon)},
                     decompose);
}

void addNormalizations(Converters &converters) {
  converters["BatchNormalization"] = {5, convertBatchNormalization};
  converters["GroupNormalization"] = {3, convertGroupNormalization};
  converters["InstanceNormalization"] = {3, convertInstanceNormalization};
  converters["LayerNormalization"] = {2, convertLayerNormalization};
  converters["LpNormalization"] = {1, convertLpNormalization};
  converters["LRN"] = {1, convertLrn};
  converters["MeanVarianceNormalization"] = {1, convertMeanVarianceNormalization};
  converters["RMSNormalization"] = {2, convertRmsNormalization};
  // ONNX Runtime's older name for the same op, which it puts in the standard domain.
  converters["SimplifiedLayerNormalization"] = {2, convertRmsNormalization};
}

} // namespace tenon::importer
