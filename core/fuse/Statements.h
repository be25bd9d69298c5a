// Questions about statements: the linalg.generic ops that `tn` primitives lower to.
//
// A statement has one result, indexed by its parallel loops, which come first. Its body is made of
// `tn.map` on scalars. A reduction starts from a splat and yields `combiner(accumulator, term)`.
#pragma once

#include <mlir/Dialect/Linalg/IR/Linalg.h>

#include <array>
#include <optional>

namespace tenon {

using Statement = mlir::linalg::GenericOp;

bool isReduction(Statement statement);

/// Whether it only changes how elements are indexed: a transpose, broadcast or slice.
bool isView(Statement statement);

/// The two inputs whose product, perhaps after widening, a contraction sums.
std::optional<std::array<mlir::BlockArgument, 2>> contractionFactors(Statement statement);

/// Whether the operand's statement reads each of its elements exactly once.
bool readsEachElementOnce(mlir::OpOperand &operand);

/// The value that the body yields.
mlir::Value yieldedValue(Statement statement);

} // namespace tenon
