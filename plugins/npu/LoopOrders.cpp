// The constraint tree. A core takes consecutive tiles, which share the operands that the inner
// loops do not move.

#include "Compiler.h"

#include <tenon/sdk/Orders.h>

namespace tenon::npu {
namespace {

/// A packed factor comes in whole bursts. Otherwise a tile lies as the result does.
unsigned lanesOf(const sdk::Statement &statement) {
  const sdk::Loops loops = sdk::resultLoops(statement);
  for (unsigned loop = loops.size(); statement.hasFactors() && loop-- > 0;)
    if (statement.packs(0, loop) || statement.packs(1, loop))
      return loop;
  return loops.back();
}

/// What consecutive tiles share if `outermost` is the last loop to move.
double sharedBytes(const sdk::Statement &statement, unsigned outermost) {
  sdk::Sizes sizes;
  for (const sdk::Loop &loop : statement.loops)
    sizes.push_back(loop.extent);
  double bytes = 0;
  for (const sdk::Access &access : statement.accesses)
    if (access.hasFlags(TENON_ACCESS_IN_REDUCTION) && access.uses(outermost))
      bytes += sdk::bytesTouched(access, sizes);
  return bytes;
}

} // namespace

sdk::ConstraintTree Compiler::constraintTree(const std::vector<sdk::Statement> &statements) const {
  if (statements.size() > 1)
    return {};
  const sdk::Statement &statement = statements.front();
  const unsigned lanes = lanesOf(statement);
  std::vector<sdk::RatedOrder> orders;
  for (const unsigned outermost : {0U, lanes})
    orders.push_back({outermost == 0 ? "rows outside" : "columns outside",
                      sdk::orderWithOutermost(statement, outermost), lanes,
                      -sharedBytes(statement, outermost)});
  return sdk::treeOfCheapest(std::move(orders), 2);
}

} // namespace tenon::npu
