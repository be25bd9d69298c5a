#pragma once

#include "tests/unit/kernels/Differential.h"

namespace tenon::test {

/// Fills `graph` with primitives at odd sizes, with shared intermediates and several outputs. Its
/// floats go only through continuous functions, so rounding cannot change a result by much.
void generateRandomGraph(Graph &graph, uint32_t seed);

} // namespace tenon::test
