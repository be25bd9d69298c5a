// Reads and writes single elements of a tensor whose type is known only at run time.
#pragma once

#include "hal/Result.h"
#include "hal/Tensor.h"

namespace tenon::cli {

bool isFloat(TenonElementType element);

/// Exact for every type: a long double holds any 64-bit integer.
long double loadElement(const hal::Tensor &tensor, int64_t index);

/// `value` must be in the range of the tensor's type.
void storeElement(hal::Tensor &tensor, int64_t index, long double value);

/// Fails, naming the first such element, if any value would change. Only float64 may be rounded,
/// and only to float32.
hal::Result<hal::Tensor> convertElements(const hal::Tensor &tensor, TenonElementType element);

/// Integers in full, and floats to six digits.
std::string formatElement(const hal::Tensor &tensor, int64_t index);

} // namespace tenon::cli
