// The kinds of elementwise operations and of reductions, and what each implies.
#pragma once

#include <mlir/IR/BuiltinAttributes.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/OpImplementation.h>

#include "core/tn/Enums.h.inc"

namespace tenon::tn {

/// `requantize` clamps its shift to this, which leaves room in 64 bits to round any product.
inline constexpr int64_t kLargestShift = 62;

/// How many operands `kind` takes.
unsigned operandCount(MapKind kind);

/// Whether `kind` compares its operands, and so gives i1.
bool isComparison(MapKind kind);

/// Whether `kind` computes on `elementType`. That is the type of its last operand.
bool isDefinedOn(MapKind kind, mlir::Type elementType);

/// The operation that folds one more element into a reduction.
MapKind combinerOf(ReduceKind kind);

/// The result of reducing no elements of `elementType`.
mlir::TypedAttr identityOf(ReduceKind kind, mlir::Type elementType);

} // namespace tenon::tn
