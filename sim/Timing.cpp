#include <tenon/sim/Timing.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace tenon::sim {
namespace {

/// The cycles for which operands enter the array during one fold.
int64_t streamCycles(const MatrixEngine &matrix, const ProductShape &product) {
  CellRate rate = matrix.rates.at(product.type);
  if (matrix.dataflow == Dataflow::WeightStationary)
    return product.m * rate.cycles;
  return ceilDiv(product.k, rate.terms) * rate.cycles;
}

/// What a fold on its own takes beyond its stream: the last operand crosses the rows and the
/// columns, and stationary weights must first be shifted down the rows.
int64_t skewCycles(const MatrixEngine &matrix) {
  if (matrix.dataflow == Dataflow::Block)
    return 0;
  int64_t preload = matrix.dataflow == Dataflow::WeightStationary ? matrix.rows : 0;
  return preload + (matrix.rows - 1) + (matrix.columns - 1);
}

} // namespace

Folds foldsOf(const MatrixEngine &matrix, const ProductShape &product) {
  int64_t across = ceilDiv(product.n, matrix.columns);
  if (matrix.dataflow == Dataflow::WeightStationary)
    return {1, across, ceilDiv(product.k, matrix.rows * matrix.rates.at(product.type).terms)};
  return {ceilDiv(product.m, matrix.rows), across, 1};
}

Timing matmulTiming(const MatrixEngine &matrix, const ProductShape &product) {
  Folds folds = foldsOf(matrix, product);
  int64_t count = folds.m * folds.n * folds.k;
  int64_t stream = streamCycles(matrix, product);
  int64_t alone = stream + skewCycles(matrix);
  if (!matrix.overlaps)
    return {matrix.fillCycles + count * alone, 0};
  // The stationary values move a row a cycle behind a stream, which can hide only its own length.
  int64_t period = matrix.dataflow == Dataflow::Block ? stream : std::max(stream, matrix.rows);
  return {count * period, matrix.fillCycles + alone - period};
}

int64_t laneBytes(const VectorEngine &vector, const VectorPass &pass) {
  return pass.elements * std::max(sizeOf(pass.widest), vector.leastElementBytes);
}

int64_t vectorCycles(const VectorEngine &vector, const VectorPass &pass) {
  return ceilDiv(laneBytes(vector, pass), vector.bytesPerCycle) *
         (pass.slow ? vector.slowFactor : 1);
}

int64_t dmaCycles(const DmaEngine &dma, int64_t bytes) {
  return dma.setupCycles + ceilDiv(bytes, dma.bytesPerCycle);
}

int64_t burstBytes(const Dram &dram, Type type, const Extents &extents, const Strides &strides) {
  if (elementCount(extents) == 0)
    return 0;
  std::array<std::pair<int64_t, int64_t>, kRank> dims;
  for (size_t dim = 0; dim < kRank; ++dim)
    dims[dim] = {std::abs(strides[dim] * sizeOf(type)), extents[dim]};
  std::ranges::sort(dims);

  auto wholeBursts = [&](int64_t bytes) {
    return ceilDiv(bytes, dram.burstBytes) * dram.burstBytes;
  };
  int64_t runBytes = sizeOf(type);
  int64_t runs = 1;
  for (auto [strideBytes, extent] : dims) {
    if (strideBytes < wholeBursts(runBytes) || strideBytes == runBytes)
      runBytes += (extent - 1) * strideBytes;
    else
      runs *= extent;
  }
  return runs * wholeBursts(runBytes);
}

} // namespace tenon::sim
