// Shapes and data that come from files and from the command line, and so cannot be trusted.
#pragma once

#include "hal/Result.h"
#include "hal/Tensor.h"

#include <optional>
#include <string_view>

namespace tenon::cli {

/// Parses sizes with `separator` between them. Empty text is a scalar's shape.
std::optional<hal::Shape> parseShape(std::string_view text, char separator);

struct ShapeOption {
  std::string_view input;
  hal::Shape shape;
};

/// Parses the value of `--shape`.
hal::Result<ShapeOption> parseShapeOption(std::string_view text);

/// Fails if a size is negative, or if the tensor's bytes could not be counted.
hal::Result<hal::TensorType> checkedType(TenonElementType element, const hal::Shape &shape);

/// Fails unless `data` has the type's size. A true bool becomes 1: Pillow's masks hold 255.
hal::Result<hal::Tensor> checkedTensor(const hal::TensorType &type, std::vector<std::byte> data);

} // namespace tenon::cli
