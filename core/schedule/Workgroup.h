// What follows from a workgroup's tiling, for the search that prices it and the lowering that emits
// it. docs/workgroups.md describes the mapping.
#pragma once

#include "core/schedule/Tiling.h"

#include <tenon/sdk/Machine.h>

namespace tenon {

/// A workgroup's scratchpad is one array of words, so that any types can share it. A narrower
/// element takes a whole word.
inline constexpr int64_t kWordBytes = 4;

int64_t wordsOf(mlir::Type element);

/// The most elements in one of a thread's vectors.
int64_t widestVectorOf(const LoopNest &nest, const sdk::Machine &machine);

/// The widest vectors, up to `most`, of which none crosses the end of the loop.
int64_t widthAlong(const LoopNest &nest, unsigned loop, int64_t most);

/// How many elements one thread takes of a tile along `loop`; along the lanes loop, vectors.
int64_t perThread(const LoopNest &nest, const Tiling &tiling, unsigned loop);

/// The reduction loop that several threads share.
std::optional<unsigned> splitLoopOf(const LoopNest &nest, const Tiling &tiling);

/// How many of its partial results each of those threads combines, in each round.
llvm::SmallVector<int64_t> combiningRounds(int64_t threads);

/// The part of a factor that one step holds in the scratchpad.
struct StagedFactor {
  mlir::Value value;
  /// Those that it uses. Neighbouring threads load along the last, which has the shortest stride.
  Loops loops;
  /// Of the vectors that they load.
  int64_t width = 1;
  int64_t vectorCount = 1;
  /// In the scratchpad: for each of the nest's loops in elements, and the rest in words.
  llvm::SmallVector<int64_t> strides;
  int64_t address = 0;
  int64_t words = 0;
};

/// Empty unless the tiling is staged. They lie after the chain's tensors.
llvm::SmallVector<StagedFactor, 2> stagedFactorsOf(const LoopNest &nest, const Tiling &tiling);

/// The end of all that the nest and its chain hold in the scratchpad.
int64_t scratchpadWordsOf(const LoopNest &nest, const Tiling &tiling);

/// How often a thread enters or repeats a loop, for one tile.
int64_t iterationsOf(const LoopNest &nest, const Tiling &tiling);

} // namespace tenon
