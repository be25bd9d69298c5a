// How far one tensor is from another.
#pragma once

#include "hal/Tensor.h"

namespace tenon::cli {

/// Of the finite elements.
double largestMagnitude(const hal::Tensor &tensor);

struct Departure {
  /// The largest difference, and its share of the largest expected magnitude. Both are infinite for
  /// another type or shape, and for a NaN or an infinity on one side only.
  double error = 0;
  double share = 0;
  /// How many elements are further off than was allowed.
  int64_t count = 0;
  /// Empty unless one is: that number, and the worst of them.
  std::string description;
};

Departure measureDeparture(const hal::Tensor &actual, const hal::Tensor &expected,
                           double allowedError);

} // namespace tenon::cli
