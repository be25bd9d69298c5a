// `tn`'s elementwise semantics in `arith`, `math` and `vector` ops on one-dimensional vectors.
//
// Integers lose their signedness, so the functions take `tn` element types beside the vectors.
// 16-bit floats are held as f32, and rounded after each operation.
#pragma once

#include "core/tn/Enums.h"

#include <mlir/IR/Builders.h>

namespace tenon {

/// The type in which an element is stored in a buffer.
mlir::Type storageTypeOf(mlir::Type element);

/// The type in which it is computed on.
mlir::Type registerTypeOf(mlir::Type element);

mlir::Value fromStorage(mlir::ImplicitLocOpBuilder &builder, mlir::Value stored,
                        mlir::Type element);
mlir::Value toStorage(mlir::ImplicitLocOpBuilder &builder, mlir::Value vector, mlir::Type element);

mlir::Value splatVector(mlir::ImplicitLocOpBuilder &builder, mlir::TypedAttr value, int64_t width);

/// `operandElement` is that of the last input.
mlir::Value mapVectors(mlir::ImplicitLocOpBuilder &builder, tn::MapKind kind,
                       mlir::ValueRange inputs, mlir::Type operandElement,
                       mlir::Type resultElement);

/// The elements of all, in order.
mlir::Value joinVectors(mlir::ImplicitLocOpBuilder &builder, mlir::ValueRange vectors);

/// Adds to each lane of `total` the products of `scalars` with as many neighbours in `vectors`. All
/// are signed integers.
mlir::Value dotProducts(mlir::ImplicitLocOpBuilder &builder, mlir::Value vectors,
                        mlir::Value scalars, mlir::Value total);

/// Combines a vector's elements, in any order, into a vector of one.
mlir::Value reduceVector(mlir::ImplicitLocOpBuilder &builder, tn::MapKind combiner,
                         mlir::Value vector, mlir::Type element);

} // namespace tenon
