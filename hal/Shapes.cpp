#include "hal/Shapes.h"

#include "hal/Text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace tenon::hal {
namespace {

/// Returns false if the dimension does not allow all of `sizes`.
bool narrow(Dimension &dimension, SizeRange sizes) {
  const SizeRange allowed = sizesOf(dimension);
  const bool isFixed = sizes.least == sizes.bound;
  dimension.size = isFixed ? std::optional(sizes.bound) : std::nullopt;
  dimension.range = isFixed ? std::nullopt : std::optional(sizes);
  return allowed.contains(sizes.least) && allowed.contains(sizes.bound);
}

bool narrowSymbol(DeclaredTensors &inputs, const std::string &symbol, SizeRange sizes) {
  for (DeclaredTensor &input : inputs) {
    if (!input.shape)
      continue;
    for (Dimension &dimension : *input.shape)
      if (dimension.symbol == symbol && !narrow(dimension, sizes))
        return false;
  }
  return true;
}

bool narrowInput(DeclaredTensors &inputs, size_t index, std::span<const SizeRange> sizes) {
  DeclaredTensors narrowed = inputs;
  std::optional<std::vector<Dimension>> &dimensions = narrowed[index].shape;
  if (!dimensions)
    dimensions.emplace(sizes.size());
  if (dimensions->size() != sizes.size())
    return false;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    Dimension &dimension = (*dimensions)[axis];
    if (!(dimension.symbol.empty() ? narrow(dimension, sizes[axis])
                                   : narrowSymbol(narrowed, dimension.symbol, sizes[axis])))
      return false;
  }
  inputs = std::move(narrowed);
  return true;
}

std::string_view inputOf(std::string_view option) {
  return option.substr(0, option.rfind('='));
}

Result<> narrowByOption(DeclaredTensors &inputs, std::string_view option) {
  TENON_TRY_ASSIGN(ShapeOption given, parseShapeOption(option));
  TENON_TRY_ASSIGN(size_t index, findInput(inputs, given.input));
  Shape bounds;
  std::ranges::transform(given.sizes, std::back_inserter(bounds), &SizeRange::bound);
  TENON_TRY(checkedType(inputs[index].element, bounds));
  if (!narrowInput(inputs, index, given.sizes))
    return fail("input '{}' must be {}", inputs[index].name, describeType(inputs[index]));
  return {};
}

} // namespace

std::string listInputs(const DeclaredTensors &inputs) {
  if (inputs.empty())
    return "the model has no inputs";
  std::vector<std::string> names;
  for (const DeclaredTensor &input : inputs)
    names.push_back(input.name);
  return fmt::format("the model's {} '{}'", inputs.size() == 1 ? "only input is" : "inputs are",
                     fmt::join(names, "', '"));
}

Result<size_t> findInput(const DeclaredTensors &inputs, std::string_view name) {
  auto found = std::ranges::find(inputs, name, &DeclaredTensor::name);
  if (found == inputs.end())
    return fail("there is no input '{}'; {}", name, listInputs(inputs));
  return found - inputs.begin();
}

bool isOpen(const DeclaredTensor &tensor) {
  return !tensor.shape || std::ranges::any_of(*tensor.shape, [](const Dimension &dimension) {
    return !dimension.size && !dimension.range;
  });
}

bool fixShape(DeclaredTensors &inputs, size_t index, const Shape &shape) {
  std::vector<SizeRange> sizes;
  for (const int64_t size : shape)
    sizes.push_back({size, size});
  return narrowInput(inputs, index, sizes);
}

Result<ShapeOption> parseShapeOption(std::string_view text) {
  size_t equals = text.rfind('=');
  if (equals == std::string_view::npos)
    return fail("write it as NAME=1x3x224x224");
  std::string_view sizes = text.substr(equals + 1);
  ShapeOption option{text.substr(0, equals)};
  if (sizes.empty())
    return option;
  for (const std::string_view size : split(sizes, "x")) {
    const std::vector<std::string_view> ends = split(size, "..");
    const std::optional<int64_t> least = parseSize(ends.front());
    const std::optional<int64_t> bound = parseSize(ends.back());
    if (!least || !bound || ends.size() > 2)
      return fail("'{}' is not a shape such as 1x3x224x224 or 1x1..512", sizes);
    if (*least > *bound)
      return fail("the range {} is empty", size);
    option.sizes.push_back({*least, *bound});
  }
  return option;
}

Result<TensorType> checkedType(TenonElementType element, const Shape &shape) {
  auto bytes = static_cast<int64_t>(elementSize(element));
  for (int64_t size : shape) {
    if (size < 0)
      return fail("the shape {} has a negative size", formatShape(shape));
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes))
      return fail("the shape {} is too large", formatShape(shape));
  }
  return TensorType{element, shape};
}

Result<> applyShapeOption(DeclaredTensors &inputs, std::string_view option) {
  return withContext(narrowByOption(inputs, option), "--shape {}", option);
}

Result<std::vector<DeclaredTensors>> applyShapeOptions(const DeclaredTensors &inputs,
                                                       std::span<const std::string> options) {
  std::map<std::string_view, size_t> counts;
  size_t most = 1;
  for (const std::string &option : options)
    most = std::max(most, ++counts[inputOf(option)]);

  std::vector<DeclaredTensors> variants(most, inputs);
  std::map<std::string_view, size_t> turns;
  for (const std::string &option : options) {
    const size_t count = counts[inputOf(option)];
    if (count != 1 && count != most)
      return fail(
          "--shape gives input '{}' {} shapes, but another {}; give it one, or one for each",
          inputOf(option), count, most);
    const size_t turn = turns[inputOf(option)]++;
    for (DeclaredTensors &variant : std::span(variants).subspan(turn, count == 1 ? most : 1))
      TENON_TRY(applyShapeOption(variant, option));
  }
  return variants;
}

} // namespace tenon::hal
