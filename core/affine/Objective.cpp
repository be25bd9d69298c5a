#include "core/affine/Objective.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <tenon/sdk/Orders.h>

#include <bit>
#include <cmath>

using namespace mlir;

namespace tenon::polyhedral {
namespace {

/// Any machine is taken to work on about this many adjacent elements at once.
constexpr int64_t kNominalLanes = 16;
/// A gather's next row may be anywhere.
constexpr uint64_t kGatherStride = 1 << 20;

double termsPerResult(const sdk::Statement &statement) {
  double terms = 1;
  for (const sdk::Loop &loop : statement.loops)
    if (loop.kind == TENON_LOOP_REDUCTION)
      terms *= static_cast<double>(loop.extent);
  return terms;
}

double runsPerResult(const sdk::Statement &statement, const sdk::Access &access) {
  return access.hasFlags(TENON_ACCESS_IN_REDUCTION) ? termsPerResult(statement) : 1;
}

/// The loads and stores for each result, where one that serves several lanes is shared among them.
double accessesPerResult(const sdk::Statement &statement, unsigned lanes) {
  const auto width = static_cast<double>(std::min(statement.loops[lanes].extent, kNominalLanes));
  double count = 0;
  for (auto [index, access] : llvm::enumerate(statement.accesses)) {
    const bool hasLanes =
        !statement.isReduction(lanes) || access.hasFlags(TENON_ACCESS_IN_REDUCTION);
    const bool isWhole = hasLanes && (statement.isContiguous(index, lanes) || !access.uses(lanes));
    count += runsPerResult(statement, access) / (isWhole ? width : 1);
  }
  return count;
}

/// The bytes of the largest operand of the reduction that a loop of the result moves. Each step of
/// an outer loop reads again what it does not move, so that had better be the smaller operand.
double largestMovedBy(const sdk::Statement &statement, unsigned loop) {
  double bytes = 0;
  for (const sdk::Access &access : statement.accesses)
    if (access.hasFlags(TENON_ACCESS_IN_REDUCTION) && access.uses(loop))
      bytes = std::max(bytes, sdk::bytesTouched(access, sdk::extentsOf(statement)));
  return statement.isReduction(loop) ? 0 : bytes;
}

/// How far a step of `loop` jumps in memory: the strides' orders of magnitude, summed over all the
/// loads and stores for one result.
double jumpOf(const sdk::Statement &statement, unsigned loop, unsigned lanes) {
  double jump = 0;
  for (auto [index, access] : llvm::enumerate(statement.accesses)) {
    uint64_t stride = access.gathersAlong(loop) ? kGatherStride : std::abs(access.strides[loop]);
    if (loop == lanes && statement.packs(index, lanes))
      stride = 1;
    jump += runsPerResult(statement, access) * std::bit_width(stride);
  }
  return jump;
}

} // namespace

unsigned defaultLanes(const sdk::Statement &statement) {
  // Of equals, the innermost.
  auto rank = [&](unsigned loop) { return accessesPerResult(statement, loop); };
  const auto loops = llvm::to_vector(llvm::reverse(llvm::seq(statement.loopCount())));
  return *std::ranges::min_element(loops, {}, rank);
}

SmallVector<unsigned> preferredDepths(const sdk::Statement &statement) {
  const unsigned lanes = defaultLanes(statement);
  auto keys = llvm::map_to_vector(llvm::seq(statement.loopCount()), [&](unsigned loop) {
    return std::tuple(statement.isReduction(loop), statement.loops[loop].kind == TENON_LOOP_ROW,
                      -largestMovedBy(statement, loop), -jumpOf(statement, loop, lanes), loop);
  });
  return llvm::map_to_vector(keys, [&](const auto &key) -> unsigned {
    return llvm::count_if(keys, [&](const auto &other) { return other < key; });
  });
}

} // namespace tenon::polyhedral
