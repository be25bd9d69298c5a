#include "tools/tenon/Signatures.h"

#include "tools/tenon/Shapes.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tenon::cli {
namespace {

std::string describeDimension(const hal::Dimension &dimension) {
  if (dimension.symbol.empty())
    return dimension.size ? std::to_string(*dimension.size) : "?";
  return dimension.size ? fmt::format("{}={}", dimension.symbol, *dimension.size)
                        : dimension.symbol;
}

void bindSymbol(DeclaredTensors &inputs, const std::string &symbol, int64_t size) {
  for (hal::DeclaredTensor &input : inputs) {
    if (!input.shape)
      continue;
    for (hal::Dimension &dimension : *input.shape)
      if (!dimension.size && dimension.symbol == symbol)
        dimension.size = size;
  }
}

hal::Result<> applyShapeOption(DeclaredTensors &inputs, std::string_view option) {
  TENON_TRY_ASSIGN(ShapeOption given, parseShapeOption(option));
  TENON_TRY_ASSIGN(size_t index, findInput(inputs, given.input));
  TENON_TRY(checkedType(inputs[index].element, given.shape));
  if (!fixShape(inputs, index, given.shape))
    return hal::fail("input '{}' must be {}", inputs[index].name, describeType(inputs[index]));
  return {};
}

hal::DeclaredTensor declare(const std::string &name, const hal::TensorType &type) {
  std::vector<hal::Dimension> dimensions;
  for (int64_t size : type.shape)
    dimensions.push_back({.size = size});
  return {name, type.element, dimensions};
}

} // namespace

std::string describeType(const hal::DeclaredTensor &tensor) {
  std::string_view element = hal::elementName(tensor.element);
  if (!tensor.shape)
    return fmt::format("{} of any shape", element);
  auto isPlain = [](const hal::Dimension &each) { return each.size && each.symbol.empty(); };
  if (std::ranges::all_of(*tensor.shape, isPlain))
    return hal::TensorType{tensor.element, *staticShape(tensor)}.str();
  std::vector<std::string> dimensions;
  std::ranges::transform(*tensor.shape, std::back_inserter(dimensions), describeDimension);
  return fmt::format("{}[{}]", element, fmt::join(dimensions, " x "));
}

std::string listInputs(const DeclaredTensors &inputs) {
  if (inputs.empty())
    return "the model has no inputs";
  std::vector<std::string> names;
  for (const hal::DeclaredTensor &input : inputs)
    names.push_back(input.name);
  return fmt::format("the model's {} '{}'", inputs.size() == 1 ? "only input is" : "inputs are",
                     fmt::join(names, "', '"));
}

hal::Result<size_t> findInput(const DeclaredTensors &inputs, std::string_view name) {
  auto found = std::ranges::find(inputs, name, &hal::DeclaredTensor::name);
  if (found == inputs.end())
    return hal::fail("there is no input '{}'; {}", name, listInputs(inputs));
  return found - inputs.begin();
}

std::optional<hal::Shape> staticShape(const hal::DeclaredTensor &tensor) {
  if (!tensor.shape)
    return std::nullopt;
  hal::Shape shape;
  for (const hal::Dimension &dimension : *tensor.shape) {
    if (!dimension.size)
      return std::nullopt;
    shape.push_back(*dimension.size);
  }
  return shape;
}

bool fixShape(DeclaredTensors &inputs, size_t index, const hal::Shape &shape) {
  DeclaredTensors narrowed = inputs;
  std::optional<std::vector<hal::Dimension>> &dimensions = narrowed[index].shape;
  if (!dimensions)
    dimensions.emplace(shape.size());
  if (dimensions->size() != shape.size())
    return false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    hal::Dimension &dimension = (*dimensions)[axis];
    if (dimension.size.value_or(shape[axis]) != shape[axis])
      return false;
    dimension.size = shape[axis];
    if (!dimension.symbol.empty())
      bindSymbol(narrowed, dimension.symbol, shape[axis]);
  }
  inputs = std::move(narrowed);
  return true;
}

hal::Result<> applyShapeOptions(DeclaredTensors &inputs, std::span<const std::string> options) {
  for (const std::string &option : options)
    TENON_TRY(hal::withContext(applyShapeOption(inputs, option), "--shape {}", option));
  return {};
}

hal::Signature signatureOf(const hal::Program &program) {
  hal::Signature signature;
  for (const hal::Program::Input &input : program.inputs)
    signature.inputs.push_back(declare(input.name, input.type));
  for (const hal::Program::Output &output : program.outputs)
    signature.outputs.push_back(declare(output.name, output.type));
  return signature;
}

} // namespace tenon::cli
