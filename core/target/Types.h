// Converts between MLIR's element types and the plugin ABI's. Signless integers are signed.
// For the size of an element, see `tn::elementBytes`.
#pragma once

#include <mlir/IR/Types.h>
#include <tenon/abi/base.h>

namespace tenon {

/// TENON_TYPE_UNKNOWN if the ABI has no such type.
TenonElementType toElementType(mlir::Type type);

/// Null for TENON_TYPE_UNKNOWN, and for a type newer than this host.
mlir::Type toMlirType(mlir::MLIRContext *context, TenonElementType type);

} // namespace tenon
