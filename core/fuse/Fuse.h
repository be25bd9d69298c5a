// The fuse stage: from placed `tn` primitives to kernels.
#pragma once

#include "core/fuse/Statements.h"
#include "hal/Compiler.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/BuiltinOps.h>

namespace tenon {

/// Indexed by device.
using Machines = llvm::ArrayRef<const sdk::Machine *>;

/// Rewrites each placed primitive as statements (see Statements.h), on the same device. Padding and
/// concatenation become `tensor.insert_slice` chains with a statement for each piece. Constants,
/// reshapes and sequential primitives stay as they are, and the last run to their bounds. Where
/// a machine's copies can pad, the padding of a reduction's input becomes a `tensor.pad`.
void lowerToLinalg(mlir::func::FuncOp main, Machines machines);

/// Merges elementwise statements into the statements that read them, as far as the result is sure
/// to fit its machine.
void fuseProducers(mlir::func::FuncOp main, hal::FusionLevel level, Machines machines);

/// Where only a reshape that joins axes stands between a reduction and its epilogue, as after a
/// grouped convolution, moves the reshape past the epilogue.
void splitEpilogues(mlir::func::FuncOp main, hal::FusionLevel level);

/// Moves each statement, with the reduction that it is the epilogue of, into a kernel, and leaves
/// an `exec.launch`. So too each sequential primitive, and each op that a plugin claimed. Identical
/// kernels are shared. A kernel takes the symbols of its extents as its last inputs, which leaves
/// no need for `tn.bind`.
void outlineKernels(mlir::func::FuncOp main, hal::FusionLevel level, Machines machines);

/// The latest reduction that `consumer` can finish tile by tile, as its epilogue.
Statement findAnchor(Statement consumer, hal::FusionLevel level);

/// The statements that can share a kernel with `last` because a tile holds whole rows: reductions
/// along those rows, as in a softmax or a normalization, and what lies between them. `last` is the
/// first of them. Empty if there is no such reduction, or if a row may not fit the machine.
llvm::SmallVector<mlir::Operation *> stitchRows(mlir::Operation *last, hal::FusionLevel level,
                                                const sdk::Machine &machine);

/// Whether `level` lets two ops share a kernel. Those made from one node of the model always may.
inline bool mayFuse(hal::FusionLevel level, mlir::Operation *producer, mlir::Operation *consumer) {
  return producer->getBlock() == consumer->getBlock() &&
         (level != hal::FusionLevel::None || producer->getLoc() == consumer->getLoc());
}

/// The whole stage.
inline void formKernels(mlir::func::FuncOp main, hal::FusionLevel level, Machines machines) {
  lowerToLinalg(main, machines);
  fuseProducers(main, level, machines);
  splitEpilogues(main, level);
  outlineKernels(main, level, machines);
}

} // namespace tenon
