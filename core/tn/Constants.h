// Moves constants between `tn.constant` and plain memory: dense, row-major, a byte for each i1.
#pragma once

#include "core/tn/Ops.h"

#include <mlir/IR/AsmState.h>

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

/// The scalar that fills `value`, if that is a splat constant or a broadcast of one; else null.
mlir::TypedAttr splatValue(mlir::Value value);

} // namespace tenon::tn
