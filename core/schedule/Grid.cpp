#include "core/schedule/Grid.h"

#include <llvm/Support/FormatVariadic.h>

using namespace mlir;

namespace tenon {
namespace {

/// A constant factor may be packed, so each product has a buffer of its own for it.
size_t bufferCountOf(ArrayRef<Chain> kernel) {
  DenseSet<std::pair<Value, const Access *>> tensors;
  DenseSet<AffineExpr> symbols;
  for (const Chain &chain : kernel) {
    for (const LoopNest &nest : chain) {
      for (const Access &write : nest.writes)
        if (!write.isLocal)
          tensors.insert({write.tensor, nullptr});
      for (const auto &[value, read] : nest.reads)
        if (read.tensor && !read.isLocal)
          tensors.insert(
              {read.tensor, nest.isContraction() && read.isPackable() ? &read : nullptr});
      for (const AffineExpr extent : llvm::make_filter_range(nest.boundedExtents, std::identity()))
        extent.walk([&](AffineExpr part) {
          if (isa<AffineSymbolExpr>(part))
            symbols.insert(part);
        });
    }
  }
  return tensors.size() + symbols.size();
}

int64_t iterationsOf(const ChainSchedule &chain, size_t chainCount, const sdk::Workgroups &grid) {
  if (!chain.blocking) {
    const NestSchedule &nest = chain.nests.front();
    return shareOut(nest.count, chainCount, grid).rounds * nest.iterations + 1;
  }
  int64_t perBlock = 1;
  for (const NestSchedule &nest : chain.nests)
    perBlock += nest.count * nest.iterations + 1;
  return shareOut(chain.blocking->blockCount(), chainCount, grid).rounds * perBlock + 1;
}

} // namespace

GridShare shareOut(int64_t pieces, int64_t mostWorkgroups) {
  const int64_t rounds = llvm::divideCeilSigned(pieces, mostWorkgroups);
  return {llvm::divideCeilSigned(pieces, rounds), rounds};
}

GridShare shareOut(int64_t pieces, size_t chainCount, const sdk::Workgroups &grid) {
  return shareOut(pieces, std::max<int64_t>(grid.maxWorkgroups / chainCount, 1));
}

std::string explainIterations(const sdk::Workgroups &grid) {
  return llvm::formatv("a thread's loops would pass its limit of {0} iterations",
                       grid.maxIterations);
}

std::optional<std::string> brokenLimit(ArrayRef<Chain> kernel, ArrayRef<ChainSchedule> schedules,
                                       const sdk::Workgroups &grid) {
  if (const size_t buffers = bufferCountOf(kernel); buffers > grid.maxBuffers)
    return llvm::formatv("a kernel would need {0} buffers, and it binds {1}", buffers,
                         grid.maxBuffers);
  if (kernel.size() > grid.maxWorkgroups)
    return llvm::formatv("a kernel would need {0} workgroups, and it launches {1}", kernel.size(),
                         grid.maxWorkgroups);
  int64_t iterations = 0;
  for (const ChainSchedule &chain : schedules) {
    if (std::isinf(chain.nanoseconds))
      return explainIterations(grid);
    iterations = std::max(iterations, iterationsOf(chain, kernel.size(), grid));
  }
  if (std::cmp_greater(iterations, grid.maxIterations))
    return explainIterations(grid);
  return std::nullopt;
}

} // namespace tenon
