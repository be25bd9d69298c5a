// How many tiles a tiling makes, and how many of them fall to the busiest core.
#pragma once

#include "core/schedule/Tiling.h"

namespace tenon {

/// An effective count is how many whole tiles would take as long, where the last may be short.
struct TileCounts {
  /// For each loop.
  llvm::SmallVector<int64_t, 8> ofLoop;
  llvm::SmallVector<double, 8> effectiveOfLoop;
  /// Of the parallel loops.
  int64_t total = 1;
  int64_t perCore = 1;
  double effectivePerCore = 1;
  /// With those that other nests keep busy.
  int64_t busyCores = 1;

  TileCounts(const LoopNest &nest, const Tiling &tiling);

  int64_t of(llvm::ArrayRef<unsigned> loops) const { return productOver(loops, ofLoop); }
  double effective(llvm::ArrayRef<unsigned> loops) const {
    return productOver(loops, effectiveOfLoop);
  }

  /// The share of a core's tiles after its first in which a step runs, if it does so only for the
  /// first tile of each `run`.
  double shareOfLaterTiles(int64_t run) const {
    if (run == 1)
      return 1;
    const int64_t laterRuns = (perCore - 1) / run;
    return static_cast<double>(laterRuns) / static_cast<double>(perCore - 1);
  }

private:
  template <typename Number>
  static Number productOver(llvm::ArrayRef<unsigned> loops,
                            const llvm::SmallVector<Number, 8> &numbers) {
    Number product = 1;
    for (const unsigned loop : loops)
      product *= numbers[loop];
    return product;
  }
};

} // namespace tenon
