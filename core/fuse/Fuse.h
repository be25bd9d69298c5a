// The fuse stage: from placed `tn` primitives to kernels.
#pragma once

#include "core/fuse/Arbiter.h"

namespace tenon {

/// Indexed by device.
using Machines = llvm::ArrayRef<const sdk::Machine *>;

/// The ops that will become one kernel, in the place of the last. Whatever else reads their results
/// comes after that, or is in a kernel that does.
struct Kernel {
  /// Both are in program order. A sequential primitive or a claimed op is alone, and in no group.
  llvm::SmallVector<mlir::Operation *> ops;
  llvm::SmallVector<Group, 1> groups;

  void sort();
};

/// Every placed op is in one of them.
using Partition = std::vector<Kernel>;

/// The whole stage. `schedulers` are indexed by device. It fails only by a plugin's fault.
mlir::LogicalResult formKernels(mlir::func::FuncOp main, hal::FusionLevel level,
                                llvm::ArrayRef<Scheduler> schedulers);

/// Where a machine allows it and it is faster, rewrites a 3 x 3 convolution as the statements of
/// Winograd's algorithm.
void applyWinograd(mlir::func::FuncOp main, Machines machines);

/// Where a machine's dot product takes other integers than a product's signed bytes, has the factor
/// that is no weight stored as those.
void prepareDotProducts(mlir::func::FuncOp main, Machines machines);

/// Rewrites each placed primitive as statements (see Statements.h), on the same device. Padding and
/// concatenation become `tensor.insert_slice` chains with a statement for each piece. Constants,
/// reshapes and sequential primitives stay as they are, and the last run to their bounds. Where
/// a machine's copies can pad, the padding of a reduction's input becomes a `tensor.pad`.
void lowerToLinalg(mlir::func::FuncOp main, Machines machines);

/// Merges elementwise statements into the statements that read them, as far as the result is sure
/// to fit its machine.
void fuseProducers(mlir::func::FuncOp main, const Arbiter &arbiter);

/// Where only a reshape that joins axes stands between a reduction and its epilogue, as after a
/// grouped convolution, moves the reshape past the epilogue.
void splitEpilogues(mlir::func::FuncOp main, const Arbiter &arbiter);

/// The latest reduction that `consumer` can finish tile by tile, as its epilogue.
Statement findAnchor(Statement consumer, const Arbiter &arbiter);

/// The statements that can share a nest with `last` if a tile holds whole rows: reductions along
/// those rows, as in a softmax or a normalization, what lies between them, and perhaps one
/// reduction whose epilogue they are. Empty if there is no reduction along rows.
Group findRows(Statement last, bool takesAnchor, const Arbiter &arbiter);

/// Gives each statement a group, and each group a kernel. The pieces of one tensor share theirs.
Partition formGroups(mlir::func::FuncOp main, const Arbiter &arbiter);

/// Merges kernels for as long as that pays: a producer with its first reader at the memory layer,
/// and independent neighbours at the parallel layer.
void stitchKernels(Partition &partition, TenonFusionLayer layer, const Arbiter &arbiter);

/// Moves each kernel's ops into a module, and leaves an `exec.launch`. Identical kernels are
/// shared. A kernel takes the symbols of its extents as its last inputs, which leaves no need for
/// `tn.bind`.
void outlineKernels(mlir::func::FuncOp main, const Partition &partition);

} // namespace tenon
