// Checks the caller's tensors against a program. Nothing here allocates unless it fails, or must
// read a value from a device.
#pragma once

#include "hal/Program.h"

namespace tenon::hal {

/// Fails unless the tensor, whose type is valid, has the elements that the type calls for.
Result<> checkElements(std::string_view input, const Tensor &tensor);

/// Fails, naming the input at fault, unless `program` was compiled for tensors like these.
Result<> checkInputs(const Program &program, std::span<const Tensor> inputs);
/// The same without a message.
bool takesInputs(const Program &program, std::span<const Tensor> inputs);

/// Fails if two outputs overlap, or if the caller's memory cannot take what the program writes.
Result<> checkOutputs(const Program &program, std::span<const Tensor> outputs);

/// How many of `tensors` share memory with `tensor`.
size_t countOverlaps(const Tensor &tensor, std::span<const Tensor> tensors);
bool overwritesInput(std::span<const Tensor> inputs, std::span<const Tensor> outputs);

/// The size that `inputs`, which have been checked, give to a symbol.
int64_t symbolValue(const Program &program, std::span<const Tensor> inputs, uint32_t symbol);

} // namespace tenon::hal
