// Dependent nests that share a kernel. They have some parallel loops in common, their band, which
// is cut into blocks. A core runs all the nests on one block, and holds that block of each tensor
// that passes between them in its own memory.
#pragma once

#include "core/schedule/LoopNest.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <tenon/sdk/Machine.h>

namespace tenon {

/// In program order. A nest that is alone needs no blocks.
using Chain = llvm::SmallVector<LoopNest, 1>;

/// The chains of a kernel's groups, which are in program order. No chain depends on another.
llvm::SmallVector<Chain, 1> chainsOf(llvm::ArrayRef<Group> groups);

/// For each nest, whether the machine can bring its result to some reader only from main memory:
/// to add a border, or for want of a route to the matrix engine. A block of such a result lies in a
/// scratch buffer there, which the core reuses for its next block.
llvm::SmallVector<bool> spillsOf(const Chain &chain, const sdk::Machine &machine);

struct Blocking {
  /// For each nest, its loops in the band.
  llvm::SmallVector<Loops, 0> loops;
  /// For each loop of the band. At most one size does not divide its extent.
  llvm::SmallVector<int64_t> extents;
  llvm::SmallVector<int64_t> sizes;
  /// The path through the plugin's constraint tree.
  std::string branch;
  /// At least the bytes of the local tensors.
  uint64_t reservedBytes = 0;
  /// What an element of those takes at least.
  int64_t wordBytes = 1;
  /// For each nest, whether what it passes on goes through main memory.
  llvm::SmallVector<bool> spills;

  unsigned depth() const { return extents.size(); }
  int64_t blockCount(unsigned row) const {
    return llvm::divideCeilSigned(extents[row], sizes[row]);
  }
  int64_t blockCount() const;
  /// The loop of the band whose last block is short.
  std::optional<unsigned> unevenRow() const;
};

/// Where a block's tensors lie. One that is dead gives its bytes to later ones.
struct Locals {
  struct Tensor {
    llvm::SmallVector<int64_t> shape;
    uint64_t address = 0;
    bool isSpilled = false;
  };

  static constexpr uint64_t kAlignment = 64;

  llvm::MapVector<mlir::Value, Tensor> tensors;
  uint64_t bytes = 0;
  /// For each type of the spilled tensors, the elements that one core needs.
  llvm::MapVector<mlir::Type, int64_t> scratch;

  Locals() = default;
  Locals(const Chain &chain, const Blocking &blocking);
};

/// The part of the chain's `index`th nest that one block needs.
LoopNest cutToBlock(const Chain &chain, unsigned index, const Blocking &blocking,
                    const Locals &locals);

/// The function of a kernel that the core lowers; null if the kernel is finished or was claimed.
mlir::func::FuncOp statementsOf(mlir::ModuleOp kernel);

/// The groups that the fuse stage numbered.
llvm::SmallVector<Group> groupsOf(mlir::func::FuncOp kernel);

} // namespace tenon
