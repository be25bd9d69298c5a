#pragma once

#include <tenon/sim/Chip.h>
#include <tenon/sim/Isa.h>

/// What one instruction costs when nothing else is in its way. The simulator schedules with these,
/// and a cost model may call them: they execute nothing.
namespace tenon::sim {

constexpr int64_t ceilDiv(int64_t dividend, int64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

struct Timing {
  int64_t busy = 0;    ///< The cycles for which it holds its engine.
  int64_t latency = 0; ///< The further cycles until its result is there.
};

/// [m, k] by [k, n], in one of the matrix engine's types.
struct ProductShape {
  Type type;
  int64_t m;
  int64_t n;
  int64_t k;
};

/// How many folds a product has along each of its dimensions. It has 1 along the streamed one.
struct Folds {
  int64_t m;
  int64_t n;
  int64_t k;
};

Folds foldsOf(const MatrixEngine &matrix, const ProductShape &product);

Timing matmulTiming(const MatrixEngine &matrix, const ProductShape &product);

/// One vector instruction.
struct VectorPass {
  int64_t elements;
  Type widest; ///< Of its operands' types.
  bool slow;
};

/// The bytes of the engine's width that the pass takes up, as if it were plain.
int64_t laneBytes(const VectorEngine &vector, const VectorPass &pass);

int64_t vectorCycles(const VectorEngine &vector, const VectorPass &pass);

/// The engine's own time for a transfer. DRAM may hold it longer.
int64_t dmaCycles(const DmaEngine &dma, int64_t bytes);

/// The bytes that cross the DRAM bus for a view, in whole bursts. Elements close enough to share
/// a burst do so, whatever the order of the dimensions.
int64_t burstBytes(const Dram &dram, Type type, const Extents &extents, const Strides &strides);

} // namespace tenon::sim
