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
  unsigned bits;
};

constexpr auto kElements = std::to_array<ElementInfo>({
    {TENON_TYPE_BOOL, "bool", 8},
    {TENON_TYPE_I8, "int8", 8},
    {TENON_TYPE_I16, "int16", 16},
    {TENON_TYPE_I32, "int32", 32},
    {TENON_TYPE_I64, "int64", 64},
    {TENON_TYPE_U8, "uint8", 8},
    {TENON_TYPE_U16, "uint16", 16},
    {TENON_TYPE_U32, "uint32", 32},
    {TENON_TYPE_U64, "uint64", 64},
    {TENON_TYPE_F16, "float16", 16},
    {TENON_TYPE_BF16, "bfloat16", 16},
    {TENON_TYPE_F32, "float32", 32},
    {TENON_TYPE_F64, "float64", 64},
    {TENON_TYPE_F8E4M3FN, "float8e4m3fn", 8},
    {TENON_TYPE_F8E4M3FNUZ, "float8e4m3fnuz", 8},
    {TENON_TYPE_F8E5M2, "float8e5m2", 8},
    {TENON_TYPE_F8E5M2FNUZ, "float8e5m2fnuz", 8},
    {TENON_TYPE_F8E8M0, "float8e8m0", 8},
    {TENON_TYPE_F4E2M1, "float4e2m1", 4},
    {TENON_TYPE_I4, "int4", 4},
    {TENON_TYPE_U4, "uint4", 4},
    {TENON_TYPE_I2, "int2", 2},
    {TENON_TYPE_U2, "uint2", 2},
});

ElementInfo lookUp(TenonElementType element) {
  const auto found = std::ranges::find(kElements, element, &ElementInfo::type);
  return found != kElements.end() ? *found : ElementInfo{TENON_TYPE_UNKNOWN, "unknown", 0};
}

} // namespace

size_t elementSize(TenonElementType element) {
  return (elementBits(element) + 7) / 8;
}

unsigned elementBits(TenonElementType element) {
  return lookUp(element).bits;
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
