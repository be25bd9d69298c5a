// Ops that select elements by position: slices, splits, padding and gathers.
#include "core/import/Converters.h"
#include "core/import/Coordinates.h"

#include <algorithm>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

/// Python's `x[start:end:step]` along `axis`, but for ONNX's clamping of a backward start.
Value sliceRange(Builder &b, Value x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  int64_t size = shapeOf(x)[axis];
  if (size == 0)
    return x;
  auto position = [&](int64_t index, int64_t least, int64_t most) {
    return std::clamp(index < 0 ? index + size : index, least, most);
  };
  start = position(start, 0, step > 0 ? size : size - 1);
  end = step > 0 ? position(end, 0, size) : position(end, -1, size - 1);
  step = std::clamp(step, -size, size);
  return b.slice(x, axis, start, std::max<int64_t>(llvm::divideCeilSigned(end - start, step), 0),
                 step);
}

Outputs convertSlice(Node &node, Builder &b) {
  Value x = node.input(0);
  std::optional<Sizes> starts = node.integerList("starts", 1, 10);
  std::optional<Sizes> ends = node.integerList("ends", 2, 10);
  if (!starts || !ends)
    return b.refuse("the required starts or ends are missing");
  FailureOr<Sizes> axes = node.axes(
      node.integerList("axes", 3, 10).value_or(axisRange(0, std::ssize(*starts))), rankOf(x));
  Sizes steps = node.integerInput(4).value_or(Sizes(starts->size(), 1));
  if (failed(axes))
    return failure();
  if (!llvm::all_equal({starts->size(), ends->size(), axes->size(), steps.size()}))
    return b.refuse("starts, ends, axes and steps must have the same length");
  if (llvm::is_contained(steps, 0))
    return b.refuse("a step cannot be 0");
  for (auto [axis, start, end, step] : llvm::zip_equal(*axes, *starts, *ends, steps))
    x = sliceRange(b, x, axis, start, end, step);
  return x;
}

Outputs convertSplit(Node &node, Builder &b) {
  Value x = node.input(0);
  FailureOr<int64_t> axis = node.axis(node.integer("axis").value_or(0), rankOf(x));
  if (failed(axis))
    return failure();
  int64_t total = shapeOf(x)[*axis];
  int64_t count = node.outputCount();
  if (count == 0 || node.integer("num_outputs").value_or(count) != count)
    return b.refuse("attribute 'num_outputs' does not match the {0} outputs", count);

  // Since opset 18, the last of the equal parts may be smaller.
  Sizes equalSizes(count, llvm::divideCeilSigned(total, count));
  if (node.opset() >= 18)
    equalSizes.back() = total - (count - 1) * equalSizes.front();
  Sizes sizes = node.integerList("split", 1, 13).value_or(equalSizes);
  auto isInRange = [&](int64_t size) { return size >= 0 && size <= total; };
  if (std::ssize(sizes) != count || !llvm::all_of(sizes, isInRange) || llvm::sum_of(sizes) != total)
    return b.refuse("cannot split {0} elements into {1} parts of sizes [{2}]", total, count,
                    llvm::iterator_range(sizes));

  SmallVector<Value> parts;
  int64_t start = 0;
  for (int64_t size : sizes) {
    parts.push_back(b.slice(x, *axis, start, size));
    start += size;
  }
  return parts;
}

Value padWithValue(Node &node, Builder &b, Value x, ArrayRef<int64_t> low, ArrayRef<int64_t> high) {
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
Value padWithCopies(Builder &b, StringRef mode, Value x, int64_t axis, int64_t low, int64_t high) {
  int64_t size = shapeOf(x)[axis];
  Value index = b.map(Sub, {b.iota(low + size + high, 0), static_cast<double>(low)});
  if (mode == "edge" || size == 1) {
    index = b.clamp(index, 0, size - 1);
  } else if (mode == "wrap") {
    // A negative remainder counts from the end.
    index = b.map(Rem, {index, static_cast<double>(size)});
  } else {
    double period = 2 * (size - 1);
    index = b.map(Rem, {b.map(Abs, {index}), period});
    index = b.map(Min, {index, b.map(Sub, {period, index})});
  }
  return b.infer<tn::GatherOp>(x, index, axis);
}

Outputs convertPad(Node &node, Builder &b) {
  Value x = node.input(0);
  int64_t rank = rankOf(x);
  StringRef mode = node.choice("mode", {"constant", "reflect", "edge", "wrap"});
  Sizes pads = node.integerList("pads", 1, 11).value_or(Sizes());
  FailureOr<Sizes> axes = node.axes(node.integerInput(3).value_or(axisRange(0, rank)), rank);
  if (failed(axes))
    return failure();
  auto isInRange = [](int64_t amount) { return isReasonable(amount < 0 ? ~amount : amount); };
  if (pads.size() != 2 * axes->size() || !llvm::all_of(pads, isInRange))
    return b.refuse("the pads [{0}] do not fit {1} axes", llvm::iterator_range(pads), axes->size());

  Sizes low(rank, 0);
  Sizes high(rank, 0);
  for (auto [axis, before, after] :
       llvm::zip(*axes, pads, ArrayRef(pads).take_back(axes->size()))) {
    low[axis] = std::max<int64_t>(before, 0);
    high[axis] = std::max<int64_t>(after, 0);
    // Negative amounts crop.
    int64_t start = low[axis] - before;
    int64_t count = shapeOf(x)[axis] - start - (high[axis] - after);
    if (count < 0)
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
    if (low[axis] + high[axis] > 0)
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
    Sizes shape(shapeOf(data));
    int64_t index = known->get<int64_t>(0);
    Value row = b.slice(data, *axis, index < 0 ? index + shape[*axis] : index, 1);
    shape.insert(shape.erase(&shape[*axis]), known->shape().begin(), known->shape().end());
    return b.reshape(row, shape);
  }
  return b.infer<tn::GatherOp>(data, node.input(1), *axis);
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
    int64_t missing = size - shapeOf(node.input(0))[axis];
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
  ArrayRef<int64_t> shape = shapeOf(x).take_front(2);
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
