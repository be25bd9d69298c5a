// The tile sizes that a search for scratchpad tiles considers.
#pragma once

#include "core/schedule/Dataflow.h"

namespace tenon {

using Sizes = llvm::SmallVector<int64_t>;

/// The sizes that one loop may have, in ascending order.
struct SizeChoices {
  /// A quick search starts from these, which halve the loop down to half a granule.
  Sizes coarse;
  /// It moves among these, which include them, and cut the loop into nearly equal tiles.
  Sizes fine;
  /// An exhaustive search also tries every multiple of this, if it can afford to.
  int64_t granule = 1;
};

/// For each loop. Sizes are rounded to the matrix engine's step.
llvm::SmallVector<SizeChoices, 0> sizeChoicesFor(const LoopNest &nest, const Dataflow &dataflow,
                                                 Method method, const sdk::Machine &machine);

/// For each loop: its fine sizes and, as long as the combinations stay within a few million, all
/// the multiples of its granule.
llvm::SmallVector<Sizes> exhaustiveSizes(llvm::ArrayRef<SizeChoices> choices);

} // namespace tenon
