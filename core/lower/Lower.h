// The lower stage: from a scheduled kernel to the form in which its plugin takes over.
#pragma once

#include "core/target/Backend.h"
#include "core/tile/Ops.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

/// Lowers a kernel to the level that its machine asks for, unless it is finished or was claimed.
mlir::LogicalResult lowerKernel(mlir::ModuleOp kernel, const Backend &backend);

/// Builds a loop kernel (see Loops.h) that does its share of the statements' work on vectors.
mlir::func::FuncOp lowerToVectors(mlir::func::FuncOp statements, const sdk::Machine &machine);

/// Builds a loop kernel that is the program of each thread of a grid of workgroups.
mlir::func::FuncOp lowerToWorkgroups(mlir::func::FuncOp statements, const sdk::Machine &machine);

/// Builds a loop kernel for the scan, sort or scatter that is the whole of a kernel.
mlir::func::FuncOp lowerSequential(mlir::Operation *primitive, const sdk::Machine &machine);

/// At most how often a thread of that kernel enters or repeats a loop.
int64_t sequentialIterations(mlir::Operation *primitive, const sdk::Workgroups &grid);

/// Builds, before the loop kernel of a machine with workgroups, the same in the `tile` dialect.
tile::KernelOp exportToTile(mlir::func::FuncOp function, const sdk::Machine &machine);

/// Builds, before `statements`, the `tile.kernel` that follows their plans.
mlir::FailureOr<tile::KernelOp> lowerToTiles(mlir::func::FuncOp statements,
                                             const sdk::Machine &machine);

} // namespace tenon
