// The constraint tree. DMA engines transpose at no cost, so strides hardly matter here. What does
// is which factor lies along the matrix engine's columns, and what a core's consecutive tiles
// share.

#include "Compiler.h"

#include <tenon/sdk/Orders.h>

#include <algorithm>

namespace tenon::npu {
namespace {

/// A constant that is not packed comes in short runs, each of which takes whole bursts of DRAM.
/// That is worth about this much of the matrix engine's time.
constexpr double kUnpackedSlowdown = 1.15;

/// From the outermost. Tiles that differ only in the inner loops keep the operands that those do
/// not move, so the loops that move the most bytes go outside.
sdk::Loops orderOf(const sdk::Statement &statement) {
  auto bytesMoved = [&](unsigned loop) {
    double bytes = 0;
    for (const sdk::Access &access : statement.accesses)
      if (access.hasFlags(TENON_ACCESS_IN_REDUCTION) && access.uses(loop))
        bytes += sdk::bytesTouched(access, sdk::extentsOf(statement));
    return bytes;
  };
  sdk::Loops loops = sdk::resultLoops(statement);
  std::ranges::sort(loops, {}, [&](unsigned loop) { return std::pair(-bytesMoved(loop), loop); });
  return sdk::withReductionLoops(statement, std::move(loops));
}

/// The loops of the result that only this factor uses.
sdk::Loops ownLoops(const sdk::Statement &statement, unsigned factor) {
  sdk::Loops loops = sdk::resultLoops(statement);
  std::erase_if(loops, [&](unsigned loop) { return !statement.usesAlone(factor, loop); });
  return loops;
}

/// One whole product of the batch, with the factor `right` along the engine's columns.
TenonTileWork productOf(const sdk::Statement &statement, unsigned right) {
  TenonTileWork work{
      .kind = TENON_TILE_CONTRACT, .type = statement.accesses[right].type, .m = 1, .n = 1, .k = 1};
  for (unsigned loop = 0; loop < statement.loopCount(); ++loop) {
    const int64_t extent = statement.loops[loop].extent;
    work.m *= statement.usesAlone(1 - right, loop) ? extent : 1;
    work.n *= statement.usesAlone(right, loop) ? extent : 1;
    work.k *= statement.isReduction(loop) ? extent : 1;
  }
  return work;
}

} // namespace

sdk::ConstraintTree Compiler::constraintTree(const std::vector<sdk::Statement> &statements) const {
  // The default order of a chain's blocks already reloads the least.
  if (statements.size() > 1)
    return {};
  const sdk::Statement &statement = statements.front();
  const sdk::Loops order = orderOf(statement);
  std::vector<sdk::RatedOrder> orders;
  for (const unsigned right : {1, 0}) {
    const sdk::Loops columns = ownLoops(statement, right);
    if (columns.empty())
      continue;
    const bool isPacked = statement.packs(right, columns.back());
    const double time = tileCost(productOf(statement, right)).nanoseconds;
    const std::string name = right == 1 ? "product" : "transposed product";
    orders.push_back({isPacked ? "packed " + name : name, order, columns.back(),
                      isPacked ? time : time * kUnpackedSlowdown});
  }
  // The vector engine's tiles lie as the result does.
  if (orders.empty())
    orders.push_back({"vectors", order, sdk::resultLoops(statement).back()});
  return sdk::treeOf(std::move(orders));
}

} // namespace tenon::npu
