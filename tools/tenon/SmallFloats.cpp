#include "tools/tenon/SmallFloats.h"

#include "hal/Tensor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace tenon::cli {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Which codes are not finite numbers.
enum class Specials : uint8_t {
  None,
  /// Those with the largest exponent: infinities and NaN.
  LastExponent,
  /// The largest magnitude is NaN.
  LastCode,
  /// The code that would be -0 is NaN.
  NegativeZero
};

struct Format {
  TenonElementType element;
  int exponentBits;
  int fractionBits;
  int bias;
  Specials specials;
};

constexpr auto kFormats = std::to_array<Format>({
    {TENON_TYPE_F8E4M3FN, 4, 3, 7, Specials::LastCode},
    {TENON_TYPE_F8E4M3FNUZ, 4, 3, 8, Specials::NegativeZero},
    {TENON_TYPE_F8E5M2, 5, 2, 15, Specials::LastExponent},
    {TENON_TYPE_F8E5M2FNUZ, 5, 2, 16, Specials::NegativeZero},
    {TENON_TYPE_F8E8M0, 8, 0, 127, Specials::LastCode},
    {TENON_TYPE_F4E2M1, 2, 1, 1, Specials::None},
});

const Format *findFormat(TenonElementType element) {
  return std::ranges::find(kFormats, element, &Format::element);
}

double decodeMagnitude(const Format &format, int code) {
  int steps = 1 << format.fractionBits;
  int exponent = code / steps;
  int fraction = code % steps;
  if (exponent == (1 << format.exponentBits) - 1) {
    if (format.specials == Specials::LastExponent)
      return fraction == 0 ? kInfinity : kNaN;
    if (format.specials == Specials::LastCode && fraction == steps - 1)
      return kNaN;
  }
  int unit = -format.bias - format.fractionBits;
  bool isSubnormal = exponent == 0 && format.fractionBits > 0;
  return isSubnormal ? std::ldexp(fraction, unit + 1)
                     : std::ldexp(steps + fraction, unit + exponent);
}

} // namespace

bool isSmallFloat(TenonElementType element) {
  return findFormat(element) != kFormats.end();
}

double decodeSmallFloat(TenonElementType element, uint8_t code) {
  const Format &format = *findFormat(element);
  int sign = 1 << (format.exponentBits + format.fractionBits);
  if (format.specials == Specials::NegativeZero && code == sign)
    return kNaN;
  double magnitude = decodeMagnitude(format, code % sign);
  return (code & sign) != 0 ? -magnitude : magnitude;
}

uint8_t encodeSmallFloat(TenonElementType element, double value) {
  uint8_t nearest = 0;
  double leastDistance = kInfinity;
  for (unsigned code = 0; code < 1U << hal::elementBits(element); ++code) {
    double number = decodeSmallFloat(element, code);
    if (std::isnan(value) ? std::isnan(number)
                          : number == value && std::signbit(number) == std::signbit(value))
      return code;
    if (double distance = std::abs(number - value); distance < leastDistance) {
      leastDistance = distance;
      nearest = code;
    }
  }
  return nearest;
}

} // namespace tenon::cli
