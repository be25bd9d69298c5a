#include "tools/tenon/Elements.h"

#include "tools/tenon/SmallFloats.h"

#include <fmt/format.h>

#include <bit>
#include <cassert>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

namespace tenon::cli {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

/// The upper half of a float.
class BFloat16 {
public:
  BFloat16() = default;
  explicit BFloat16(long double value)
      : bits_(std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16) {}
  explicit operator long double() const { return std::bit_cast<float>(uint32_t{bits_} << 16); }

private:
  uint16_t bits_ = 0;
};

/// An integer of fewer than 8 bits, in the low bits of a byte.
template <int Bits, bool IsSigned>
class SmallInteger {
public:
  static constexpr int kLeast = IsSigned ? -(1 << (Bits - 1)) : 0;
  static constexpr int kMask = (1 << Bits) - 1;

  SmallInteger() = default;
  explicit SmallInteger(long double value) : code_(static_cast<int>(value) & kMask) {}
  explicit operator long double() const { return ((code_ - kLeast) & kMask) + kLeast; }

private:
  uint8_t code_ = 0;
};

/// Calls `action` with a zero of the C++ type that stores `element`, which is not a small float.
template <typename Action>
auto withStorageType(TenonElementType element, Action action) {
  switch (element) {
  case TENON_TYPE_I8:
    return action(int8_t{});
  case TENON_TYPE_I16:
    return action(int16_t{});
  case TENON_TYPE_I32:
    return action(int32_t{});
  case TENON_TYPE_I64:
    return action(int64_t{});
  case TENON_TYPE_BOOL:
  case TENON_TYPE_U8:
    return action(uint8_t{});
  case TENON_TYPE_U16:
    return action(uint16_t{});
  case TENON_TYPE_U32:
    return action(uint32_t{});
  case TENON_TYPE_U64:
    return action(uint64_t{});
  case TENON_TYPE_I4:
    return action(SmallInteger<4, true>{});
  case TENON_TYPE_U4:
    return action(SmallInteger<4, false>{});
  case TENON_TYPE_I2:
    return action(SmallInteger<2, true>{});
  case TENON_TYPE_U2:
    return action(SmallInteger<2, false>{});
  case TENON_TYPE_F16:
    return action(_Float16{});
  case TENON_TYPE_BF16:
    return action(BFloat16{});
  case TENON_TYPE_F32:
    return action(float{});
  default:
    assert(element == TENON_TYPE_F64);
    return action(double{});
  }
}

bool isInRange(long double value, TenonElementType element) {
  if (element == TENON_TYPE_BOOL)
    return value == 0 || value == 1;
  if (isFloat(element))
    return true;
  return withStorageType(element, [&]<typename Stored>(Stored /*zero*/) {
    using Limits = std::numeric_limits<Stored>;
    if constexpr (std::is_integral_v<Stored>)
      return value >= Limits::min() && value <= Limits::max();
    else if constexpr (requires { Stored::kLeast; })
      return value >= Stored::kLeast && value <= Stored::kLeast + Stored::kMask;
    else
      return true;
  });
}

/// Whether `stored` still stands for `value`.
bool isKept(long double value, long double stored, bool mayRound) {
  if (std::isnan(value))
    return std::isnan(stored);
  return stored == value || (mayRound && std::isfinite(stored));
}

} // namespace

bool isFloat(TenonElementType element) {
  return element == TENON_TYPE_F16 || element == TENON_TYPE_BF16 || element == TENON_TYPE_F32 ||
         element == TENON_TYPE_F64 || isSmallFloat(element);
}

long double loadElement(const hal::Tensor &tensor, int64_t index) {
  if (isSmallFloat(tensor.type.element))
    return decodeSmallFloat(tensor.type.element, std::to_integer<uint8_t>(tensor.data[index]));
  return withStorageType(tensor.type.element, [&](auto stored) {
    std::memcpy(&stored, &tensor.data[index * sizeof stored], sizeof stored);
    return static_cast<long double>(stored);
  });
}

void storeElement(hal::Tensor &tensor, int64_t index, long double value) {
  if (isSmallFloat(tensor.type.element)) {
    tensor.data[index] =
        std::byte{encodeSmallFloat(tensor.type.element, static_cast<double>(value))};
    return;
  }
  withStorageType(tensor.type.element, [&](auto stored) {
    stored = static_cast<decltype(stored)>(value);
    std::memcpy(&tensor.data[index * sizeof stored], &stored, sizeof stored);
  });
}

hal::Result<hal::Tensor> convertElements(const hal::Tensor &tensor, TenonElementType element) {
  hal::TensorType type{element, tensor.type.shape};
  hal::Tensor converted{type, std::vector<std::byte>(type.byteSize())};
  bool mayRound = tensor.type.element == TENON_TYPE_F64 && element == TENON_TYPE_F32;
  for (int64_t index = 0, count = type.elementCount(); index < count; ++index) {
    long double value = loadElement(tensor, index);
    bool fits = isInRange(value, element);
    if (fits)
      storeElement(converted, index, value);
    if (!fits || !isKept(value, loadElement(converted, index), mayRound))
      return hal::fail("converting it would change element {}, which is {}", index,
                       formatElement(tensor, index));
  }
  return converted;
}

std::string formatElement(const hal::Tensor &tensor, int64_t index) {
  long double value = loadElement(tensor, index);
  return isFloat(tensor.type.element) ? fmt::format("{:g}", static_cast<double>(value))
                                      : fmt::format("{:.0f}", value);
}

} // namespace tenon::cli
