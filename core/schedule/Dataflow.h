// How one tile moves through a machine with scratchpads: which buffers it needs, and which engine
// does each step. It does not depend on tile sizes, so the search for them and the lowering that
// follows read the same plan.
#pragma once

#include "core/schedule/LoopNest.h"

#include <llvm/Support/Error.h>
#include <tenon/sdk/Machine.h>

namespace tenon {

inline constexpr unsigned kMainMemory = 0;

struct Dataflow {
  /// A dense row-major tile in a scratchpad, or a tile of `access` in main memory.
  struct Buffer {
    unsigned memory = 0;
    mlir::Type element;
    Loops loops;
    std::optional<Access> access;
  };

  /// A step runs over the loops of its target; a reduction, over those of its source.
  struct Step {
    enum class Kind : uint8_t { Copy, Fill, Map, Reduce, Contract };

    Kind kind;
    mlir::Location location;
    unsigned engine = 0;
    llvm::SmallVector<unsigned, 3> sources;
    unsigned target = 0;
    /// A map's operation, or a reduction's combiner.
    tn::MapKind operation = tn::MapKind::Cast;
    /// What a fill stores.
    mlir::TypedAttr value;
  };

  /// The loops that make up the dimensions of a matrix product.
  struct MatrixLoops {
    Loops m;
    Loops n;
    Loops k;
  };

  llvm::SmallVector<Buffer> buffers;
  /// Once for each core, once before a tile's reduction, for each of its steps, and after it.
  llvm::SmallVector<Step, 0> setup;
  llvm::SmallVector<Step, 0> prologue;
  llvm::SmallVector<Step, 0> reduction;
  llvm::SmallVector<Step, 0> epilogue;

  /// Set if the matrix engine computes the reduction. The other loops then have tiles of 1.
  std::optional<MatrixLoops> matrix;
  unsigned lanes = 0;

  /// The byte address of each buffer in its scratchpad; nothing if they do not all fit.
  std::optional<llvm::SmallVector<uint64_t>> addresses(const sdk::Machine &machine,
                                                       llvm::ArrayRef<int64_t> tiles) const;
};

/// Fails with the reason why the machine cannot run the nest.
llvm::Expected<Dataflow> planDataflow(const LoopNest &nest, const sdk::Machine &machine);

} // namespace tenon
