#include "sim/Compute.h"
#include "sim/HostVectors.h"

#include <algorithm>
#include <cstring>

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
    for (; row + 2 <= p.m; row += 2)
      addBlock<2, Columns>(p, row, column);
    if (row < p.m)
      addBlock<1, Columns>(p, row, column);
  }
  if constexpr (Columns > 1)
    addPanels<Columns / 2>(p, column);
}

constexpr size_t kWidestPanel = 32;

CLONED_FOR_WIDE_VECTORS void add(const Product<float> &product) {
  addPanels<kWidestPanel>(product, 0);
}

/// Unsigned, so that sums wrap.
CLONED_FOR_WIDE_VECTORS void add(const Product<uint32_t> &product) {
  addPanels<kWidestPanel>(product, 0);
}

template <typename Lane, typename Sum>
void multiply(const Matmul &matmul, std::span<const Array> operands, Workspace &workspace) {
  auto loaded = [&](size_t operand) {
    return reinterpret_cast<const Sum *>(load<Lane>(operands[operand], workspace[operand]).data());
  };
  std::span<Lane> sums = workspace[kResult].lanes.allocate<Lane>(operands[kResult].size());
  if (matmul.accumulate)
    std::memcpy(sums.data(), operands[kResult].data, sums.size_bytes());
  else
    std::ranges::fill(sums, Lane{0});
  add(Product<Sum>{reinterpret_cast<Sum *>(sums.data()), loaded(1), loaded(2),
                   static_cast<size_t>(matmul.m), static_cast<size_t>(matmul.n),
                   static_cast<size_t>(matmul.k)});
  store<Lane>(sums, operands[kResult], workspace[kResult]);
}

} // namespace

void compute(const Matmul &matmul, std::span<const Array> operands, Workspace &workspace) {
  if (isFloat(matmul.type))
    multiply<float, float>(matmul, operands, workspace);
  else
    multiply<int32_t, uint32_t>(matmul, operands, workspace);
}

} // namespace tenon::sim
