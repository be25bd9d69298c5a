// The `tile` dialect: a finished kernel, as a portable plugin sees it. See docs/tile.md.
#pragma once

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/Interfaces/InferTypeOpInterface.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#include "core/tile/Dialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "core/tile/Types.h.inc"

#define GET_OP_CLASSES
#include "core/tile/Ops.h.inc"

namespace tenon::tile {

/// The one kind of `tile.map` that `tn.map` lacks.
inline constexpr llvm::StringLiteral kMultiplyAdd = "mac";

/// Whether `op` is an engine's work, so that a plugin's rules must rewrite it.
bool isWorkOp(mlir::Operation *op);

} // namespace tenon::tile
