// Narrows a model's declared inputs, as the user gives shapes and tensors, until they are static.
#pragma once

#include "hal/Program.h"
#include "hal/Result.h"
#include "hal/Signature.h"

#include <span>
#include <string>

namespace tenon::cli {

using DeclaredTensors = std::vector<hal::DeclaredTensor>;

/// "float32[1x3]", or "int64[batch=1 x length]" with symbols.
std::string describeType(const hal::DeclaredTensor &tensor);

/// "the model's inputs are 'a', 'b'", to end a message.
std::string listInputs(const DeclaredTensors &inputs);

hal::Result<size_t> findInput(const DeclaredTensors &inputs, std::string_view name);

/// Unset while the rank or a size is unknown.
std::optional<hal::Shape> staticShape(const hal::DeclaredTensor &tensor);

/// Gives one input a shape, and its symbols their sizes in every input. Returns false, and changes
/// nothing, if the shape contradicts what is known.
[[nodiscard]] bool fixShape(DeclaredTensors &inputs, size_t index, const hal::Shape &shape);

/// Applies the values of --shape, each NAME=1x3x224x224.
hal::Result<> applyShapeOptions(DeclaredTensors &inputs, std::span<const std::string> options);

/// A compiled program's inputs and outputs, all static.
hal::Signature signatureOf(const hal::Program &program);

} // namespace tenon::cli
