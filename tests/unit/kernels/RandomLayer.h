#pragma once

#include "tests/unit/kernels/Differential.h"

namespace tenon::test {

/// Fills `graph` with one layer of a network, at odd sizes, in int8, f16, bf16 or f32. Returns how
/// far rounding may move its result, as a share of the largest element.
double generateRandomLayer(Graph &graph, uint32_t seed);

} // namespace tenon::test
