// The caller's tensors, which are dense, and the program's, which are stored at their bounds.
// Nothing here allocates unless it fails.
#pragma once

#include "hal/Program.h"

namespace tenon::hal {

/// Fails, naming the input at fault, unless `program` was compiled for tensors like these.
Result<> checkInputs(const Program &program, std::span<const Tensor> inputs);

/// The size that `inputs`, which have been checked, give to a symbol.
int64_t symbolValue(const Program &program, std::span<const Tensor> inputs, uint32_t symbol);

/// These copy the elements of `tensor` to and from storage whose shape, `bounds`, is no smaller.
void storeAtBounds(const Tensor &tensor, const Shape &bounds, std::byte *storage);
void loadFromBounds(Tensor &tensor, const Shape &bounds, const std::byte *storage);

} // namespace tenon::hal
