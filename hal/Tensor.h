// Tensors, and their types.
#pragma once

#include <tenon/abi/base.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::hal {

using Shape = std::vector<int64_t>;

/// The bytes of one element; 0 for a value that names no type.
size_t elementSize(TenonElementType element);

/// How many of an element's bits hold its value: fewer than 8 for the narrowest storage types.
unsigned elementBits(TenonElementType element);

/// The name that users know: "float32", "int64", "bool".
std::string_view elementName(TenonElementType element);

/// The inverse of elementName.
std::optional<TenonElementType> parseElementName(std::string_view name);

/// "1x3x224x224", or "scalar".
std::string formatShape(const Shape &shape);

struct TensorType {
  TenonElementType element = TENON_TYPE_UNKNOWN;
  Shape shape;

  /// Whether the element type is known, no size is negative, and the bytes can be counted.
  bool isValid() const;
  /// These two need a valid type.
  int64_t elementCount() const;
  size_t byteSize() const;
  /// "float32[1x3x224x224]".
  std::string str() const;

  bool operator==(const TensorType &) const = default;
};

class Storage;

/// Dense and row-major.
struct Tensor {
  TensorType type;
  std::vector<std::byte> data;
  /// If set, the elements are there instead of in `data`, and runs use them in place if they can.
  std::shared_ptr<Storage> storage;
};

} // namespace tenon::hal
