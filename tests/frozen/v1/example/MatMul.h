// The unit that multiplies float32 matrices.
#pragma once

#include "Instruction.h"

namespace chip::matmul {

inline constexpr int64_t kOpcode = 1;

struct Fields {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  int64_t isRhsTransposed;
};

/// Users see the reason for a refusal in `tenon explain`.
inline sdk::Verdict accepts(const sdk::Arguments &arguments) {
  const sdk::Op product = arguments.op(0);
  for (const sdk::Value factor : product.operands())
    if (factor.type().element() != TENON_TYPE_F32 || factor.type().shape().size() != 2)
      return sdk::Verdict::refuse("the unit multiplies only float32 matrices");
  const std::vector<int64_t> summed = product.attribute("lhs_contracting").asIntegers();
  if (summed.size() != 1 || summed[0] != 1 || !product.attribute("lhs_batch").asIntegers().empty())
    return sdk::Verdict::refuse("the unit sums only along the rows of its left factor");
  return sdk::Verdict::accept();
}

inline Instruction encode(sdk::Op op) {
  const std::vector<int64_t> result = op.result().type().shape();
  const Fields fields{result[0], result[1], op.operand(0).type().shape()[1],
                      op.attribute("depth").asIntegers().at(0)};
  return Instruction::make(kOpcode, fields).onBuffersOf(op);
}

inline void run(const Fields &fields, const Pointers &pointers) {
  const auto [rows, columns, depth, isRhsTransposed] = fields;
  const auto *lhs = static_cast<const float *>(pointers[0]);
  const auto *rhs = static_cast<const float *>(pointers[1]);
  auto *result = static_cast<float *>(pointers[2]);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      float sum = 0;
      for (int64_t term = 0; term < depth; ++term)
        sum += lhs[row * depth + term] *
               rhs[isRhsTransposed ? column * depth + term : term * columns + column];
      result[row * columns + column] = sum;
    }
  }
}

} // namespace chip::matmul
