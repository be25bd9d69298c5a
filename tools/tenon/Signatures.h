// Narrows a model's declared inputs, as the user gives shapes and tensors.
#pragma once

#include "hal/Declarations.h"
#include "hal/Result.h"

#include <span>
#include <string>

namespace tenon::cli {

using DeclaredTensors = std::vector<hal::DeclaredTensor>;

/// "the model's inputs are 'a', 'b'", to end a message.
std::string listInputs(const DeclaredTensors &inputs);

hal::Result<size_t> findInput(const DeclaredTensors &inputs, std::string_view name);

/// Whether its rank is unknown, or a dimension has neither a size nor a range.
bool isOpen(const hal::DeclaredTensor &tensor);

/// Gives one input a shape, and its symbols their sizes in every input. Returns false, and changes
/// nothing, if the shape contradicts what is known.
[[nodiscard]] bool fixShape(DeclaredTensors &inputs, size_t index, const hal::Shape &shape);

/// Applies the values of --shape, each NAME=1x3x224x224 or NAME=1x1..512.
hal::Result<> applyShapeOptions(DeclaredTensors &inputs, std::span<const std::string> options);

} // namespace tenon::cli
