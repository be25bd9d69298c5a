#pragma once

#include <tenon/sim/Chip.h>
#include <tenon/sim/Isa.h>

/// What one instruction costs when nothing else is in its way. The simulator schedules with these,
/// and a cost model may call them: they execute nothing.
namespace tenon::sim {

constexpr int64_t ceilDiv(int64_t dividend, int64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

/// The bytes that cross the DRAM bus for a view, in whole bursts. Elements close enough to share
/// a burst do so, whatever the order of the dimensions.
int64_t burstBytes(const Dram &dram, Type type, const Extents &extents, const Strides &strides);

/// `type` must be one of the engine's.
int64_t matmulCycles(const MatrixEngine &matrix, Type type, int64_t m, int64_t n, int64_t k);

/// `bytes` is the size of the instruction's widest operand.
int64_t vectorCycles(const VectorEngine &vector, int64_t bytes, bool slow);

} // namespace tenon::sim
