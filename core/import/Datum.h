// What a name in an ONNX graph stands for.
#pragma once

#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Value.h>

#include <variant>
#include <vector>

namespace tenon::importer {

/// A sequence whose tensors are told apart during import, and need not be alike.
struct Sequence {
  std::vector<mlir::Value> tensors;
  /// If not null, the tensor that has them along its first axis.
  mlir::Value whole = nullptr;
};

/// A sequence of tensors of one type, which is indexed or grows at run time.
struct Stack {
  mlir::RankedTensorType element;
  /// A static matrix with the storage of a tensor in each row, and at least `longest` rows.
  mlir::Value rows;
  /// The length is this int64 scalar plus `added`. Keeping them apart shows what a loop adds.
  mlir::Value base;
  int64_t added = 0;
  /// A bound on the length.
  int64_t longest = 0;
};

/// A null tensor is an omitted input or an empty optional. Any other optional is its element.
using Datum = std::variant<mlir::Value, Sequence, Stack>;
using Data = llvm::SmallVector<Datum>;

inline bool isSequence(const Datum &datum) {
  return !std::holds_alternative<mlir::Value>(datum);
}

inline bool isTensor(const Datum &datum) {
  return !isSequence(datum) && std::get<mlir::Value>(datum);
}

inline bool isPresent(const Datum &datum) {
  return isSequence(datum) || isTensor(datum);
}

} // namespace tenon::importer
