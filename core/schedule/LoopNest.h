// A kernel's statements, seen as loops over flat buffers.
#pragma once

#include "core/fuse/Statements.h"
#include "core/tn/Enums.h"

#include <llvm/ADT/MapVector.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

/// Indices of a nest's loops.
using Loops = llvm::SmallVector<unsigned>;

/// A dimension of a buffer in which several loops may move, or beyond whose ends they may reach.
struct Window {
  /// How far each loop moves along it.
  llvm::SmallVector<int64_t> steps;
  int64_t stride = 0;
  /// If it is padded: the index at which the loops start, and the size without the border.
  int64_t start = 0;
  std::optional<int64_t> size;
};

/// An element's position in a buffer: `offset` plus each loop's index times its stride.
struct Access {
  /// The index of a kernel's argument, or the argument count for its result. Without a buffer, the
  /// position itself is the value.
  std::optional<unsigned> buffer;
  int64_t offset = 0;
  llvm::SmallVector<int64_t> strides;
  /// A gather's further terms: a value of the body, and its stride.
  llvm::SmallVector<std::pair<mlir::Value, int64_t>, 1> indirections;
  /// Whether the buffer holds panels (see Schedule.h) in place of the tensor.
  bool isPacked = false;
  /// The padded dimensions. An element outside one of them is `borderValue`, and is not read.
  llvm::SmallVector<Window, 0> borders;
  mlir::TypedAttr borderValue;

  bool uses(unsigned loop) const { return strides[loop] != 0; }
};

/// An elementwise statement, a reduction, or a reduction with its epilogue. Views are folded into
/// the accesses, loops of one iteration are gone, and loops that step as one are merged.
///
/// What it computes is the graph of `tn.map` ops under `stored`. The graph's leaves are `reads`,
/// `constants` and the reduction's result.
///
/// At tile level the epilogue may be several statements, and may reduce along rows of the result.
struct LoopNest {
  struct Reduction {
    tn::MapKind combiner;
    mlir::TypedAttr identity;
    mlir::Value term;
    mlir::Value result;
    /// For a sum of products, the two reads that are multiplied.
    std::optional<std::array<mlir::BlockArgument, 2>> factors;
  };

  /// The last statement, which carries the schedule.
  Statement root;
  /// The parallel loops, at least one, in the order of the result; then the reduction loops.
  llvm::SmallVector<int64_t> extents;
  unsigned parallelCount = 0;
  /// For each loop: null, or how far it runs in terms of the kernel's symbols. Its entry in
  /// `extents` is then a bound, up to which a parallel loop may still run.
  llvm::SmallVector<mlir::AffineExpr> boundedExtents;
  /// The symbols are the kernel's last arguments.
  unsigned symbolCount = 0;

  llvm::MapVector<mlir::Value, Access> reads;
  llvm::DenseMap<mlir::Value, mlir::TypedAttr> constants;
  std::optional<Reduction> reduction;
  mlir::Value stored;
  Access write;

  /// The value that a statement reads, where an earlier one computed or read it.
  llvm::DenseMap<mlir::Value, mlir::Value> stitches;
  /// Maps that combine their second operand over a whole row.
  llvm::DenseSet<mlir::Value> rowReductions;
  /// The position within such a row.
  Access row;

  unsigned loopCount() const { return extents.size(); }
  bool isParallel(unsigned loop) const { return loop < parallelCount; }
  bool isAlongRow(unsigned loop) const { return row.uses(loop); }
  Loops parallelLoops() const { return llvm::to_vector(llvm::seq(parallelCount)); }
  Loops reductionLoops() const { return llvm::to_vector(llvm::seq(parallelCount, loopCount())); }

  const Access &read(mlir::Value value) const { return reads.find(value)->second; }
  bool isContraction() const { return reduction && reduction->factors; }

  /// `value` and all that it is computed from, operands first. The walk ends at the leaves.
  llvm::SmallVector<mlir::Value> expression(mlir::Value value) const;

  /// Whether `value` may change along `loop`.
  bool varies(mlir::Value value, unsigned loop) const;

  /// Whether the rows that `access` gathers may change along `loop`.
  bool gathersAlong(const Access &access, unsigned loop) const;
};

/// The function of a kernel that the core lowers; null if the kernel is finished or was claimed.
mlir::func::FuncOp statementsOf(mlir::ModuleOp kernel);

/// The kernel's nests. They write disjoint parts of its one result, in any order.
llvm::SmallVector<LoopNest, 1> loopNestsOf(mlir::func::FuncOp kernel);

/// The types of the kernel's buffers: its arguments, then its result.
llvm::SmallVector<mlir::ShapedType> bufferTypesOf(mlir::func::FuncOp kernel);

/// The product of the sizes of `loops`.
int64_t tileVolume(llvm::ArrayRef<int64_t> sizes, llvm::ArrayRef<unsigned> loops);

/// About how many distinct elements an access touches while each loop runs for its size.
int64_t elementsTouched(const Access &access, llvm::ArrayRef<int64_t> sizes);

/// Whether the operation costs several simple ones on any hardware.
bool isSlow(tn::MapKind kind);

} // namespace tenon
