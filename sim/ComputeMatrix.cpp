#include "sim/Compute.h"

#include <algorithm>
#include <cstring>

// Each clone adds the same products in the same order, so all give the same bits.
#ifdef __x86_64__
#define CLONED_FOR_WIDE_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define CLONED_FOR_WIDE_VECTORS
#endif

namespace tenon::sim {
namespace {

/// Dense row-major matrices, with `result` to be added to.
template <typename Lane>
struct Product {
  Lane *result;
  const Lane *lhs;
  const Lane *rhs;
  size_t m;
  size_t n;
  size_t k;
};

/// Keeps the sums of one block of the result in the host's registers.
template <size_t Rows, size_t Columns, typename Lane>
[[gnu::always_inline]] inline void addBlock(const Product<Lane> &p, size_t row, size_t column) {
  using Row [[gnu::vector_size(Columns * sizeof(Lane))]] = Lane;
  Row sums[Rows];
  for (size_t i = 0; i < Rows; ++i)
    std::memcpy(&sums[i], &p.result[(row + i) * p.n + column], sizeof(Row));
  for (size_t k = 0; k < p.k; ++k) {
    Row rhs;
    std::memcpy(&rhs, &p.rhs[k * p.n + column], sizeof(Row));
    for (size_t i = 0; i < Rows; ++i)
      sums[i] += p.lhs[(row + i) * p.k + k] * rhs;
  }
  for (size_t i = 0; i < Rows; ++i)
    std::memcpy(&p.result[(row + i) * p.n + column], &sums[i], sizeof(Row));
}

/// Covers the columns from `column` on with panels of `Columns`, then with narrower ones.
template <size_t Columns, typename Lane>
[[gnu::always_inline]] inline void addPanels(const Product<Lane> &p, size_t column) {
  constexpr size_t kRows = 6;
  for (; column + Columns <= p.n; column += Columns) {
    size_t row = 0;
    for (; row + kRows <= p.m; row += kRows)
      addBlock<kRows, Columns>(p, row, column);
    for (; row < p.m; ++row)
      addBlock<1, Columns>(p, row, column);
  }
  if constexpr (Columns > 1)
    addPanels<Columns / 2>(p, column);
}

constexpr size_t kWidestPanel = 16;

CLONED_FOR_WIDE_VECTORS void addFloats(const Product<float> &product) {
  addPanels<kWidestPanel>(product, 0);
}

/// Unsigned, so that sums wrap.
CLONED_FOR_WIDE_VECTORS void addIntegers(const Product<uint32_t> &product) {
  addPanels<kWidestPanel>(product, 0);
}

template <typename Lane, typename Sum>
Product<Sum> loadProduct(const Matmul &matmul, std::span<const Array> operands,
                         Workspace &workspace) {
  if (matmul.accumulate)
    load<Lane>(operands[0], workspace.result);
  else
    std::ranges::fill(workspace.result.allocate<Lane>(operands[0].size()), Lane{0});
  return {reinterpret_cast<Sum *>(workspace.result.data()),
          reinterpret_cast<Sum *>(load<Lane>(operands[1], workspace.sources[0]).data()),
          reinterpret_cast<Sum *>(load<Lane>(operands[2], workspace.sources[1]).data()),
          static_cast<size_t>(matmul.m),
          static_cast<size_t>(matmul.n),
          static_cast<size_t>(matmul.k)};
}

} // namespace

void compute(const Matmul &matmul, std::span<const Array> operands, Workspace &workspace) {
  if (isFloat(matmul.type))
    addFloats(loadProduct<float, float>(matmul, operands, workspace));
  else
    addIntegers(loadProduct<int32_t, uint32_t>(matmul, operands, workspace));
}

} // namespace tenon::sim
