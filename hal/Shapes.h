// Narrows a model's declared inputs, as the user gives shapes and tensors.
#pragma once

#include "hal/Declarations.h"
#include "hal/Result.h"

#include <span>
#include <string>

namespace tenon::hal {

using DeclaredTensors = std::vector<DeclaredTensor>;

/// "the model's inputs are 'a', 'b'", to end a message.
std::string listInputs(const DeclaredTensors &inputs);

Result<size_t> findInput(const DeclaredTensors &inputs, std::string_view name);

/// Whether its rank is unknown, or a dimension has neither a size nor a range.
bool isOpen(const DeclaredTensor &tensor);

/// Gives one input a shape, and its symbols their sizes in every input. Returns false, and changes
/// nothing, if the shape contradicts what is known.
[[nodiscard]] bool fixShape(DeclaredTensors &inputs, size_t index, const Shape &shape);

/// Fails if a size is negative, or if the tensor's bytes could not be counted.
Result<TensorType> checkedType(TenonElementType element, const Shape &shape);

struct ShapeOption {
  std::string_view input;
  std::vector<SizeRange> sizes;
};

/// Parses a value of --shape: NAME=1x3x224x224 or NAME=1x1..512.
Result<ShapeOption> parseShapeOption(std::string_view text);

Result<> applyShapeOption(DeclaredTensors &inputs, std::string_view option);

/// Gives the inputs of each variant that the values of --shape call for. An input that is named
/// once has that shape in all of them, and one that is named for each has its shapes in turn.
Result<std::vector<DeclaredTensors>> applyShapeOptions(const DeclaredTensors &inputs,
                                                       std::span<const std::string> options);

} // namespace tenon::hal
