#include "core/schedule/TileCounts.h"

namespace tenon {
namespace {

/// The part of a tile's time that does not shrink with it.
constexpr double kFixedShare = 0.25;

} // namespace

TileCounts::TileCounts(const LoopNest &nest, const Tiling &tiling) {
  for (const unsigned loop : llvm::seq(nest.loopCount())) {
    const double ratio =
        static_cast<double>(nest.extents[loop]) / static_cast<double>(tiling.tiles[loop]);
    const auto whole = static_cast<int64_t>(ratio);
    const double part = ratio - static_cast<double>(whole);
    ofLoop.push_back(whole + (part > 0));
    effectiveOfLoop.push_back(ratio + (part > 0 ? kFixedShare * (1 - part) : 0));
  }
  total = of(nest.parallelLoops());
  perCore = llvm::divideCeilSigned(total, nest.allotment.cores);
  busyCores = std::min(total, nest.allotment.cores) + nest.allotment.otherCores;

  // A short tile counts for less only if every core has its part of those.
  effectivePerCore = static_cast<double>(perCore);
  int64_t cycle = 1;
  for (const unsigned loop : llvm::reverse(llvm::seq(nest.parallelCount))) {
    cycle *= ofLoop[loop];
    if (cycle <= perCore)
      effectivePerCore *= effectiveOfLoop[loop] / static_cast<double>(ofLoop[loop]);
  }
  effectivePerCore = std::max(effectivePerCore, 1.0);
}

} // namespace tenon
