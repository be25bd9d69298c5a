#include "hal/Tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

namespace tenon::hal {
namespace {

struct ElementInfo {
  TenonElementType type;
  std::string_view name;
  size_t size;
};

constexpr auto kElements = std::to_array<ElementInfo>({
    {TENON_TYPE_BOOL, "bool", 1},
    {TENON_TYPE_I8, "int8", 1},
    {TENON_TYPE_I16, "int16", 2},
    {TENON_TYPE_I32, "int32", 4},
    {TENON_TYPE_I64, "int64", 8},
    {TENON_TYPE_U8, "uint8", 1},
    {TENON_TYPE_U16, "uint16", 2},
    {TENON_TYPE_U32, "uint32", 4},
    {TENON_TYPE_U64, "uint64", 8},
    {TENON_TYPE_F16, "float16", 2},
    {TENON_TYPE_BF16, "bfloat16", 2},
    {TENON_TYPE_F32, "float32", 4},
    {TENON_TYPE_F64, "float64", 8},
});

ElementInfo lookUp(TenonElementType element) {
  const auto found = std::ranges::find(kElements, element, &ElementInfo::type);
  return found != kElements.end() ? *found : ElementInfo{TENON_TYPE_UNKNOWN, "unknown", 0};
}

} // namespace

size_t elementSize(TenonElementType element) {
  return lookUp(element).size;
}

std::string_view elementName(TenonElementType element) {
  return lookUp(element).name;
}

std::optional<TenonElementType> parseElementName(std::string_view name) {
  const auto found = std::ranges::find(kElements, name, &ElementInfo::name);
  return found != kElements.end() ? std::optional(found->type) : std::nullopt;
}

std::string formatShape(const Shape &shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

bool TensorType::isValid() const {
  auto bytes = static_cast<int64_t>(elementSize(element));
  if (bytes == 0)
    return false;
  return std::ranges::all_of(shape, [&](int64_t size) {
    return size >= 0 && !__builtin_mul_overflow(bytes, size, &bytes);
  });
}

int64_t TensorType::elementCount() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

size_t TensorType::byteSize() const {
  return elementCount() * elementSize(element);
}

std::string TensorType::str() const {
  return fmt::format("{}[{}]", elementName(element), formatShape(shape));
}

} // namespace tenon::hal
