// The lower stage: from a scheduled kernel to the form in which its plugin takes over.
#pragma once

#include "core/target/Backend.h"
#include "core/tile/Ops.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

/// Lowers a kernel to the level that its machine asks for, unless it is finished or was claimed.
mlir::LogicalResult lowerKernel(mlir::ModuleOp kernel, const Backend &backend);

/// Builds a loop kernel (see Loops.h) that does its share of the statements' work on vectors.
mlir::func::FuncOp lowerToVectors(mlir::func::FuncOp statements);

/// Builds a loop kernel for the scan, sort or scatter that is the whole of a kernel.
mlir::func::FuncOp lowerSequential(mlir::Operation *primitive);

/// Builds, before `statements`, the `tile.kernel` that follows their plans.
mlir::FailureOr<tile::KernelOp> lowerToTiles(mlir::func::FuncOp statements,
                                             const sdk::Machine &machine);

} // namespace tenon
