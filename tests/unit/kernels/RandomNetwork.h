#pragma once

#include "tests/unit/kernels/Differential.h"

namespace tenon::test {

/// Fills `graph` with a few layers that invite stitching: they feed each other, branch and join.
/// Returns how far rounding may move its results, as a share of the largest element.
double generateRandomNetwork(Graph &graph, uint32_t seed);

} // namespace tenon::test
