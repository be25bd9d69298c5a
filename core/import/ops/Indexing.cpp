// Ops that select elements by position: slices, splits, padding and gathers.
#include "core/import/Converters.h"
#include "core/import/Coordinates.h"

#include <algorithm>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

/// Slice's starts or ends, which need not be known before the run.
struct Limits {
  Value list;
  std::optional<Shape> known;

  static std::optional<Limits> read(Node &node, Builder &b, StringRef name, size_t index) {
    if (node.opset() < 10) {
      std::optional<Sizes> given = node.integers(name);
      return given ? std::optional(Limits{b.integers(*given), *given}) : std::nullopt;
    }
    Value list = node.listInput(index);
    if (!list)
      return std::nullopt;
    return Limits{b.reshape(list, product(b.sizesOf(list))), node.findExtents(list)};
  }

  size_t size() const { return product(shapeOf(list).bounds()); }

  /// Entry `entry` as a position from `least` to `most` on an axis of `length`.
  Extent position(Builder &b, int64_t entry, Extent length, Extent least, Extent most) const {
    if (known) {
      Extent index = (*known)[entry];
      // Exporters write the largest integers for "to the end".
      if (index.isStatic())
        index = std::clamp(index.bound(), -length.bound() - 1, length.bound());
      if (std::optional<bool> isNegative = b.isAtMost(index, -1))
        return b.min(b.max(*isNegative ? index + length : index, least), most);
    }
    Value index = b.cast(b.slice(list, 0, entry, 1), b.ops().getI64Type());
    index = b.fromStart(index, length);
    return b.bind(b.clamp(index, least, most), std::min(b.least(least), b.least(most)),
                  b.most(most));
  }
};

Outputs convertSlice(Node &node, Builder &b) {
  Value x = node.input(0);
  std::optional<Limits> starts = Limits::read(node, b, "starts", 1);
  std::optional<Limits> ends = Limits::read(node, b, "ends", 2);
  if (!starts || !ends)
    return b.refuse("the required starts or ends are missing");
  FailureOr<Sizes> axes =
      node.axes(node.integerList("axes", 3, 10).value_or(axisRange(0, starts->size())), rankOf(x));
  Sizes steps = node.integerInput(4).value_or(Sizes(starts->size(), 1));
  if (b.hasFailed())
    return failure();
  if (!llvm::all_equal({starts->size(), ends->size(), axes->size(), steps.size()}))
    return b.refuse("starts, ends, axes and steps must have the same length");
  if (llvm::is_contained(steps, 0))
    return b.refuse("a step cannot be 0");

  for (auto [entry, axis, given] : llvm::enumerate(*axes, steps)) {
    Extent length = shapeOf(node.input(0))[axis];
    if (length.bound() == 0)
      continue;
    int64_t step = std::clamp(given, -length.bound(), length.bound());
    // Unlike Python, ONNX takes a backward start before the first element as the first.
    Extent most = step > 0 ? length : length - 1;
    Extent start = starts->position(b, entry, length, 0, most);
    Extent end = ends->position(b, entry, length, step > 0 ? 0 : -1, most);
    Extent span = b.max(step > 0 ? end - start : start - end, 0);
    x = b.slice(x, axis, start, span.ceilDiv(std::abs(step)), step);
  }
  return x;
}

Outputs convertSplit(Node &node, Builder &b) {
  Value x = node.input(0);
  FailureOr<int64_t> axis = node.axis(node.integer("axis").value_or(0), rankOf(x));
  if (failed(axis))
    return failure();
  Extent total = shapeOf(x)[*axis];
  int64_t count = node.outputCount();
  if (count == 0 || node.integer("num_outputs").value_or(count) != count)
    return b.refuse("attribute 'num_outputs' does not match the {0} outputs", count);

  // Since opset 18, the last of the equal parts may be smaller.
  Shape equalSizes = SmallVector<Extent>(count, total.ceilDiv(count));
  if (node.opset() >= 18)
    equalSizes.back() = b.tighten(total - equalSizes.front() * (count - 1));
  std::optional<Shape> given =
      node.opset() < 13 ? std::optional<Shape>(node.integers("split")) : node.extentInput(1);
  Shape sizes = given.value_or(equalSizes);
  auto isInRange = [&](Extent size) { return b.requireAtMost(0, size); };
  if (std::ssize(sizes) != count || !llvm::all_of(sizes, isInRange) ||
      !b.requireEqual(llvm::sum_of(sizes), total))
    return b.refuse("cannot split {0} elements into {1} parts of sizes [{2}]", total, count,
                    llvm::iterator_range(sizes));

  SmallVector<Value> parts;
  Extent start = 0;
  for (Extent size : sizes) {
    parts.push_back(b.slice(x, *axis, start, size));
    start = start + size;
  }
  return parts;
}

Value padWithValue(Node &node, Builder &b, Value x, const Shape &low, const Shape &high) {
  Type type = elementTypeOf(x);
  Value value = node.opset() < 11 ? b.scalar(type, node.real("value").value_or(0)) : node.input(2);
  value = value ? b.reshape(value, {}) : b.scalar(type, 0);
  if (std::optional<HostTensor> known = node.peek(value))
    return b.pad(x, low, high, known->toAttribute().getSplatValue<TypedAttr>());

  Type boolean = b.ops().getI1Type();
  Value isInside =
      b.pad(b.broadcastTo(b.scalar(boolean, 1), shapeOf(x)), low, high, b.element(boolean, 0));
  return b.map(Select, {isInside, b.pad(x, low, high, b.element(type, 0)), value});
}

/// Pads `axis` with copies of its own elements, by gathering them.
Value padWithCopies(Builder &b, StringRef mode, Value x, int64_t axis, Extent low, Extent high) {
  Extent size = shapeOf(x)[axis];
  Value index = b.map(Sub, {b.iota(low + size + high, 0), low});
  if (mode == "edge") {
    index = b.clamp(index, 0.0, size - 1);
  } else if (mode == "wrap") {
    // A negative remainder counts from the end.
    index = b.map(Rem, {index, size});
  } else {
    Extent period = (size - 1) * 2;
    index = b.map(Rem, {b.map(Abs, {index}), period});
    index = b.map(Min, {index, b.map(Sub, {period, index})});
  }
  return b.gather(x, index, axis);
}

Outputs convertPad(Node &node, Builder &b) {
  Value x = node.input(0);
  int64_t rank = rankOf(x);
  StringRef mode = node.choice("mode", {"constant", "reflect", "edge", "wrap"});
  Shape pads = node.opset() < 11 ? Shape(node.integers("pads").value_or(Sizes()))
                                 : node.extentInput(1).value_or(Shape());
  FailureOr<Sizes> axes = node.axes(node.integerInput(3).value_or(axisRange(0, rank)), rank);
  if (failed(axes))
    return failure();
  auto isInRange = [](int64_t amount) { return isReasonable(amount < 0 ? ~amount : amount); };
  if (pads.size() != 2 * axes->size() || !llvm::all_of(pads.bounds(), isInRange))
    return b.refuse("the pads [{0}] do not fit {1} axes", llvm::iterator_range(pads), axes->size());

  Shape low = Sizes(rank, 0);
  Shape high = low;
  for (auto [axis, before, after] : llvm::zip(*axes, pads, pads.last(axes->size()))) {
    low[axis] = b.max(before, 0);
    high[axis] = b.max(after, 0);
    // Negative amounts crop.
    Extent start = low[axis] - before;
    Extent count = shapeOf(x)[axis] - start - (high[axis] - after);
    if (!b.requireAtMost(0, count))
      return b.refuse("the pads remove more than all of axis {0}", axis);
    if (count != shapeOf(x)[axis])
      x = b.slice(x, axis, start, count);
  }
  if (mode == "constant")
    return padWithValue(node, b, x, low, high);

  // The other modes have no use for a value.
  node.ignore("value");
  node.input(2);
  for (int64_t axis : *axes)
    if (low[axis] + high[axis] != 0)
      x = padWithCopies(b, mode, x, axis, low[axis], high[axis]);
  return x;
}

Outputs convertGather(Node &node, Builder &b) {
  Value data = node.input(0);
  FailureOr<int64_t> axis = node.axis(node.integer("axis").value_or(0), rankOf(data));
  if (failed(axis) || failed(checkIndices(node, b, node.input(1), shapeOf(data)[*axis])))
    return failure();
  // One constant index, as in `x[:, 0]`, is a view that needs no indexed access.
  if (std::optional<HostTensor> known = node.peek(node.input(1)); known && known->size() == 1) {
    Shape shape = shapeOf(data);
    int64_t index = known->get<int64_t>(0);
    Value row = b.slice(data, *axis, index < 0 ? shape[*axis] + index : index, 1);
    shape.insert(shape.erase(&shape[*axis]), known->shape().begin(), known->shape().end());
    return b.reshape(row, shape);
  }
  return b.gather(data, node.input(1), *axis);
}

Outputs convertGatherElements(Node &node, Builder &b) {
  Value data = node.input(0);
  FailureOr<int64_t> axis = node.axis(node.integer("axis").value_or(0), rankOf(data));
  if (failed(axis))
    return failure();
  return gatherAt(node, b, data, elementCoordinates(b, data, node.input(1), *axis));
}

Outputs convertGatherNd(Node &node, Builder &b) {
  Value data = node.input(0);
  int64_t batchRank = node.integer("batch_dims").value_or(0);
  return gatherAt(node, b, data, tupleCoordinates(b, data, node.input(1), batchRank));
}

Outputs convertCenterCropPad(Node &node, Builder &b) {
  Value x = node.input(0);
  Sizes sizes = *node.integerInput(1);
  FailureOr<Sizes> axes =
      node.axes(node.integers("axes").value_or(axisRange(0, rankOf(x))), rankOf(x));
  if (failed(axes))
    return failure();
  if (sizes.size() != axes->size() || !isReasonable(sizes))
    return b.refuse("the sizes [{0}] do not fit {1} axes", llvm::iterator_range(sizes),
                    axes->size());
  Sizes low(rankOf(x), 0);
  Sizes high(rankOf(x), 0);
  for (auto [axis, size] : llvm::zip_equal(*axes, sizes)) {
    int64_t missing = size - b.fixed(shapeOf(node.input(0))[axis]);
    if (missing < 0) {
      x = b.slice(x, axis, -missing / 2, size);
    } else {
      low[axis] = missing / 2;
      high[axis] = missing - low[axis];
    }
  }
  return b.pad(x, low, high, b.element(elementTypeOf(x), 0));
}

Outputs convertReverseSequence(Node &node, Builder &b) {
  Value x = node.input(0);
  int64_t timeAxis = node.integer("time_axis").value_or(0);
  int64_t batchAxis = node.integer("batch_axis").value_or(1);
  if (rankOf(x) < 2 || std::min(timeAxis, batchAxis) != 0 || std::max(timeAxis, batchAxis) != 1)
    return b.refuse("the time and batch axes must be the input's first two");
  Shape shape = shapeOf(x).first(2);
  Value time = b.iota(shape, timeAxis);
  Value last = b.map(Sub, {b.spread(node.input(1), shape, batchAxis), 1.0});
  Coordinates coordinates(2, b.iota(shape, batchAxis));
  coordinates[timeAxis] = b.map(Select, {b.map(Le, {time, last}), b.map(Sub, {last, time}), time});
  return gatherAt(node, b, x, coordinates);
}

} // namespace

void addIndexing(Converters &converters) {
  converters["CenterCropPad"] = {2, convertCenterCropPad};
  converters["Gather"] = {2, convertGather};
  converters["GatherElements"] = {2, convertGatherElements};
  converters["GatherND"] = {2, convertGatherNd};
  converters["Pad"] = {1, convertPad};
  converters["ReverseSequence"] = {2, convertReverseSequence};
  converters["Slice"] = {1, convertSlice};
  converters["Split"] = {1, convertSplit};
}

} // namespace tenon::importer
