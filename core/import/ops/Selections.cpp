// Ops that keep some of their input's elements. The count is a new symbol, bounded by the input.
#include "core/import/ops/Selections.h"

#include "core/import/Loop.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;
using tn::ReduceKind;

Value flatten(Builder &b, Value x) {
  return b.reshape(x, shapeOf(x).elementCount());
}

Value toInt64(Builder &b, Value x) {
  return b.cast(x, b.ops().getI64Type());
}

/// For each element of a list of bools, how many before or at it are true, less one.
Value ordinalsOf(Builder &b, Value isKept) {
  return b.map(Sub, {b.infer<tn::ScanOp>(ReduceKind::Sum, toInt64(b, isKept), 0), 1.0});
}

/// The positions, in the storage of `mask`, of its true elements.
Value truePositions(Node &node, Builder &b, Value mask) {
  for (int64_t axis : llvm::seq(rankOf(mask)))
    mask = b.fillPastExtent(mask, axis, 0.0);
  int64_t size = product(shapeOf(mask).bounds());
  mask = b.view(mask, size);

  Value total = b.reduce(ReduceKind::Sum, toInt64(b, mask), 0);
  std::optional<HostTensor> known = node.peek(total);
  Extent count = known ? known->get<int64_t>(0) : b.bind(total, 0, size);
  Value all = b.iota({size, 1}, 0);
  Value packed = b.infer<tn::ScatterOp>(all, b.map(Select, {mask, ordinalsOf(b, mask), -1.0}), all,
                                        StringAttr());
  return b.conform(b.view(packed, size), count);
}

Outputs convertNonZero(Node &node, Builder &b) {
  Value mask = b.cast(node.input(0), b.ops().getI1Type());
  if (rankOf(mask) == 0)
    return b.iota(Shape(0) + shapeOf(truePositions(node, b, mask)), 0);
  SmallVector<Value> rows = trueCoordinates(node, b, mask);
  for (Value &row : rows)
    row = b.reshape(row, Shape(1) + shapeOf(row));
  return b.concat(rows, 0);
}

/// The first input and the attribute `axis`. Without that, the input counts as a list.
FailureOr<std::pair<Value, int64_t>> inputAndAxis(Node &node, Builder &b) {
  std::optional<int64_t> given = node.integer("axis");
  Value x = given ? node.input(0) : flatten(b, node.input(0));
  FailureOr<int64_t> axis = node.axis(given.value_or(0), rankOf(x));
  if (b.hasFailed())
    return failure();
  return std::pair(x, *axis);
}

Outputs convertCompress(Node &node, Builder &b) {
  auto input = inputAndAxis(node, b);
  Value condition = node.input(1);
  if (failed(input))
    return failure();
  if (rankOf(condition) != 1 || !elementTypeOf(condition).isInteger(1))
    return b.refuse("the condition must be a list of bools, but is {0}",
                    describe(condition.getType()));
  auto [x, axis] = *input;
  condition = b.slice(condition, 0, 0, b.min(shapeOf(condition)[0], shapeOf(x)[axis]));
  return b.gather(x, truePositions(node, b, condition), axis);
}

/// The order that sorts the rows of a matrix: a stable sort by each column, from the last.
Value sortRows(Node &node, Builder &b, Value matrix) {
  Shape shape = shapeOf(matrix);
  if (shape[1] == 1)
    return b.sort(b.reshape(matrix, shape[0]), 0, /*isDescending=*/false);
  auto iterate = [&](Value number, Data state) {
    Value order = std::get<Value>(state.front());
    Value column = b.gather(matrix, b.map(Sub, {shape[1] - 1, number}), 1);
    Value moves = b.sort(b.gather(column, order, 0), 0, /*isDescending=*/false);
    return Step{{b.gather(order, moves, 0)}};
  };
  FailureOr<Data> last =
      buildLoop(node, b, {b.valueOf(shape[1]), nullptr, {b.iota(shape[0], 0)}, iterate});
  return succeeded(last) ? std::get<Value>(last->front()) : matrix;
}

/// Whether each row of a matrix differs from the one before it. All NaNs are alike.
Value startsRun(Builder &b, Value rows) {
  Value index = b.iota(shapeOf(rows)[0], 0);
  Value before = b.gather(rows, b.map(Sub, {index, 1.0}), 0);
  Value hasNumber = b.map(Or, {b.map(Eq, {rows, rows}), b.map(Eq, {before, before})});
  Value differs = b.map(And, {b.map(Ne, {rows, before}), hasNumber});
  Value differences = b.reduce(ReduceKind::Sum, toInt64(b, differs), 1);
  return b.map(Or, {b.map(Eq, {index, 0.0}), b.map(Gt, {differences, 0.0})});
}

Outputs convertUnique(Node &node, Builder &b) {
  auto input = inputAndAxis(node, b);
  if (failed(input))
    return failure();
  auto [x, axis] = *input;
  Extent length = shapeOf(x)[axis];
  Value rows = b.moveAxis(elementTypeOf(x).isInteger(1) ? toInt64(b, x) : x, axis, 0);
  rows = b.reshape(rows, {length, shapeOf(rows).dropFirst().elementCount()});
  Value order = sortRows(node, b, rows);
  if (b.hasFailed())
    return failure();

  Value isStart = startsRun(b, b.gather(rows, order, 0));
  Value starts = truePositions(node, b, isStart);
  if (b.hasFailed())
    return failure();
  Extent count = shapeOf(starts)[0];
  Value next = b.map(Add, {b.iota(count, 0), 1.0});
  Value ends = b.map(Select, {b.map(Lt, {next, count}), b.gather(starts, next, 0), length});

  // Sorting a permutation inverts it.
  auto ascending = [&](Value list) { return b.sort(list, 0, /*isDescending=*/false); };
  Value firsts = b.gather(order, starts, 0);
  Value inverse = b.gather(ordinalsOf(b, isStart), ascending(order), 0);
  Value counts = b.map(Sub, {ends, starts});
  if (!node.flag("sorted", true)) {
    Value appearance = ascending(firsts);
    firsts = b.gather(firsts, appearance, 0);
    counts = b.gather(counts, appearance, 0);
    inverse = b.gather(ascending(appearance), inverse, 0);
  }
  return SmallVector{b.gather(x, firsts, axis), firsts, inverse, counts};
}

} // namespace

SmallVector<Value> trueCoordinates(Node &node, Builder &b, Value mask) {
  Value rest = truePositions(node, b, mask);
  SmallVector<Value> coordinates;
  Sizes bounds = shapeOf(mask).bounds();
  for (Extent size : llvm::reverse(bounds)) {
    coordinates.insert(coordinates.begin(), b.map(Rem, {rest, size}));
    rest = b.map(Div, {rest, size});
  }
  return coordinates;
}

void addSelections(Converters &converters) {
  converters["Compress"] = {2, convertCompress};
  converters["NonMaxSuppression"] = {2, convertNonMaxSuppression};
  converters["NonZero"] = {1, convertNonZero};
  converters["Unique"] = {1, convertUnique};
}

} // namespace tenon::importer
