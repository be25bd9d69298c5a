// Moves constants between `tn.constant` and plain memory: dense, row-major, a byte for each i1.
#pragma once

#include "core/tn/Ops.h"

#include <mlir/IR/AsmState.h>
#include <mlir/IR/DialectResourceBlobManager.h>

namespace tenon::tn {

/// The elements of a constant; read them with `getData()`. The blob views the attribute's memory
/// where that has the right form, and owns an expanded copy otherwise.
mlir::AsmResourceBlob constantBytes(mlir::ElementsAttr value);
inline mlir::AsmResourceBlob constantBytes(ConstantOp op) {
  return constantBytes(op.getValue());
}

/// Copies `bytes` into a uniqued attribute, which lives as long as the context: not for weights.
mlir::DenseElementsAttr denseElements(mlir::RankedTensorType type, llvm::ArrayRef<char> bytes);

/// The value for a `tn.constant`: dense elements if `bytes` is small, and otherwise a resource that
/// takes it over. `bytes` must be aligned for the element type.
mlir::ElementsAttr constantValue(mlir::RankedTensorType type, mlir::AsmResourceBlob bytes);

/// The value of a tensor of rank 0.
mlir::DenseElementsAttr scalarValue(mlir::TypedAttr element);

/// The scalar that fills `value`, if that is a splat constant or a broadcast of one; else null.
mlir::TypedAttr splatValue(mlir::Value value);

/// Counts the constants that hold each resource, to free it when the last of them goes.
class ResourceHolders {
public:
  /// Starts with the constants under `root`.
  explicit ResourceHolders(mlir::Operation *root);

  void retain(ConstantOp constant);
  /// For a constant that is about to be erased.
  void release(ConstantOp constant);

  /// Those that are still held.
  auto resources() const { return llvm::make_first_range(counts_); }

private:
  llvm::DenseMap<mlir::DialectResourceBlobManager::BlobEntry *, int64_t> counts_;
};

} // namespace tenon::tn
