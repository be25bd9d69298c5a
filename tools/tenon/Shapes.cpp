#include "tools/tenon/Shapes.h"

#include <algorithm>
#include <charconv>

namespace tenon::cli {

std::optional<hal::Shape> parseShape(std::string_view text, char separator) {
  hal::Shape shape;
  const char *end = text.data() + text.size();
  for (const char *next = text.data(); next != end;) {
    if (!shape.empty() && *next++ != separator)
      return std::nullopt;
    auto [rest, error] = std::from_chars(next, end, shape.emplace_back());
    if (error != std::errc() || shape.back() < 0)
      return std::nullopt;
    next = rest;
  }
  return shape;
}

hal::Result<ShapeOption> parseShapeOption(std::string_view text) {
  size_t equals = text.rfind('=');
  if (equals == std::string_view::npos)
    return hal::fail("write it as NAME=1x3x224x224");
  std::string_view sizes = text.substr(equals + 1);
  if (sizes.find("..") != std::string_view::npos)
    return hal::fail("bounded dimensions are not supported; give each dimension one size");
  std::optional<hal::Shape> shape = parseShape(sizes, 'x');
  if (!shape)
    return hal::fail("'{}' is not a shape such as 1x3x224x224", sizes);
  return ShapeOption{text.substr(0, equals), *shape};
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
