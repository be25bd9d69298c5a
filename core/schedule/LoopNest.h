// A group's statements, seen as loops over flat buffers.
#pragma once

#include "core/schedule/Statements.h"

#include <llvm/ADT/MapVector.h>

namespace tenon {

/// Indices of a nest's loops.
using Loops = llvm::SmallVector<unsigned>;

/// A dimension of a buffer in which several loops may move, or beyond whose ends they may reach.
struct Window {
  /// How far each loop moves along it.
  llvm::SmallVector<int64_t> steps;
  int64_t stride = 0;
  /// If it is padded: the index at which the loops start, the size without the border, and which
  /// of the tensor's dimensions it is.
  int64_t start = 0;
  std::optional<int64_t> size;
  size_t dimension = 0;
  /// In a chain: how far the start moves to the next block, along each loop of the band.
  llvm::SmallVector<int64_t, 0> blockSteps;
};

/// An element's position in a buffer: `offset` plus each loop's index times its stride.
struct Access {
  /// The tensor that the buffer holds. Without one, the position itself is the value.
  mlir::Value tensor;
  int64_t offset = 0;
  llvm::SmallVector<int64_t> strides;
  /// A gather's further terms: a value of the body, and its stride.
  llvm::SmallVector<std::pair<mlir::Value, int64_t>, 1> indirections;
  /// Whether the buffer holds panels (see Tiling.h) in place of the tensor.
  bool isPacked = false;
  /// The padded dimensions. An element outside one of them is `borderValue`, and is not read.
  llvm::SmallVector<Window, 0> borders;
  mlir::TypedAttr borderValue;
  /// Whether the buffer is in a core's own memory, to pass between the nests of a chain.
  bool isLocal = false;
  /// If it is: each of the tensor's dimensions, until the chain is cut into blocks.
  llvm::SmallVector<Window, 0> subscripts;
  /// Whether the cut has moved it from there to the core's part of a scratch buffer in main memory.
  bool isSpilled = false;
  /// In a chain: how far the offset moves to the next block, along each loop of the band. For a
  /// scratch buffer the last of these is for the next core.
  llvm::SmallVector<int64_t, 0> blockSteps;

  bool uses(unsigned loop) const { return strides[loop] != 0; }
  bool movesWithBlocks() const;
  /// Whether a factor that is read so could be packed.
  bool isPackable() const;
};

/// What the scheduler decides for a nest's loops.
struct LoopOrder {
  /// From the outermost. The parallel ones come first.
  Loops loops;
  /// The loop whose elements lie side by side in a tile.
  unsigned lanes = 0;
  /// The path through the plugin's constraint tree.
  std::string branch;
};

/// The part of the machine that a nest may use.
struct Allotment {
  /// These share its tiles.
  int64_t cores = 1;
  /// These use main memory meanwhile.
  int64_t otherCores = 0;
  /// The start of the local memory holds its chain's tensors.
  uint64_t reservedBytes = 0;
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

  Group group;
  /// The parallel loops, at least one, and then the reduction loops. They are in the order of the
  /// result, until `inOrder` gives them the scheduler's and names the lanes loop.
  llvm::SmallVector<int64_t> extents;
  unsigned parallelCount = 0;
  unsigned lanes = 0;
  /// The extents in a block that the end of its chain's band cuts short.
  llvm::SmallVector<int64_t> shortExtents;
  /// For each loop: null, or how far it runs in terms of the kernel's symbols, with the block's
  /// indices as dimensions. Its entry in `extents` is then a bound, up to which a parallel loop may
  /// still run.
  llvm::SmallVector<mlir::AffineExpr> boundedExtents;
  /// The symbols are the kernel's last arguments.
  unsigned symbolCount = 0;

  llvm::MapVector<mlir::Value, Access> reads;
  llvm::DenseMap<mlir::Value, mlir::TypedAttr> constants;
  std::optional<Reduction> reduction;
  mlir::Value stored;
  /// One, or a local one and then one in main memory.
  llvm::SmallVector<Access, 1> writes;
  Allotment allotment;

  /// The value that a statement reads, where an earlier one computed or read it.
  llvm::DenseMap<mlir::Value, mlir::Value> stitches;
  /// Maps that combine their second operand over a whole row.
  llvm::DenseSet<mlir::Value> rowReductions;
  /// The position within such a row.
  Access row;

  mlir::Location location() const { return group.back()->getLoc(); }
  unsigned loopCount() const { return extents.size(); }
  bool isParallel(unsigned loop) const { return loop < parallelCount; }
  bool isAlongRow(unsigned loop) const { return row.uses(loop); }
  Loops parallelLoops() const { return llvm::to_vector(llvm::seq(parallelCount)); }
  Loops reductionLoops() const { return llvm::to_vector(llvm::seq(parallelCount, loopCount())); }

  const Access &read(mlir::Value value) const { return reads.find(value)->second; }
  bool isContraction() const { return reduction && reduction->factors; }
  /// Where the lanes are results of a contraction and just one factor changes along them: that
  /// factor, and the other. Otherwise null.
  mlir::Value vectorFactor() const;
  mlir::Value scalarFactor() const;

  llvm::SmallVector<Access *> accesses();
  /// All the vectors that say how far each loop moves something.
  llvm::SmallVector<llvm::SmallVector<int64_t> *> loopSteps();

  /// Drops the loops of one iteration, and merges each loop that continues the one inside it.
  void simplifyLoops();

  /// Renumbers the loops, and packs a constant factor to suit.
  LoopNest inOrder(const LoopOrder &order) const;

  /// `value` and all that it is computed from, operands first. The walk ends at the leaves.
  llvm::SmallVector<mlir::Value> expression(mlir::Value value) const;

  /// Whether `value` may change along `loop`.
  bool varies(mlir::Value value, unsigned loop) const;

  /// Whether the rows that `access` gathers may change along `loop`.
  bool gathersAlong(const Access &access, unsigned loop) const;
};

using StatementSet = llvm::SmallPtrSet<mlir::Operation *, 16>;

/// `kernel` has the statements of all the groups that share a kernel, or that might. What passes
/// between them is local.
LoopNest buildNest(const Group &group, const StatementSet &kernel);

/// The product of the sizes of `loops`.
int64_t tileVolume(llvm::ArrayRef<int64_t> sizes, llvm::ArrayRef<unsigned> loops);

/// About how many distinct elements an access touches while each loop runs for its size.
int64_t elementsTouched(const Access &access, llvm::ArrayRef<int64_t> sizes);

/// The same in bytes, for all of a nest's accesses to local tensors, or for all the others.
int64_t bytesTouched(const LoopNest &nest, llvm::ArrayRef<int64_t> sizes, bool isLocal);

} // namespace tenon
