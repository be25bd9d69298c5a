// How a datum crosses the border of a branch or of a loop's body, where types are fixed.
#pragma once

#include "core/import/Builder.h"
#include "core/import/Datum.h"

namespace tenon::importer {

/// Whether both are the very same tensors.
bool isSame(const Datum &lhs, const Datum &rhs);

/// What some data have in common. Each crosses as one tensor with room for any of them, and a
/// scalar for each size that they do not share. Failures go to the builder.
struct Form {
  struct Dimension {
    /// The size, if it is the same in all the data and has a meaning outside the region.
    std::optional<Extent> shared;
    int64_t least = 0;
    int64_t most = 0;

    bool operator==(const Dimension &) const = default;
  };

  /// The symbols from `firstInnerSymbol` on are bound inside the region.
  static mlir::FailureOr<Form> of(Builder &b, const Datum &datum, size_t firstInnerSymbol);
  /// The least form that fits all data of both.
  static mlir::FailureOr<Form> join(Builder &b, const Form &lhs, const Form &rhs);

  /// Appends what crosses for `datum`, which must fit.
  void pack(Builder &b, const Datum &datum, llvm::SmallVectorImpl<mlir::Value> &values) const;
  /// The inverse of `pack`, which takes its values from the front.
  Datum unpack(Builder &b, mlir::ValueRange &values) const;

  bool operator==(const Form &) const = default;

  bool isSequence = false;
  /// A tensor's element type, or the type of a sequence's tensors. Null for an empty optional, and
  /// for a sequence that is always empty.
  mlir::Type element;
  /// A tensor's axes, or a sequence's length.
  llvm::SmallVector<Dimension> dimensions;
  /// How many rows a sequence has already. Keeping them all spares a copy.
  int64_t room = 0;
};

} // namespace tenon::importer
