// The Reduce family, ArgMax and ArgMin, and global pooling.
#include "core/import/Converters.h"

#include <limits>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;
using tn::ReduceKind;

/// Reduces a tensor over sorted axes, and drops them.
using Reduction = Value (*)(Builder &, Value, ArrayRef<int64_t>);

Value sum(Builder &b, Value x, ArrayRef<int64_t> axes) {
  return b.reduce(ReduceKind::Sum, x, axes);
}

Value mean(Builder &b, Value x, ArrayRef<int64_t> axes) {
  return b.mean(x, axes);
}

Value multiply(Builder &b, Value x, ArrayRef<int64_t> axes) {
  return b.reduce(ReduceKind::Product, x, axes);
}

template <ReduceKind Kind>
Value extremum(Builder &b, Value x, ArrayRef<int64_t> axes) {
  if (elementTypeOf(x).isInteger(1))
    x = b.cast(x, b.ops().getIntegerType(8, /*isSigned=*/false));
  return b.reduce(Kind, x, axes);
}

Value sumOfMagnitudes(Builder &b, Value x, ArrayRef<int64_t> axes) {
  return sum(b, b.map(Abs, {x}), axes);
}

Value sumOfSquares(Builder &b, Value x, ArrayRef<int64_t> axes) {
  return sum(b, b.map(Mul, {x, x}), axes);
}

Value euclideanNorm(Builder &b, Value x, ArrayRef<int64_t> axes) {
  return b.map(Sqrt, {sumOfSquares(b, x, axes)});
}

Value logSum(Builder &b, Value x, ArrayRef<int64_t> axes) {
  return b.map(Log, {sum(b, x, axes)});
}

Value logSumExp(Builder &b, Value x, ArrayRef<int64_t> axes) {
  // Shifting by the maximum avoids overflow, but an infinite shift would give NaN.
  Value largest = b.reduce(ReduceKind::Max, x, axes);
  Value isFinite = b.map(Lt, {b.map(Abs, {largest}), std::numeric_limits<double>::infinity()});
  Value shift = b.map(Select, {isFinite, largest, 0.0});
  Value shifted = b.map(Sub, {x, b.restore(shift, x, axes)});
  return b.map(Add, {logSum(b, b.map(Exp, {shifted}), axes), shift});
}

/// Puts `axes` of `input` back into `reduced`, with size 1.
Value keepAxes(Builder &b, Value reduced, Value input, ArrayRef<int64_t> axes) {
  Shape shape = shapeOf(input);
  for (int64_t axis : axes)
    shape[axis] = 1;
  return b.reshape(reduced, shape);
}

Value apply(Builder &b, Reduction reduction, Value x, ArrayRef<int64_t> axes) {
  return b.cast(reduction(b, b.widen(x), axes), elementTypeOf(x));
}

/// The axes are an attribute before `axesInputOpset`.
Converter reduce(Reduction reduction, int64_t axesInputOpset = 18) {
  return {1, [=](Node &node, Builder &b) -> Outputs {
            Value x = node.input(0);
            FailureOr<Sizes> axes =
                node.axes(node.integerList("axes", 1, axesInputOpset).value_or(Sizes()), rankOf(x));
            if (failed(axes))
              return failure();
            if (!node.flag("noop_with_empty_axes") && axes->empty())
              *axes = axisRange(0, rankOf(x));
            llvm::sort(*axes);
            Value reduced = apply(b, reduction, x, *axes);
            return node.flag("keepdims", true) ? keepAxes(b, reduced, x, *axes) : reduced;
          }};
}

Converter globalPool(Reduction reduction) {
  return {1, [=](Node &node, Builder &b) -> Outputs {
            Value x = node.input(0);
            if (failed(node.checkHasChannels()))
              return failure();
            Sizes axes = axisRange(2, rankOf(x));
            return keepAxes(b, apply(b, reduction, x, axes), x, axes);
          }};
}

template <ReduceKind Kind>
Outputs convertArgExtremum(Node &node, Builder &b) {
  Value x = node.input(0);
  FailureOr<int64_t> axis = node.axis(node.integer("axis").value_or(0), rankOf(x));
  if (failed(axis))
    return failure();
  Extent size = shapeOf(x)[*axis];
  if (!b.requireAtMost(1, size))
    return b.refuse("axis {0} is empty", *axis);

  Value best = b.restore(b.reduce(Kind, x, *axis), x, *axis);
  Value isBest = b.map(Eq, {x, best});
  // As in NumPy, a NaN beats every number.
  if (isFloat(x))
    isBest = b.map(Or, {isBest, b.isNaN(x)});
  bool takesLast = node.flag("select_last_index");
  Value candidates =
      b.map(Select, {isBest, b.iota(shapeOf(x), *axis), Extent(takesLast ? 0 : size.bound())});
  Value index = b.reduce(takesLast ? ReduceKind::Max : ReduceKind::Min, candidates, *axis);
  return node.flag("keepdims", true) ? keepAxes(b, index, x, *axis) : index;
}

} // namespace

void addReductions(Converters &converters) {
  converters["ArgMax"] = {1, convertArgExtremum<ReduceKind::Max>};
  converters["ArgMin"] = {1, convertArgExtremum<ReduceKind::Min>};
  converters["GlobalAveragePool"] = globalPool(mean);
  converters["GlobalMaxPool"] = globalPool(extremum<ReduceKind::Max>);
  converters["ReduceL1"] = reduce(sumOfMagnitudes);
  converters["ReduceL2"] = reduce(euclideanNorm);
  converters["ReduceLogSum"] = reduce(logSum);
  converters["ReduceLogSumExp"] = reduce(logSumExp);
  converters["ReduceMax"] = reduce(extremum<ReduceKind::Max>);
  converters["ReduceMean"] = reduce(mean);
  converters["ReduceMin"] = reduce(extremum<ReduceKind::Min>);
  converters["ReduceProd"] = reduce(multiply);
  converters["ReduceSum"] = reduce(sum, /*axesInputOpset=*/13);
  converters["ReduceSumSquare"] = reduce(sumOfSquares);
}

} // namespace tenon::importer
