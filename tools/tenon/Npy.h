// NumPy's .npy format.
#pragma once

#include "hal/Result.h"
#include "hal/Tensor.h"

#include <string>
#include <string_view>

namespace tenon::cli {

/// Takes format versions 1 to 3, in either byte order, and in C or Fortran order.
hal::Result<hal::Tensor> decodeNpy(std::string_view bytes);

/// Fails for bfloat16 and the storage types, which NumPy lacks.
hal::Result<std::string> encodeNpy(const hal::Tensor &tensor);

} // namespace tenon::cli
