// The builtin types that `tn` accepts.
#pragma once

#include "core/tn/Extent.h"

#include <mlir/IR/AffineMap.h>
#include <mlir/IR/BuiltinTypes.h>

namespace tenon::tn {

/// Whether `type` is i1, a signless or unsigned integer of 8 to 64 bits, f16, bf16, f32, f64 or a
/// storage type.
bool isElementType(mlir::Type type);

/// Whether `type` is one of ONNX's floats of 8 or 4 bits, or an integer of 4 or 2 bits. Such an
/// element is a byte with a code in its low bits, which may only be moved, or bitcast to ui8.
bool isStorageType(mlir::Type type);

/// Whether `type` is a tensor of static shape, with an encoding only if that gives its extents.
bool hasExtents(mlir::Type type);

/// Whether `type` is a tensor with an extent that is known only at run time. Its shape is then its
/// bounds, at which it is stored.
bool isBounded(mlir::Type type);

/// The size of one element in memory. An i1 takes a byte, which is 0 or 1.
int64_t elementBytes(mlir::Type elementType);

/// The size of a tensor in memory.
int64_t tensorBytes(mlir::ShapedType type);

/// The dimensions of a tensor that `hasExtents`.
llvm::SmallVector<Extent> extentsOf(mlir::Type tensor);

/// The map from the model's symbols to `extents`; null if they are all static.
mlir::AffineMapAttr extentsMap(llvm::ArrayRef<Extent> extents, mlir::MLIRContext *context);

/// The inverse of `extentsOf`.
mlir::RankedTensorType tensorOf(llvm::ArrayRef<Extent> extents, mlir::Type elementType);

/// A tensor or scalar like `type`, of `elementType`.
mlir::Type withElementType(mlir::Type type, mlir::Type elementType);

/// The axes below `rank` that are not in `axes`, in order.
llvm::SmallVector<int64_t> otherAxes(int64_t rank, llvm::ArrayRef<int64_t> axes);

} // namespace tenon::tn
