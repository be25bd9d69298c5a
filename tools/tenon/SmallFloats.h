// The floats of at most 8 bits, whose numbers are few enough to list.
#pragma once

#include <tenon/abi/base.h>

#include <cstdint>

namespace tenon::cli {

bool isSmallFloat(TenonElementType element);

double decodeSmallFloat(TenonElementType element, uint8_t code);

/// The code of the number that is nearest to `value`.
uint8_t encodeSmallFloat(TenonElementType element, double value);

} // namespace tenon::cli
