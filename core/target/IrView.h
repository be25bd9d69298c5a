// The host's side of the read-only IR view. A handle is the address that MLIR itself uses.
#pragma once

#include <mlir/IR/Operation.h>
#include <tenon/abi/ir.h>

namespace tenon {

const TenonIrTable &irTable();

inline const TenonOp *toHandle(mlir::Operation *op) {
  return reinterpret_cast<const TenonOp *>(op);
}
inline const TenonValue *toHandle(mlir::Value value) {
  return static_cast<const TenonValue *>(value.getAsOpaquePointer());
}
inline const TenonType *toHandle(mlir::Type type) {
  return static_cast<const TenonType *>(type.getAsOpaquePointer());
}
inline const TenonAttribute *toHandle(mlir::Attribute attribute) {
  return static_cast<const TenonAttribute *>(attribute.getAsOpaquePointer());
}

/// The element type of a tensor or a view, and any other type itself.
mlir::Type elementTypeOf(mlir::Type type);

/// The shape of a tensor or a view; nothing for any other type.
std::optional<llvm::ArrayRef<int64_t>> shapeOf(mlir::Type type);

} // namespace tenon
