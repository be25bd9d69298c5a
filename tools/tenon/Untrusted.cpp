#include "tools/tenon/Untrusted.h"

#include "hal/Text.h"

namespace tenon::cli {

std::optional<hal::Shape> parseShape(std::string_view text, char separator) {
  hal::Shape shape;
  if (text.empty())
    return shape;
  for (const std::string_view part : hal::split(text, {&separator, 1})) {
    const std::optional<int64_t> size = hal::parseSize(part);
    if (!size)
      return std::nullopt;
    shape.push_back(*size);
  }
  return shape;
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
