// For a plugin that makes its constraint tree by estimating the cost of whole loop orders.
#pragma once

#include <tenon/sdk/Schedule.h>

#include <algorithm>
#include <cstdlib>

namespace tenon::sdk {

/// Indices of a statement's loops.
using Loops = std::vector<unsigned>;
/// How far each of a statement's loops runs.
using Sizes = std::vector<int64_t>;

struct RatedOrder {
  std::string name;
  /// All of the statement's loops, from the outermost.
  Loops loops = {};
  unsigned lanes = 0;
  /// In any unit.
  double cost = 0;
};

/// A branch for each order, the cheapest first. Of equals, the earlier is preferred.
inline ConstraintTree treeOf(std::vector<RatedOrder> orders) {
  auto isCheaper = [](const RatedOrder &a, const RatedOrder &b) { return a.cost < b.cost; };
  ConstraintTree tree;
  while (!orders.empty()) {
    const auto cheapest = std::min_element(orders.begin(), orders.end(), isCheaper);
    tree.root().thenLoops(cheapest->name, cheapest->loops, cheapest->lanes);
    orders.erase(cheapest);
  }
  return tree;
}

/// All but the reduction loops. They are numbered first.
inline Loops resultLoops(const Statement &statement) {
  Loops loops;
  for (unsigned loop = 0; loop < statement.loopCount() && !statement.isReduction(loop); ++loop)
    loops.push_back(loop);
  return loops;
}

/// Completes an order of the result's loops.
inline Loops withReductionLoops(const Statement &statement, Loops loops) {
  while (loops.size() < statement.loopCount())
    loops.push_back(static_cast<unsigned>(loops.size()));
  return loops;
}

inline Sizes extentsOf(const Statement &statement) {
  Sizes extents;
  for (const Loop &loop : statement.loops)
    extents.push_back(loop.extent);
  return extents;
}

inline int64_t elementBytes(TenonElementType type) {
  switch (type) {
  case TENON_TYPE_I16:
  case TENON_TYPE_U16:
  case TENON_TYPE_F16:
  case TENON_TYPE_BF16:
    return 2;
  case TENON_TYPE_I32:
  case TENON_TYPE_U32:
  case TENON_TYPE_F32:
    return 4;
  case TENON_TYPE_I64:
  case TENON_TYPE_U64:
  case TENON_TYPE_F64:
    return 8;
  default:
    return 1;
  }
}

/// About how many distinct bytes an access touches in a tile. Overlapping windows count once.
inline double bytesTouched(const Access &access, const Sizes &sizes) {
  double visits = 1;
  double span = 1;
  for (unsigned loop = 0; loop < sizes.size(); ++loop) {
    visits *= access.uses(loop) ? double(sizes[loop]) : 1;
    span += double(std::abs(access.strides[loop])) * double(sizes[loop] - 1);
  }
  const double elements = access.gatheredLoops != 0 ? visits : std::min(visits, span);
  return elements * double(elementBytes(access.type));
}

} // namespace tenon::sdk
