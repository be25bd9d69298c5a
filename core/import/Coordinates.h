// ONNX's ways of naming elements by index, reduced to one: a row-major position.
#pragma once

#include "core/import/Node.h"

namespace tenon::importer {

/// An index tensor for each of the first axes of some data. They broadcast against each other.
using Coordinates = llvm::SmallVector<mlir::Value>;

/// Refuses constant indices that lie outside an axis of `size`.
mlir::LogicalResult checkIndices(Node &node, Builder &b, mlir::Value indices, Extent size);

/// `indices` along `axis`, and each element's own position along the others.
mlir::FailureOr<Coordinates> elementCoordinates(Builder &b, mlir::Value data, mlir::Value indices,
                                                int64_t axis);

/// The tuples along the last axis of `indices`, after the positions along `batchRank` shared axes.
mlir::FailureOr<Coordinates> tupleCoordinates(Builder &b, mlir::Value data, mlir::Value indices,
                                              int64_t batchRank);

/// `data` with the axes that the coordinates index merged into one, as they are stored, and
/// their positions along it.
struct Rows {
  mlir::Value table;
  mlir::Value positions;
};
mlir::FailureOr<Rows> rowsAt(Node &node, Builder &b, mlir::Value data,
                             const mlir::FailureOr<Coordinates> &coordinates);

/// The rows of `data` at `coordinates`.
mlir::Value gatherAt(Node &node, Builder &b, mlir::Value data,
                     const mlir::FailureOr<Coordinates> &coordinates);

} // namespace tenon::importer
