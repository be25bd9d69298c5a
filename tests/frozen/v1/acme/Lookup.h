// A unit that maps each int8 through a table of 256.
#pragma once

#include "Instruction.h"

namespace chip::lookup {

inline constexpr int64_t kOpcode = 3;

struct Fields {
  int64_t elements;
};

inline Instruction encode(sdk::Op op) {
  return Instruction::make(kOpcode, Fields{op.result().type().elementCount()}).onBuffersOf(op);
}

/// The table has the results for 0 to 127 and then for -128 to -1, so a byte is its own index.
inline void run(const Fields &fields, const Pointers &pointers) {
  const auto *input = static_cast<const uint8_t *>(pointers[0]);
  const auto *table = static_cast<const uint8_t *>(pointers[1]);
  auto *output = static_cast<uint8_t *>(pointers[2]);
  for (int64_t index = 0; index < fields.elements; ++index)
    output[index] = table[input[index]];
}

} // namespace chip::lookup
