#include "core/import/Coordinates.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

LogicalResult refuseShapes(Builder &b, Value data, Value indices) {
  return b.refuse("indices of shape {0} do not fit data of shape {1}", describe(shapeOf(indices)),
                  describe(shapeOf(data)));
}

} // namespace

LogicalResult checkIndices(Node &node, Builder &b, Value indices, Extent size) {
  if (!elementTypeOf(indices).isSignlessInteger(32) &&
      !elementTypeOf(indices).isSignlessInteger(64))
    return b.refuse("the indices must be int32 or int64, but are {0}", describe(indices.getType()));
  if (std::optional<HostTensor> known = node.peek(indices))
    for (int64_t index : known->values<int64_t>())
      if (!b.requireAtMost(Extent(index < 0 ? ~index : index) + 1, size))
        return b.refuse("index {0} is out of range for an axis of size {1}", index, size);
  return success();
}

FailureOr<Coordinates> elementCoordinates(Builder &b, Value data, Value indices, int64_t axis) {
  auto fits = [&](int64_t i) {
    return i == axis || b.requireAtMost(shapeOf(indices)[i], shapeOf(data)[i]);
  };
  if (rankOf(indices) != rankOf(data) || !llvm::all_of(llvm::seq(rankOf(data)), fits))
    return refuseShapes(b, data, indices);
  return llvm::map_to_vector(llvm::seq(rankOf(data)), [&](int64_t i) {
    return i == axis ? indices : b.iota(shapeOf(indices), i);
  });
}

FailureOr<Coordinates> tupleCoordinates(Builder &b, Value data, Value indices, int64_t batchRank) {
  Shape shape = shapeOf(indices);
  int64_t depth = shape.empty() ? 0 : b.fixed(shape.back());
  if (batchRank < 0 || batchRank >= rankOf(indices) || depth < 1 ||
      batchRank + depth > rankOf(data) ||
      !b.requireEqual(shape.first(batchRank), shapeOf(data).first(batchRank)))
    return refuseShapes(b, data, indices);
  Coordinates coordinates;
  for (int64_t axis : llvm::seq(batchRank))
    coordinates.push_back(b.iota(shape.dropLast(), axis));
  for (int64_t column : llvm::seq(depth))
    coordinates.push_back(b.pick(indices, rankOf(indices) - 1, column));
  return coordinates;
}

FailureOr<Rows> rowsAt(Node &node, Builder &b, Value data,
                       const FailureOr<Coordinates> &coordinates) {
  if (failed(coordinates))
    return failure();
  Type indexType = b.ops().getI64Type();
  Value positions = b.scalar(indexType, 0);
  for (auto [coordinate, size] : llvm::zip(*coordinates, shapeOf(data))) {
    if (failed(checkIndices(node, b, coordinate, size)))
      return failure();
    Value index = b.fromStart(b.cast(coordinate, indexType), size);
    positions = b.map(Add, {b.map(Mul, {positions, Extent(size.bound())}), index});
  }
  Shape stored = product(shapeOf(data).first(coordinates->size()).bounds());
  Rows rows = {b.view(data, stored + shapeOf(data).dropFirst(coordinates->size())), positions};
  return b.hasFailed() ? FailureOr<Rows>() : rows;
}

Value gatherAt(Node &node, Builder &b, Value data, const FailureOr<Coordinates> &coordinates) {
  FailureOr<Rows> rows = rowsAt(node, b, data, coordinates);
  return failed(rows) ? data : b.gather(rows->table, rows->positions, 0);
}

} // namespace tenon::importer
