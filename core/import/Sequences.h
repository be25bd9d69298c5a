// What can be done alike with a `Sequence` and a `Stack`. Failures go to the builder.
#pragma once

#include "core/import/Node.h"

namespace tenon::importer {

/// The type of all the tensors of `sequence`; null if there are none.
mlir::FailureOr<mlir::RankedTensorType> typeOfTensors(Builder &b, const Datum &sequence);
/// Checks that a stack of `element` can take a tensor of `other`.
mlir::LogicalResult checkAlike(Builder &b, mlir::Type element, mlir::Type other);

/// `sequence`, whose tensors must be of type `element`, in `room` rows.
Stack toStack(Builder &b, const Datum &sequence, mlir::RankedTensorType element, int64_t room);
/// The sequence of the parts of `whole` along its first axis.
Stack unstack(Builder &b, mlir::Value whole);
/// The tensor that has those of `sequence` along its first axis.
mlir::Value stack(Node &node, Builder &b, const Datum &sequence);

/// An int64 scalar.
mlir::Value lengthOf(Builder &b, const Datum &sequence);
/// The length as a size.
Extent extentOf(Node &node, Builder &b, const Datum &sequence);

/// Counts a negative `position` from the end, and refuses one that is past `last`.
mlir::FailureOr<int64_t> checkPosition(Builder &b, int64_t position, int64_t length, int64_t last);
/// `position` is an int64 scalar. It is left to the run unless the tensors differ in shape.
mlir::Value tensorAt(Node &node, Builder &b, const Datum &sequence, mlir::Value position);
Datum append(Builder &b, Datum sequence, mlir::Value tensor);

/// The part of `x` at a scalar `index` along its first axis. That may be empty, in a loop that will
/// not run.
mlir::Value rowOf(Builder &b, mlir::Value x, mlir::Value index);

} // namespace tenon::importer
