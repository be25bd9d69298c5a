// Questions about statements: the linalg.generic ops that `tn` primitives lower to.
//
// A statement has one result, indexed by its parallel loops, which come first. Its body is made of
// `tn.map` on scalars. A reduction starts from a splat and yields `combiner(accumulator, term)`.
#pragma once

#include "core/tn/Enums.h"

#include <mlir/Dialect/Linalg/IR/Linalg.h>

#include <array>
#include <optional>

namespace tenon {

using Statement = mlir::linalg::GenericOp;

/// The statements of one loop nest, in program order. Only the last has readers outside it.
using Group = llvm::SmallVector<Statement, 2>;

bool isReduction(Statement statement);

/// Whether it only changes how elements are indexed: a transpose, broadcast or slice.
bool isView(Statement statement);

/// The two inputs whose product, perhaps after widening, a contraction sums.
std::optional<std::array<mlir::BlockArgument, 2>> contractionFactors(Statement statement);

/// Whether the operand's statement reads each of its elements exactly once.
bool readsEachElementOnce(mlir::OpOperand &operand);

/// The value that the body yields.
mlir::Value yieldedValue(Statement statement);

/// Whether it gives a piece of a concatenation or of a padded tensor.
bool isPiece(Statement statement);

/// The tensor in which its elements are stored: its result, or the whole of which that is a piece.
mlir::Value storedTensorOf(Statement statement);

/// An op that needs a tensor's elements.
struct Reader {
  mlir::Operation *op;
  /// It is a statement that indexes the tensor's own dimensions, by its loops.
  bool isAffine;
};

/// Looks through slices, borders and reshapes.
llvm::SmallVector<Reader> readersOf(mlir::Value tensor);

/// The number that an operand repeats, if its statement takes that in place of a tensor. A matrix
/// engine reads only memory, so a factor is never one.
mlir::TypedAttr inlinedValueOf(mlir::OpOperand &operand);

/// Whether every launch of the kernel that reads it, or that will, passes a constant.
bool isConstant(mlir::Value tensor);

/// Whether the operation costs several simple ones on any hardware.
bool isSlow(tn::MapKind kind);

} // namespace tenon
