// Shapes and data that come from files and from the command line, and so cannot be trusted.
#pragma once

#include "hal/Result.h"
#include "hal/Signature.h"

#include <optional>
#include <string_view>

namespace tenon::cli {

/// The parts between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, std::string_view separator);

/// Parses sizes with `separator` between them. Empty text is a scalar's shape.
std::optional<hal::Shape> parseShape(std::string_view text, char separator);

struct ShapeOption {
  std::string_view input;
  std::vector<hal::SizeRange> sizes;
};

/// Parses the value of `--shape`, in which each size is a number or a range such as 1..512.
hal::Result<ShapeOption> parseShapeOption(std::string_view text);

/// Fails if a size is negative, or if the tensor's bytes could not be counted.
hal::Result<hal::TensorType> checkedType(TenonElementType element, const hal::Shape &shape);

/// Fails unless `data` has the type's size. A true bool becomes 1: Pillow's masks hold 255.
hal::Result<hal::Tensor> checkedTensor(const hal::TensorType &type, std::vector<std::byte> data);

} // namespace tenon::cli
