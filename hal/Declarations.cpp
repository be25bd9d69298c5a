#include "hal/Declarations.h"

#include <algorithm>
#include <limits>

namespace tenon::hal {
namespace {

std::string describeDimension(const Dimension &dimension) {
  if (dimension.range)
    return fmt::format("{}..{}", dimension.range->least, dimension.range->bound);
  if (dimension.symbol.empty())
    return dimension.size ? std::to_string(*dimension.size) : "?";
  return dimension.size ? fmt::format("{}={}", dimension.symbol, *dimension.size)
                        : dimension.symbol;
}

bool isNumeric(const Dimension &dimension) {
  return dimension.range || (dimension.size && dimension.symbol.empty());
}

std::vector<Dimension> fixedDimensions(const Shape &shape) {
  std::vector<Dimension> dimensions;
  for (const int64_t size : shape)
    dimensions.push_back({.size = size});
  return dimensions;
}

} // namespace

SizeRange sizesOf(const Dimension &dimension) {
  if (dimension.size)
    return {*dimension.size, *dimension.size};
  return dimension.range.value_or(SizeRange{0, std::numeric_limits<int64_t>::max()});
}

bool allows(const DeclaredTensor &declared, const TensorType &type) {
  const auto fits = [](const Dimension &dimension, int64_t size) {
    return sizesOf(dimension).contains(size);
  };
  return type.element == declared.element &&
         (!declared.shape || std::ranges::equal(*declared.shape, type.shape, fits));
}

std::string describeType(const DeclaredTensor &tensor) {
  const std::string_view element = elementName(tensor.element);
  if (!tensor.shape)
    return fmt::format("{} of any shape", element);
  if (tensor.shape->empty())
    return TensorType{tensor.element, {}}.str();
  std::vector<std::string> dimensions;
  std::ranges::transform(*tensor.shape, std::back_inserter(dimensions), describeDimension);
  const bool isPlain = std::ranges::all_of(*tensor.shape, isNumeric);
  return fmt::format("{}[{}]", element, fmt::join(dimensions, isPlain ? "x" : " x "));
}

DeclaredTensor declare(const Program &program, const Program::Input &input) {
  std::vector<Dimension> dimensions = fixedDimensions(input.type.shape);
  for (const auto &[axis, symbol] : input.boundedAxes)
    dimensions[axis] = {.symbol = fmt::format("s{}", symbol),
                        .range = SizeRange{program.symbols[symbol].least, input.type.shape[axis]}};
  return {input.name, input.type.element, dimensions};
}

Signature signatureOf(const Program &program) {
  Signature signature;
  for (const Program::Input &input : program.inputs)
    signature.inputs.push_back(declare(program, input));
  for (const Program::Output &output : program.outputs) {
    std::vector<Dimension> dimensions = fixedDimensions(output.type.shape);
    for (const Program::Extent &extent : output.extents)
      dimensions[extent.axis] = {.range = SizeRange{0, output.type.shape[extent.axis]}};
    signature.outputs.push_back({output.name, output.type.element, dimensions});
  }
  return signature;
}

InputBinding bindingOf(const DeclaredTensor &input, const Tensor *given) {
  const auto isBounded = [](const Dimension &dimension) { return dimension.range.has_value(); };
  if (given && (!input.shape || std::ranges::none_of(*input.shape, isBounded)))
    return exactBindingOf(input, *given);

  InputBinding binding{input.name};
  for (const Dimension &dimension : *input.shape) {
    SizeRange sizes = sizesOf(dimension);
    if (given && !dimension.range)
      sizes.least = sizes.bound = given->type.shape[binding.shape.size()];
    binding.least.push_back(sizes.least);
    binding.shape.push_back(sizes.bound);
  }
  if (binding.least == binding.shape)
    binding.least.clear();
  return binding;
}

InputBinding exactBindingOf(const DeclaredTensor &input, const Tensor &given) {
  return {input.name, given.type.shape, &given};
}

} // namespace tenon::hal
