// Copies a tensor between two places that may store it at different bounds. A dense tensor's
// bounds are its shape.
#pragma once

#include "hal/Device.h"
#include "hal/Tensor.h"

namespace tenon::hal {

/// It allocates nothing.
void copyOnHost(const TensorType &type, const std::byte *from, const Shape &fromBounds,
                std::byte *to, const Shape &toBounds);

Result<> copyOnDevice(const Device &device, const TensorType &type, TenonBufferRange from,
                      const Shape &fromBounds, TenonBufferRange to, const Shape &toBounds);

} // namespace tenon::hal
