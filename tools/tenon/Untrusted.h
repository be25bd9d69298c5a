// Shapes and data that come from files, and so cannot be trusted.
#pragma once

#include "hal/Shapes.h"

namespace tenon::cli {

/// Parses sizes with `separator` between them. Empty text is a scalar's shape.
std::optional<hal::Shape> parseShape(std::string_view text, char separator);

/// Fails unless `data` has the type's size. A true bool becomes 1: Pillow's masks hold 255.
hal::Result<hal::Tensor> checkedTensor(const hal::TensorType &type, std::vector<std::byte> data);

} // namespace tenon::cli
