// The `tn` dialect: tensor primitives and composites. docs/tn.md gives the reasons for its design.
#pragma once

#include "core/tn/Enums.h"
#include "core/tn/Types.h"

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpDefinition.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/Interfaces/InferTypeOpInterface.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#include "core/tn/Dialect.h.inc"

#define GET_OP_CLASSES
#include "core/tn/Ops.h.inc"

namespace tenon::tn {

/// Attributes of the entry function's arguments and results: the model's name for each, and on an
/// argument whose value decided a shape, the only value for which the function is right.
inline constexpr llvm::StringLiteral kNameAttribute = "tn.name";
inline constexpr llvm::StringLiteral kSpecializedAttribute = "tn.specialized";
/// On an argument or a result of ui8, the storage type whose codes it holds.
inline constexpr llvm::StringLiteral kStoredAttribute = "tn.stored";
/// In place of a name, on the arguments that give symbols their values: the least that is allowed.
inline constexpr llvm::StringLiteral kLeastAttribute = "tn.least";

/// Whether `op` reads a symbol, or has a bounded operand or result.
bool isBounded(mlir::Operation *op);

/// The symbols that the results of `op` depend on, as they do on its operands.
llvm::SmallVector<uint64_t> symbolsUsedBy(mlir::Operation *op);

/// `value`'s definition, if that casts to a wider float from a float, or likewise for integers.
MapOp wideningCastOf(mlir::Value value);

/// Whether `op` is a primitive whose elements must be computed in order along one axis.
inline bool isSequential(mlir::Operation *op) {
  return llvm::isa<ScanOp, SortOp, ScatterOp>(op);
}

/// Replaces `composite` by its decomposition.
void openComposite(mlir::RewriterBase &rewriter, CompositeOp composite);

} // namespace tenon::tn
