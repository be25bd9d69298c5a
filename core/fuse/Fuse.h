// The fuse stage: from placed `tn` primitives to kernels.
#pragma once

#include "hal/Compiler.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/BuiltinOps.h>

namespace tenon {

/// Rewrites each placed primitive as statements (see Statements.h), on the same device. Padding and
/// concatenation become `tensor.insert_slice` chains with a statement for each piece. Constants,
/// reshapes and sequential primitives stay as they are, and the last run to their bounds.
void lowerToLinalg(mlir::func::FuncOp main);

/// Merges elementwise statements into the statements that read them, as far as the result is sure
/// to fit its machine. `machines` is indexed by device.
void fuseProducers(mlir::func::FuncOp main, hal::FusionLevel level,
                   llvm::ArrayRef<const sdk::Machine *> machines);

/// Moves each statement, with the reduction that it is the epilogue of, into a kernel, and leaves
/// an `exec.launch`. So too each sequential primitive, and each op that a plugin claimed. Identical
/// kernels are shared. A kernel takes the symbols of its extents as its last inputs, which leaves
/// no need for `tn.bind`.
void outlineKernels(mlir::func::FuncOp main, hal::FusionLevel level);

/// Whether `level` lets two ops share a kernel. Those made from one node of the model always may.
inline bool mayFuse(hal::FusionLevel level, mlir::Operation *producer, mlir::Operation *consumer) {
  return producer->getBlock() == consumer->getBlock() &&
         (level != hal::FusionLevel::None || producer->getLoc() == consumer->getLoc());
}

/// The whole stage.
inline void formKernels(mlir::func::FuncOp main, hal::FusionLevel level,
                        llvm::ArrayRef<const sdk::Machine *> machines) {
  lowerToLinalg(main);
  fuseProducers(main, level, machines);
  outlineKernels(main, level);
}

} // namespace tenon
