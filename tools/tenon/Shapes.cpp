#include "tools/tenon/Shapes.h"

#include <algorithm>
#include <charconv>

namespace tenon::cli {
namespace {

std::optional<int64_t> parseSize(std::string_view text) {
  int64_t size = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), size);
  return error == std::errc() && rest == text.end() && size >= 0 ? std::optional(size)
                                                                 : std::nullopt;
}

} // namespace

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (size_t end = text.find(separator); end != std::string_view::npos;
       end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  parts.push_back(text);
  return parts;
}

std::optional<hal::Shape> parseShape(std::string_view text, char separator) {
  hal::Shape shape;
  if (text.empty())
    return shape;
  for (const std::string_view part : split(text, {&separator, 1})) {
    const std::optional<int64_t> size = parseSize(part);
    if (!size)
      return std::nullopt;
    shape.push_back(*size);
  }
  return shape;
}

hal::Result<ShapeOption> parseShapeOption(std::string_view text) {
  size_t equals = text.rfind('=');
  if (equals == std::string_view::npos)
    return hal::fail("write it as NAME=1x3x224x224");
  std::string_view sizes = text.substr(equals + 1);
  ShapeOption option{text.substr(0, equals)};
  if (sizes.empty())
    return option;
  for (const std::string_view size : split(sizes, "x")) {
    const std::vector<std::string_view> ends = split(size, "..");
    const std::optional<int64_t> least = parseSize(ends.front());
    const std::optional<int64_t> bound = parseSize(ends.back());
    if (!least || !bound || ends.size() > 2)
      return hal::fail("'{}' is not a shape such as 1x3x224x224 or 1x1..512", sizes);
    if (*least > *bound)
      return hal::fail("the range {} is empty", size);
    option.sizes.push_back({*least, *bound});
  }
  return option;
}

hal::Result<hal::TensorType> checkedType(TenonElementType element, const hal::Shape &shape) {
  auto bytes = static_cast<int64_t>(hal::elementSize(element));
  for (int64_t size : shape) {
    if (size < 0)
      return hal::fail("the shape {} has a negative size", hal::formatShape(shape));
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes))
      return hal::fail("the shape {} is too large", hal::formatShape(shape));
  }
  return hal::TensorType{element, shape};
}

hal::Result<hal::Tensor> checkedTensor(const hal::TensorType &type, std::vector<std::byte> data) {
  if (data.size() != type.byteSize())
    return hal::fail("{} takes {} bytes, but it has {} bytes of data", type.str(), type.byteSize(),
                     data.size());
  if (type.element == TENON_TYPE_BOOL)
    for (std::byte &value : data)
      value = std::min(value, std::byte{1});
  return hal::Tensor{type, std::move(data)};
}

} // namespace tenon::cli
