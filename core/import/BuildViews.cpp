// The builder's rearrangements. A bounded tensor is stored at its bounds, so the primitives move it
// only by static distances. Any other move is a gather, whose indices are computed from the
// extents.
#include "core/import/Builder.h"
#include "core/tn/Constants.h"

#include <cmath>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

/// Where a tensor's storage has gaps: each bounded axis merged with the static ones inside it, from
/// the innermost. Tensors with as many elements and the same gaps store each at the same place.
Shape gapsOf(const Shape &shape) {
  Shape runs;
  Extent run = 1;
  for (Extent size : llvm::reverse(shape)) {
    run = run * size;
    if (!size.isStatic())
      runs.push_back(std::exchange(run, 1));
  }
  runs.push_back(run);
  return runs;
}

/// How many of the last axes are static.
size_t staticRank(const Shape &shape) {
  return llvm::find_if_not(llvm::reverse(shape), std::mem_fn(&Extent::isStatic)) - shape.rbegin();
}

int64_t staticRun(const Shape &shape) {
  return shape.last(staticRank(shape)).elementCount().bound();
}

/// `shape` counted in rows of `width`, which divides its static run.
Shape inRows(const Shape &shape, int64_t width) {
  return shape.dropLast(staticRank(shape)) + staticRun(shape) / width;
}

Shape withAxis(Shape shape, int64_t axis, Extent size) {
  shape[axis] = size;
  return shape;
}

} // namespace

Value Builder::view(Value x, const Shape &shape) {
  return shapeOf(x) == shape ? x : create<tn::ReshapeOp>(shape, elementTypeOf(x), x);
}

Value Builder::conform(Value x, const Shape &shape) {
  Sizes room = shapeOf(x).bounds();
  if (hasFailed_ || room == shape.bounds())
    return view(x, shape);
  Sizes zeros(room.size(), 0);
  Sizes missing = zeros;
  for (auto [amount, has, wanted] : llvm::zip_equal(missing, room, shape))
    amount = std::max<int64_t>(wanted.bound() - has, 0);
  if (missing != zeros)
    x = pad(atBounds(x), zeros, missing, element(elementTypeOf(x), 0));
  return create<tn::SliceOp>(shape, elementTypeOf(x), x, zeros, Sizes(room.size(), 1));
}

Value Builder::selectBefore(Extent end, int64_t axis, Value before, Operand after) {
  Shape shape = shapeOf(before);
  return map(Select, {spread(map(Lt, {iota(shape[axis], 0), end}), shape, axis), before, after});
}

Value Builder::fillPastExtent(Value x, int64_t axis, Operand filler) {
  Shape shape = shapeOf(x);
  if (hasFailed_ || shape[axis].isStatic())
    return x;
  return selectBefore(shape[axis], axis, view(x, withAxis(shape, axis, shape[axis].bound())),
                      filler);
}

Value Builder::reshape(Value x, const Shape &shape) {
  Shape from = shapeOf(x);
  if (checkSize(shape) && !requireEqual(shape.elementCount(), from.elementCount()))
    (void)refuse("cannot reshape {0} to {1}", describe(from), describe(shape));
  if (hasFailed_ || gapsOf(from) == gapsOf(shape))
    return view(x, shape);
  if (product(from.bounds()) == 0 || product(shape.bounds()) == 0)
    return broadcastTo(scalar(elementTypeOf(x), 0), shape);
  return rearrange(x, shape);
}

/// Gathers the longest rows that are contiguous under both shapes.
Value Builder::rearrange(Value x, const Shape &shape) {
  int64_t width = std::gcd(staticRun(shapeOf(x)), staticRun(shape));
  Shape from = inRows(shapeOf(x), width);
  Shape to = inRows(shape, width);

  Value ordinal = iota(to, 0);
  for (int64_t axis : llvm::seq<int64_t>(1, to.size()))
    ordinal = map(Add, {map(Mul, {ordinal, to[axis]}), iota(to, axis)});
  Value row = scalar(ops_.getI64Type(), 0);
  Extent stride = 1;
  for (Extent size : llvm::reverse(llvm::drop_begin(from))) {
    row = map(Add, {row, map(Mul, {map(Rem, {ordinal, size}), stride})});
    ordinal = map(Div, {ordinal, size});
    stride = stride * size.bound();
  }
  row = map(Add, {row, map(Mul, {ordinal, stride})});
  return view(infer<tn::GatherOp>(view(x, {product(from.bounds()), width}), row, 0), shape);
}

Value Builder::transpose(Value x, ArrayRef<int64_t> permutation) {
  return infer<tn::TransposeOp>(x, permutation);
}

Value Builder::moveAxis(Value x, int64_t from, int64_t to) {
  if (hasFailed_ || from == to)
    return x;
  Sizes order = tn::otherAxes(rankOf(x), from);
  order.insert(order.begin() + to, from);
  return transpose(x, order);
}

/// A slice that may reach outside `x`, where its elements are unspecified.
Value Builder::takeRun(Value x, int64_t axis, Extent start, Extent count, int64_t step) {
  if (hasFailed_)
    return x;
  if (shapeOf(x)[axis].bound() == 0)
    return broadcastTo(scalar(elementTypeOf(x), 0), withAxis(shapeOf(x), axis, count));
  return infer<tn::GatherOp>(x, map(Add, {map(Mul, {iota(count, 0), Extent(step)}), start}), axis);
}

Value Builder::slice(Value x, int64_t axis, Extent start, Extent count, int64_t step) {
  if (hasFailed_)
    return x;
  Shape shape = shapeOf(x);
  int64_t last = (start + Extent(count.bound() - 1) * step).bound();
  if (!start.isStatic() || (!count.isStatic() && (last < 0 || last >= shape[axis].bound())))
    return takeRun(x, axis, start, count, step);

  Sizes starts(shape.size(), 0);
  Sizes steps(shape.size(), 1);
  // Successive slices of different axes make one op.
  auto earlier = x.getDefiningOp<tn::SliceOp>();
  if (earlier && earlier.getStarts()[axis] == 0 && earlier.getSteps()[axis] == 1) {
    x = earlier.getInput();
    starts = Sizes(earlier.getStarts());
    steps = Sizes(earlier.getSteps());
  }
  starts[axis] = count.bound() > 0 ? start.bound() : 0;
  steps[axis] = count.bound() > 1 ? step : 1;
  return create<tn::SliceOp>(withAxis(shape, axis, count), elementTypeOf(x), x, starts, steps);
}

Value Builder::pick(Value x, int64_t axis, int64_t index) {
  if (hasFailed_)
    return x;
  Shape shape = shapeOf(x);
  shape.erase(shape.begin() + axis);
  return reshape(slice(x, axis, index, 1), shape);
}

Value Builder::pad(Value x, const Shape &low, const Shape &high, TypedAttr value) {
  Shape before = low;
  Shape after = high;
  for (auto [axis, size, first, second] :
       llvm::zip(llvm::seq(rankOf(x)), shapeOf(x), before, after)) {
    if (Shape{size, first, second}.isStatic() || Shape{first, second} == Shape{0, 0})
      continue;
    Value border = constant(tn::scalarValue(value));
    x = takeRun(x, axis, 0 - first, first + size + second);
    if (second != 0)
      x = selectBefore(first + size, axis, x, border);
    if (first != 0)
      x = selectBefore(first, axis, broadcastTo(border, shapeOf(x)), x);
    first = second = 0;
  }
  auto isZero = [](Extent amount) { return amount == 0; };
  if (llvm::all_of(before + after, isZero))
    return x;
  return infer<tn::PadOp>(x, before.bounds(), after.bounds(), value);
}

Value Builder::concat(ArrayRef<Value> parts, int64_t axis) {
  if (hasFailed_ || parts.size() == 1)
    return parts.front();
  Shape shape = shapeOf(parts.front());
  Shape lengths;
  SmallVector<Value> conformed;
  for (Value part : parts) {
    lengths.push_back(rankOf(part) == std::ssize(shape) ? shapeOf(part)[axis] : 0);
    Shape wanted = withAxis(shape, axis, lengths.back());
    if (elementTypeOf(part) != elementTypeOf(parts.front()) || !requireEqual(shapeOf(part), wanted))
      (void)refuse("cannot join {0} and {1} along axis {2}", describe(parts.front().getType()),
                   describe(part.getType()), axis);
    conformed.push_back(hasFailed_ ? part : conform(part, wanted));
  }
  if (lengths.isStatic())
    return infer<tn::ConcatOp>(conformed, axis);

  size_t half = parts.size() / 2;
  Extent middle = llvm::sum_of(lengths.first(half));
  Extent total = llvm::sum_of(lengths);
  Value first = takeRun(concat(ArrayRef(conformed).take_front(half), axis), axis, 0, total);
  Value second = concat(ArrayRef(conformed).drop_front(half), axis);
  return selectBefore(middle, axis, first, takeRun(second, axis, 0 - middle, total));
}

/// The sort is stable, so a filler that no element follows stays past the extent.
Value Builder::sort(Value x, int64_t axis, bool isDescending) {
  Shape shape = shapeOf(x);
  double last = isDescending ? -HUGE_VAL : (isFloat(x) ? NAN : HUGE_VAL);
  Value order = infer<tn::SortOp>(fillPastExtent(x, axis, last), axis, isDescending);
  return hasFailed_ ? x : view(order, shape);
}

/// The primitive knows only the bound.
Value Builder::gather(Value x, Value indices, int64_t axis) {
  if (hasFailed_)
    return x;
  if (Extent size = shapeOf(x)[axis]; !size.isStatic())
    indices = map(Max, {map(Min, {fromStart(indices, size), size - 1}), 0.0});
  return infer<tn::GatherOp>(x, indices, axis);
}

} // namespace tenon::importer
