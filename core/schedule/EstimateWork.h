// The work of an op that has no loop nest, or none yet, for the plugins' cost models.
#pragma once

#include <mlir/IR/Operation.h>
#include <tenon/abi/cost.h>

namespace tenon {

/// For a `tn` op, with all that its regions hold, or for an op that a plugin claimed.
TenonGroupWork estimateWork(mlir::Operation *op);

/// Adds the MACs and the operations of `part`, but not its bytes.
void addArithmetic(TenonGroupWork &work, const TenonGroupWork &part);

/// Has a claimed op remember the arithmetic of what it replaced.
void recordWork(mlir::Operation *claimed, const TenonGroupWork &work);

} // namespace tenon
