// Ops that make a tensor from attributes, or from its elements' own indices.
#include "core/import/Converters.h"

#include <llvm/Support/CheckedArithmetic.h>

#include <cmath>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

Outputs convertConstant(Node &node, Builder &b) {
  if (ElementsAttr value = node.tensor("value"))
    return b.constant(value);
  if (std::optional<int64_t> value = node.integer("value_int"))
    return b.reshape(b.integers(*value), {});
  if (std::optional<Sizes> values = node.integers("value_ints"))
    return b.integers(*values);
  Type f32 = b.ops().getF32Type();
  if (std::optional<double> value = node.real("value_float"))
    return b.scalar(f32, *value);
  if (std::optional<SmallVector<float>> values = node.reals("value_floats"))
    return b.constant(
        DenseElementsAttr::get(RankedTensorType::get(std::ssize(*values), f32), ArrayRef(*values)));
  return b.refuse("the value must be a dense tensor or numbers");
}

Outputs convertConstantOfShape(Node &node, Builder &b) {
  ElementsAttr value = node.tensor("value");
  Value scalar = value ? b.reshape(b.constant(value), {}) : b.scalar(b.ops().getF32Type(), 0);
  return b.broadcastTo(scalar, *node.extentInput(0));
}

/// The length of a range, or nothing if it has none. It may be negative, or too large.
std::optional<int64_t> rangeLength(const HostTensor &start, const HostTensor &limit,
                                   const HostTensor &delta) {
  if (isa<FloatType>(start.type().getElementType())) {
    HostTensor length(start.type().clone(IntegerType::get(start.type().getContext(), 64)));
    double steps = (limit.get<double>(0) - start.get<double>(0)) / delta.get<double>(0);
    // Rounding to the inputs' type keeps 0.1, 0.4, 0.1 at three elements.
    length.set(
        0, std::ceil(start.type().getElementType().isF64() ? steps : static_cast<float>(steps)));
    return std::isfinite(steps) ? std::optional(length.get<int64_t>(0)) : std::nullopt;
  }
  std::optional<int64_t> span = llvm::checkedSub(limit.get<int64_t>(0), start.get<int64_t>(0));
  int64_t step = delta.get<int64_t>(0);
  if (!span || step == 0 || llvm::divideSignedWouldOverflow(*span, step))
    return std::nullopt;
  return llvm::divideCeilSigned(*span, step);
}

FailureOr<Extent> findLength(Node &node, Builder &b, Value start, Value limit, Value delta) {
  if (b.symbolCount() > 0) {
    std::optional<Shape> span = node.findExtents(b.map(Sub, {limit, start}));
    std::optional<Shape> step = node.findExtents(delta);
    if (int64_t by = span && step ? b.fixed(step->front()) : 0;
        by != 0 && isReasonable(by < 0 ? ~by : by))
      return b.tighten((by > 0 ? span->front() : 0 - span->front()).ceilDiv(std::abs(by)));
  }
  std::optional<HostTensor> first = node.evaluate(start);
  std::optional<HostTensor> end = node.evaluate(limit);
  std::optional<HostTensor> step = node.evaluate(delta);
  if (b.hasFailed())
    return failure();
  if (std::optional<int64_t> length = rangeLength(*first, *end, *step))
    return Extent(*length);
  return b.refuse("the range from {0} to {1} by {2} has no end", first->get<double>(0),
                  end->get<double>(0), step->get<double>(0));
}

Outputs convertRange(Node &node, Builder &b) {
  if (failed(node.checkStashType()))
    return failure();
  auto scalarInput = [&](size_t index) { return b.widen(b.reshape(node.input(index), {})); };
  Value start = scalarInput(0);
  Value delta = scalarInput(2);
  FailureOr<Extent> length = findLength(node, b, start, scalarInput(1), delta);
  if (failed(length))
    return failure();
  Value index = b.cast(b.iota(b.max(*length, 0), 0), elementTypeOf(start));
  return b.cast(b.map(Add, {start, b.map(Mul, {index, delta})}), elementTypeOf(node.input(0)));
}

/// For each element of a matrix, its column minus its row.
Value diagonals(Builder &b, const Shape &shape) {
  return b.map(Sub, {b.iota(shape, 1), b.iota(shape, 0)});
}

Outputs convertEyeLike(Node &node, Builder &b) {
  Value x = node.input(0);
  if (rankOf(x) != 2)
    return b.refuse("the input must be a matrix, but is {0}", describe(x.getType()));
  Type type = node.elementType("dtype");
  double diagonal = node.integer("k").value_or(0);
  return b.cast(b.map(Eq, {diagonals(b, shapeOf(x)), diagonal}), type ? type : elementTypeOf(x));
}

Outputs convertTrilu(Node &node, Builder &b) {
  Value x = node.input(0);
  if (rankOf(x) < 2)
    return b.refuse("the input must hold matrices, but is {0}", describe(x.getType()));
  Operand diagonal = node.input(1) ? Operand(b.reshape(node.input(1), {})) : Operand(0.0);
  Value isKept =
      b.map(node.flag("upper", true) ? Ge : Le, {diagonals(b, shapeOf(x).last(2)), diagonal});
  return b.map(Select, {isKept, x, 0.0});
}

Outputs convertOneHot(Node &node, Builder &b) {
  Value indices = b.cast(node.input(0), b.ops().getI64Type());
  int64_t rank = rankOf(node.input(0)) + 1;
  FailureOr<int64_t> axis = node.axis(node.integer("axis").value_or(-1), rank);
  Value depth = b.cast(b.reshape(node.input(1), {}), b.ops().getI64Type());
  std::optional<Shape> known = node.findExtents(depth);
  std::optional<HostTensor> evaluated = known ? std::nullopt : node.evaluate(depth);
  if (b.hasFailed())
    return failure();

  Extent size = known ? known->front() : evaluated->get<int64_t>(0);
  // Since opset 11, a negative index counts from the end.
  if (node.opset() >= 11)
    indices = b.fromStart(indices, size);
  Shape shape = shapeOf(node.input(0));
  shape.insert(shape.begin() + *axis, size);
  Value isHot =
      b.map(Eq, {b.spread(indices, shape, tn::otherAxes(rank, *axis)), b.iota(shape, *axis)});
  Value offAndOn = b.reshape(node.input(2), 2);
  return b.map(Select, {isHot, b.slice(offAndOn, 0, 1, 1), b.slice(offAndOn, 0, 0, 1)});
}

} // namespace

void addGenerators(Converters &converters) {
  converters["Constant"] = {0, convertConstant};
  converters["ConstantOfShape"] = {1, convertConstantOfShape};
  converters["EyeLike"] = {1, convertEyeLike};
  converters["OneHot"] = {3, convertOneHot};
  converters["Range"] = {3, convertRange};
  converters["Trilu"] = {1, convertTrilu};
}

} // namespace tenon::importer
