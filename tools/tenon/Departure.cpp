#include "tools/tenon/Departure.h"

#include "tools/tenon/Elements.h"

#include <fmt/ranges.h>

#include <cmath>

namespace tenon::cli {
namespace {

double distance(long double actual, long double expected) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected)))
    return 0;
  return std::isfinite(actual - expected) ? static_cast<double>(std::abs(actual - expected))
                                          : HUGE_VAL;
}

hal::Shape positionOf(int64_t index, const hal::Shape &shape) {
  hal::Shape position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    position[axis] = index % shape[axis];
  return position;
}

} // namespace

double largestMagnitude(const hal::Tensor &tensor) {
  long double largest = 0;
  for (int64_t index = 0, count = tensor.type.elementCount(); index < count; ++index)
    if (const long double value = loadElement(tensor, index); std::isfinite(value))
      largest = std::max(largest, std::abs(value));
  return static_cast<double>(largest);
}

Departure measureDeparture(const hal::Tensor &actual, const hal::Tensor &expected,
                           double allowedError) {
  if (actual.type != expected.type)
    return {HUGE_VAL, HUGE_VAL, 0,
            fmt::format("it is {} instead of {}", actual.type.str(), expected.type.str())};
  Departure departure;
  const int64_t count = expected.type.elementCount();
  int64_t worst = 0;
  for (int64_t index = 0; index < count; ++index) {
    const double error = distance(loadElement(actual, index), loadElement(expected, index));
    departure.count += error > allowedError ? 1 : 0;
    if (error > departure.error) {
      departure.error = error;
      worst = index;
    }
  }
  departure.share = departure.error == 0 ? 0 : departure.error / largestMagnitude(expected);
  if (departure.count != 0)
    departure.description = fmt::format(
        "{} of the {} elements of {} are off by more than {:.3g}; [{}] is {} instead of {}",
        departure.count, count, expected.type.str(), allowedError,
        fmt::join(positionOf(worst, expected.type.shape), ", "), formatElement(actual, worst),
        formatElement(expected, worst));
  return departure;
}

} // namespace tenon::cli
