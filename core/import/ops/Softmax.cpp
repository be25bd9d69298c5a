// Softmax and its relatives, and the losses that are built on them. They compute in at least f32.
#include "core/import/ops/Softmax.h"

#include "core/import/Converters.h"
#include "core/import/Coordinates.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;
using tn::ReduceKind;

Value softmaxComposite(Builder &b, Value input, ArrayRef<int64_t> axes, bool isLog) {
  auto decompose = [&](ValueRange inputs) {
    Value x = b.widen(inputs[0]);
    Value shifted = b.map(Sub, {x, b.restore(b.reduce(ReduceKind::Max, x, axes), x, axes)});
    Value powers = b.map(Exp, {shifted});
    Value total = b.reduce(ReduceKind::Sum, powers, axes);
    Value result = isLog ? b.map(Sub, {shifted, b.restore(b.map(Log, {total}), x, axes)})
                         : b.map(Div, {powers, b.restore(total, x, axes)});
    return b.cast(result, elementTypeOf(input));
  };
  NamedAttribute parameter("axes", b.ops().getDenseI64ArrayAttr(axes));
  return b.composite(isLog ? "log_softmax" : "softmax", input, parameter, decompose);
}

/// 1 at the first maximum over `axes`, which are adjacent, and 0 elsewhere.
Value hardmax(Builder &b, Value x, ArrayRef<int64_t> axes) {
  Shape shape = shapeOf(x);
  Shape choices = shape.dropFirst(axes.front()).first(axes.size());
  Extent count = product(choices.bounds());
  Value index = b.spread(b.view(b.iota(count, 0), choices), shape, axes);
  Value isBest = b.map(Eq, {x, b.restore(b.reduce(ReduceKind::Max, x, axes), x, axes)});
  // As in ArgMax, a NaN beats every number.
  isBest = b.map(Or, {isBest, b.isNaN(x)});
  Value candidates = b.map(Select, {isBest, index, count});
  Value first = b.restore(b.reduce(ReduceKind::Min, candidates, axes), x, axes);
  return b.cast(b.map(Eq, {index, first}), elementTypeOf(x));
}

Converter alongAxis(Value (*build)(Builder &, Value, ArrayRef<int64_t>)) {
  return {1, [=](Node &node, Builder &b) -> Outputs {
            Value x = node.input(0);
            // Before opset 13, all the axes from the given one on count as one.
            bool coversTrailingAxes = node.opset() < 13;
            FailureOr<int64_t> axis =
                node.axis(node.integer("axis").value_or(coversTrailingAxes ? 1 : -1), rankOf(x));
            if (failed(axis))
              return failure();
            return build(b, x, axisRange(*axis, coversTrailingAxes ? rankOf(x) : *axis + 1));
          }};
}

/// The scores must be [batch, classes, ...], the labels [batch, ...] and the weights [classes].
LogicalResult checkLossInputs(Node &node, Builder &b) {
  if (failed(node.checkHasChannels()))
    return failure();
  Shape shape = shapeOf(node.input(0));
  Shape samples = shape;
  samples.erase(samples.begin() + 1);
  Value labels = node.input(1);
  if (isFloat(labels) || !b.requireEqual(shapeOf(labels), samples))
    return b.refuse("the labels must be integers of shape {0}, but are {1}", describe(samples),
                    describe(labels.getType()));
  if (Value weights = node.input(2); weights && !b.requireEqual(shapeOf(weights), Shape(shape[1])))
    return b.refuse("the weights must have shape {0}, but are {1}", shape[1],
                    describe(weights.getType()));
  return success();
}

Value negativeLogLikelihood(Node &node, Builder &b, Value logProbabilities) {
  Value labels = b.cast(node.input(1), b.ops().getI64Type());
  Value isIgnored;
  if (std::optional<int64_t> ignored = node.integer("ignore_index")) {
    isIgnored = b.map(Eq, {labels, b.reshape(b.integers(*ignored), {})});
    labels = b.map(Select, {isIgnored, 0.0, labels});
  }
  Shape samples = shapeOf(node.input(1));
  Sizes axes = axisRange(0, std::ssize(samples));
  auto coordinates = llvm::map_to_vector(axes, [&](int64_t axis) { return b.iota(samples, axis); });
  coordinates.insert(coordinates.begin() + 1, labels);
  Value losses = b.map(Neg, {b.widen(gatherAt(node, b, logProbabilities, coordinates))});

  Value weights = b.broadcastTo(b.scalar(elementTypeOf(losses), 1), samples);
  if (Value classWeights = node.input(2)) {
    weights = b.widen(b.gather(classWeights, labels, 0));
    losses = b.map(Mul, {losses, weights});
  }
  if (isIgnored) {
    losses = b.map(Select, {isIgnored, 0.0, losses});
    weights = b.map(Select, {isIgnored, 0.0, weights});
  }

  StringRef reduction = node.choice("reduction", {"mean", "sum", "none"});
  if (reduction != "none")
    losses = b.reduce(ReduceKind::Sum, losses, axes);
  if (reduction == "mean")
    losses = b.map(Div, {losses, b.reduce(ReduceKind::Sum, weights, axes)});
  return b.cast(losses, elementTypeOf(node.input(0)));
}

Outputs convertNegativeLogLikelihoodLoss(Node &node, Builder &b) {
  if (failed(checkLossInputs(node, b)))
    return failure();
  return negativeLogLikelihood(node, b, node.input(0));
}

Outputs convertSoftmaxCrossEntropyLoss(Node &node, Builder &b) {
  if (failed(checkLossInputs(node, b)))
    return failure();
  Value logProbabilities = logSoftmax(b, b.widen(node.input(0)), 1);
  return SmallVector{negativeLogLikelihood(node, b, logProbabilities),
                     b.cast(logProbabilities, elementTypeOf(node.input(0)))};
}

} // namespace

Value softmax(Builder &b, Value x, ArrayRef<int64_t> axes) {
  return softmaxComposite(b, x, axes, /*isLog=*/false);
}

Value logSoftmax(Builder &b, Value x, ArrayRef<int64_t> axes) {
  return softmaxComposite(b, x, axes, /*isLog=*/true);
}

void addSoftmax(Converters &converters) {
  converters["Hardmax"] = alongAxis(hardmax);
  converters["LogSoftmax"] = alongAxis(logSoftmax);
  converters["NegativeLogLikelihoodLoss"] = {2, convertNegativeLogLikelihoodLoss};
  converters["Softmax"] = alongAxis(softmax);
  converters["SoftmaxCrossEntropyLoss"] = {2, convertSoftmaxCrossEntropyLoss};
}

} // namespace tenon::importer
