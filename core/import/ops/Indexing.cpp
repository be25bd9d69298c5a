// Ops that select elements by position: slices, splits, padding and gathers.
#include "core/import/Converters.h"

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
    index = b.map(Min, {b.map(Max, {index, 0.0}), size - 1.0});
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

/// Refuses constant indices that lie outside an axis of `size`. At run time, such are clamped.
LogicalResult checkIndices(Node &node, Builder &b, Value indices, int64_t size) {
  if (!elementTypeOf(indices).isSignlessInteger(32) &&
      !elementTypeOf(indices).isSignlessInteger(64))
    return b.refuse("the indices must be int32 or int64, but are {0}", describe(indices.getType()));
  if (std::optional<HostTensor> known = node.peek(indices))
    for (int64_t index : known->values<int64_t>())
      if (index < -size || index >= size)
        return b.refuse("index {0} is out of range for an axis of size {1}", index, size);
  return success();
}

Outputs convertGather(Node &node, Builder &b) {
  Value data = node.input(0);
  FailureOr<int64_t> axis = node.axis(node.integer("axis").value_or(0), rankOf(data));
  if (failed(axis) || failed(checkIndices(node, b, node.input(1), shapeOf(data)[*axis])))
    return failure();
  return b.infer<tn::GatherOp>(data, node.input(1), *axis);
}

/// Gathers from the first `coordinates.size()` axes of `data` at once, by their row-major index.
Outputs gatherAt(Node &node, Builder &b, Value data, ArrayRef<Value> coordinates) {
  Type indexType = b.ops().getI64Type();
  Value flatIndex = b.scalar(indexType, 0);
  for (auto [coordinate, axisSize] : llvm::zip(coordinates, shapeOf(data))) {
    if (failed(checkIndices(node, b, coordinate, axisSize)))
      return failure();
    double size = axisSize;
    Value index = b.cast(coordinate, indexType);
    index = b.map(Select, {b.map(Lt, {index, 0.0}), b.map(Add, {index, size}), index});
    flatIndex = b.map(Add, {b.map(Mul, {flatIndex, size}), index});
  }
  Sizes flatShape = {product(shapeOf(data).take_front(coordinates.size()))};
  llvm::append_range(flatShape, shapeOf(data).drop_front(coordinates.size()));
  return b.infer<tn::GatherOp>(b.reshape(data, flatShape), flatIndex, 0);
}

Outputs convertGatherElements(Node &node, Builder &b) {
  Value data = node.input(0);
  Value indices = node.input(1);
  FailureOr<int64_t> axis = node.axis(node.integer("axis").value_or(0), rankOf(data));
  if (failed(axis))
    return failure();
  auto fits = [&](int64_t i) { return i == *axis || shapeOf(indices)[i] <= shapeOf(data)[i]; };
  if (rankOf(indices) != rankOf(data) || !llvm::all_of(llvm::seq(rankOf(data)), fits))
    return b.refuse("indices of shape {0} do not fit data of shape {1}", describe(shapeOf(indices)),
                    describe(shapeOf(data)));
  return gatherAt(node, b, data, llvm::map_to_vector(llvm::seq(rankOf(data)), [&](int64_t i) {
                    return i == *axis ? indices : b.iota(shapeOf(indices), i);
                  }));
}

Outputs convertGatherNd(Node &node, Builder &b) {
  Value data = node.input(0);
  Value indices = node.input(1);
  int64_t batch = node.integer("batch_dims").value_or(0);
  ArrayRef<int64_t> shape = shapeOf(indices);
  if (batch < 0 || batch >= rankOf(indices) || shape.back() < 1 ||
      batch + shape.back() > rankOf(data) ||
      shape.take_front(batch) != shapeOf(data).take_front(batch))
    return b.refuse("indices of shape {0} do not fit data of shape {1}", describe(shape),
                    describe(shapeOf(data)));
  SmallVector<Value> coordinates;
  for (int64_t axis : llvm::seq(batch))
    coordinates.push_back(b.iota(shape.drop_back(), axis));
  for (int64_t column : llvm::seq(shape.back()))
    coordinates.push_back(
        b.reshape(b.slice(indices, rankOf(indices) - 1, column, 1), shape.drop_back()));
  return gatherAt(node, b, data, coordinates);
}

} // namespace

void addIndexing(Converters &converters) {
  converters["Gather"] = {2, convertGather};
  converters["GatherElements"] = {2, convertGatherElements};
  converters["GatherND"] = {2, convertGatherNd};
  converters["Pad"] = {1, convertPad};
  converters["Slice"] = {1, convertSlice};
  converters["Split"] = {1, convertSplit};
}

} // namespace tenon::importer
