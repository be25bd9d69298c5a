// Ops whose elements depend on each other's order: running totals, rankings and scatters.
#include "core/import/Converters.h"
#include "core/import/Coordinates.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

Value reverse(Builder &b, Value x, int64_t axis) {
  Extent size = shapeOf(x)[axis];
  return b.slice(x, axis, size - 1, size, -1);
}

Outputs convertScan(Node &node, Builder &b, tn::ReduceKind kind) {
  Value x = node.input(0);
  bool isExclusive = node.flag("exclusive");
  bool isReversed = node.flag("reverse");
  Sizes given = node.integerInput(1).value_or(Sizes());
  if (given.size() != 1)
    return b.refuse("the axis must be one integer");
  FailureOr<int64_t> axis = node.axis(given.front(), rankOf(x));
  if (failed(axis))
    return failure();
  Extent size = shapeOf(x)[*axis];
  if (size == 0)
    return x;

  if (isReversed)
    x = reverse(b, x, *axis);
  if (isExclusive) {
    Sizes low(rankOf(x), 0);
    low[*axis] = 1;
    x = b.pad(x, low, Sizes(rankOf(x), 0), tn::identityOf(kind, elementTypeOf(x)));
    x = b.slice(x, *axis, 0, size);
  }
  x = b.infer<tn::ScanOp>(kind, x, *axis);
  return isReversed && !b.hasFailed() ? reverse(b, x, *axis) : x;
}

/// TopK's k, which may be left to the run.
Shape readCount(Node &node, Builder &b, Extent most) {
  Value k = node.listInput(1);
  if (!k || shapeOf(k).elementCount() != 1)
    return {};
  if (std::optional<Shape> known = node.findExtents(k))
    return *known;
  k = b.reshape(k, {});
  b.check(b.map(Eq, {k, b.clamp(k, 0.0, most)}), "k must be from 0 to the axis's size");
  return b.bind(k, 0, most.bound());
}

Outputs convertTopK(Node &node, Builder &b) {
  Value x = node.input(0);
  FailureOr<int64_t> axis = node.axis(node.integer("axis").value_or(-1), rankOf(x));
  bool isDescending = node.flag("largest", true);
  // A sorted result is also a valid unsorted one.
  node.ignore("sorted");
  if (failed(axis))
    return failure();
  Extent size = shapeOf(x)[*axis];
  Shape k = node.opset() >= 10 ? readCount(node, b, size) : node.integer("k").value_or(-1);
  if (k.size() != 1 || !b.requireAtMost(0, k.front()) || !b.requireAtMost(k.front(), size))
    return b.refuse("k must be one integer from 0 to the axis's size, {0}", size);

  Value indices = b.slice(b.sort(x, *axis, isDescending), *axis, 0, k.front());
  if (b.hasFailed())
    return failure();
  return SmallVector{gatherAt(node, b, x, elementCoordinates(b, x, indices, *axis)), indices};
}

/// Null for a scatter that overwrites.
StringAttr reductionOf(Node &node, Builder &b) {
  StringRef name = node.choice("reduction", {"none", "add", "mul", "max", "min"});
  if (name == "none")
    return {};
  return b.ops().getStringAttr(name == "add" ? "sum" : name == "mul" ? "product" : name);
}

Outputs scatterAt(Node &node, Builder &b, Value data, const FailureOr<Coordinates> &coordinates,
                  Value updates, StringAttr reduction) {
  FailureOr<Rows> rows = rowsAt(node, b, data, coordinates);
  if (failed(rows))
    return failure();
  Shape rowShape = shapeOf(rows->table).dropFirst();
  Shape expected = shapeOf(rows->positions) + rowShape;
  if (!b.requireEqual(shapeOf(updates), expected))
    return b.refuse("the updates must have the shape {0}, not {1}", describe(expected),
                    describe(shapeOf(updates)));

  // The updates past an extent are dropped.
  Value positions = rows->positions;
  for (int64_t axis : llvm::seq(rankOf(positions)))
    positions = b.fillPastExtent(positions, axis, -1.0);
  int64_t count = product(shapeOf(positions).bounds());
  int64_t width = product(rowShape.bounds());
  Value table = b.view(data, {shapeOf(rows->table).front(), width});
  updates = b.view(b.conform(updates, expected), {count, width});
  return b.view(b.infer<tn::ScatterOp>(table, b.view(positions, count), updates, reduction),
                shapeOf(data));
}

Outputs convertScatterElements(Node &node, Builder &b) {
  Value data = node.input(0);
  FailureOr<int64_t> axis = node.axis(node.integer("axis").value_or(0), rankOf(data));
  if (failed(axis))
    return failure();
  return scatterAt(node, b, data, elementCoordinates(b, data, node.input(1), *axis), node.input(2),
                   reductionOf(node, b));
}

Outputs convertScatterNd(Node &node, Builder &b) {
  Value data = node.input(0);
  return scatterAt(node, b, data, tupleCoordinates(b, data, node.input(1), 0), node.input(2),
                   reductionOf(node, b));
}

/// Writes new rows into a cache, from an offset of its own for each batch.
Outputs convertTensorScatter(Node &node, Builder &b) {
  Value cache = node.input(0);
  Value update = node.input(1);
  Value starts = node.input(2);
  bool isCircular = node.choice("mode", {"linear", "circular"}) == "circular";
  FailureOr<int64_t> axis = node.axis(node.integer("axis").value_or(-2), rankOf(cache));
  if (failed(axis))
    return failure();
  if (*axis == 0 || rankOf(update) != rankOf(cache) ||
      !b.requireEqual(shapeOf(update).first(*axis), shapeOf(cache).first(*axis)) ||
      !b.requireAtMost(shapeOf(update)[*axis], shapeOf(cache)[*axis]))
    return b.refuse("an update of shape {0} does not fit a cache of shape {1} along axis {2}",
                    describe(shapeOf(update)), describe(shapeOf(cache)), *axis);

  Shape shape = shapeOf(update).first(*axis + 1);
  Coordinates coordinates =
      llvm::map_to_vector(llvm::seq(*axis + 1), [&](int64_t i) { return b.iota(shape, i); });
  Value &position = coordinates.back();
  if (starts)
    position = b.map(Add, {position, b.spread(starts, shape, {0})});
  if (isCircular)
    position = b.map(Rem, {position, shapeOf(cache)[*axis]});
  return scatterAt(node, b, cache, coordinates, update, {});
}

} // namespace

void addSequential(Converters &converters) {
  converters["CumProd"] = {
      2, [](Node &node, Builder &b) { return convertScan(node, b, tn::ReduceKind::Product); }};
  converters["CumSum"] = {
      2, [](Node &node, Builder &b) { return convertScan(node, b, tn::ReduceKind::Sum); }};
  converters["Scatter"] = {3, convertScatterElements};
  converters["ScatterElements"] = {3, convertScatterElements};
  converters["ScatterND"] = {3, convertScatterNd};
  converters["TensorScatter"] = {2, convertTensorScatter};
  converters["TopK"] = {1, convertTopK};
}

} // namespace tenon::importer
