#include "tools/tenon/Signatures.h"

#include "tools/tenon/Shapes.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tenon::cli {
namespace {

/// Returns false if the dimension does not allow all of `sizes`.
bool narrow(hal::Dimension &dimension, hal::SizeRange sizes) {
  const hal::SizeRange allowed = hal::sizesOf(dimension);
  const bool isFixed = sizes.least == sizes.bound;
  dimension.size = isFixed ? std::optional(sizes.bound) : std::nullopt;
  dimension.range = isFixed ? std::nullopt : std::optional(sizes);
  return allowed.contains(sizes.least) && allowed.contains(sizes.bound);
}

bool narrowSymbol(DeclaredTensors &inputs, const std::string &symbol, hal::SizeRange sizes) {
  for (hal::DeclaredTensor &input : inputs) {
    if (!input.shape)
      continue;
    for (hal::Dimension &dimension : *input.shape)
      if (dimension.symbol == symbol && !narrow(dimension, sizes))
        return false;
  }
  return true;
}

bool narrowInput(DeclaredTensors &inputs, size_t index, std::span<const hal::SizeRange> sizes) {
  DeclaredTensors narrowed = inputs;
  std::optional<std::vector<hal::Dimension>> &dimensions = narrowed[index].shape;
  if (!dimensions)
    dimensions.emplace(sizes.size());
  if (dimensions->size() != sizes.size())
    return false;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    hal::Dimension &dimension = (*dimensions)[axis];
    if (!(dimension.symbol.empty() ? narrow(dimension, sizes[axis])
                                   : narrowSymbol(narrowed, dimension.symbol, sizes[axis])))
      return false;
  }
  inputs = std::move(narrowed);
  return true;
}

hal::Result<> applyShapeOption(DeclaredTensors &inputs, std::string_view option) {
  TENON_TRY_ASSIGN(ShapeOption given, parseShapeOption(option));
  TENON_TRY_ASSIGN(size_t index, findInput(inputs, given.input));
  hal::Shape bounds;
  std::ranges::transform(given.sizes, std::back_inserter(bounds), &hal::SizeRange::bound);
  TENON_TRY(checkedType(inputs[index].element, bounds));
  if (!narrowInput(inputs, index, given.sizes))
    return hal::fail("input '{}' must be {}", inputs[index].name, describeType(inputs[index]));
  return {};
}

} // namespace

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

bool isOpen(const hal::DeclaredTensor &tensor) {
  return !tensor.shape || std::ranges::any_of(*tensor.shape, [](const hal::Dimension &dimension) {
    return !dimension.size && !dimension.range;
  });
}

bool fixShape(DeclaredTensors &inputs, size_t index, const hal::Shape &shape) {
  std::vector<hal::SizeRange> sizes;
  for (const int64_t size : shape)
    sizes.push_back({size, size});
  return narrowInput(inputs, index, sizes);
}

hal::Result<> applyShapeOptions(DeclaredTensors &inputs, std::span<const std::string> options) {
  for (const std::string &option : options)
    TENON_TRY(hal::withContext(applyShapeOption(inputs, option), "--shape {}", option));
  return {};
}

} // namespace tenon::cli
