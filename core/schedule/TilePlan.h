// A dataflow at given tile sizes: where its buffers lie, how often they are
// filled, and who waits for whom. The prediction of its time and its lowering read the same plan.
#pragma once

#include "core/schedule/Dataflow.h"
#include "core/schedule/Tiling.h"

namespace tenon {

/// Each of the nest's cores takes an even share of the tiles, which are numbered in loop order.
struct TilePlan {
  /// A scratchpad buffer is a ring of slots, and each filling takes the next one.
  struct Ring {
    uint64_t address = 0;
    int64_t slotElements = 0;
    /// How many consecutive tiles share their fillings.
    int64_t tileRun = 1;
    int64_t fillingsPerTile = 1;
    /// The most fillings that one core makes.
    int64_t fillings = 1;
    /// The slots that the readers need, and those that the writer may fill ahead of them.
    int64_t held = 1;
    int64_t spare = 0;

    int64_t slots() const { return held + spare; }
    bool wraps() const { return fillings > slots(); }
  };

  /// Before `step`, engine `from` signals and the step's engine waits. The event is primed with
  /// `lag` signals, so the step waits for what `from` had been given that many visits earlier.
  struct Wait {
    unsigned step = 0;
    unsigned from = 0;
    int64_t lag = 0;
    unsigned event = 0;
    /// It is for a slot to come free, not for data.
    bool isForSlot = false;
  };

  const LoopNest &nest;
  const Dataflow &dataflow;
  const sdk::Machine &machine;
  const Tiling &tiling;

  int64_t tileCount = 0;
  int64_t tilesPerCore = 0;
  /// For each buffer.
  llvm::SmallVector<Ring, 16> rings;
  /// In the order of their steps.
  llvm::SmallVector<Wait, 16> waits;
  /// For each memory.
  llvm::SmallVector<uint64_t, 8> bytesUsed;

  /// Places the buffers, with as many spare slots as fit, and then synchronizes the engines.
  TilePlan(const LoopNest &nest, const Dataflow &dataflow, const sdk::Machine &machine,
           const Tiling &tiling, const Staging &staging);

  /// A memory that is too small. The plan is then incomplete.
  std::optional<unsigned> overflowingMemory() const;

  /// A step runs only for the first tile of this many.
  int64_t tileRunOf(const Dataflow::Step &step) const { return rings[step.target].tileRun; }
};

/// For each memory, the bytes at its start that hold the tensors of the nest's chain.
llvm::SmallVector<uint64_t, 8> reservedBytesOf(const LoopNest &nest, const sdk::Machine &machine);

/// The fewest waits that order all of a placed plan's accesses to scratchpads.
llvm::SmallVector<TilePlan::Wait, 16> synchronize(const TilePlan &plan);

} // namespace tenon
