#include <tenon/sim/Timing.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace tenon::sim {

int64_t burstBytes(const Dram &dram, Type type, const Extents &extents, const Strides &strides) {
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

int64_t matmulCycles(const MatrixEngine &matrix, Type type, int64_t m, int64_t n, int64_t k) {
  const MatrixStep &step = matrix.steps.at(type);
  return matrix.fillCycles + ceilDiv(m, step.m) * ceilDiv(n, step.n) * ceilDiv(k, step.k);
}

int64_t vectorCycles(const VectorEngine &vector, int64_t bytes, bool slow) {
  return ceilDiv(bytes, vector.bytesPerCycle) * (slow ? vector.slowFactor : 1);
}

} // namespace tenon::sim
