// What a model declares about its inputs, and what a caller tells the compiler about them.
#pragma once

#include "hal/Tensor.h"

#include <optional>
#include <string>
#include <vector>

namespace tenon::hal {

/// The sizes that a bounded dimension may have, both ends included.
struct SizeRange {
  int64_t least = 0;
  int64_t bound = 0;

  bool contains(int64_t size) const { return least <= size && size <= bound; }
  bool operator==(const SizeRange &) const = default;
};

/// Without a size it is symbolic; dimensions with the same non-empty symbol are equal.
struct Dimension {
  std::optional<int64_t> size;
  std::string symbol;
  /// Set if it is bounded: one program then serves all of these sizes.
  std::optional<SizeRange> range;

  bool operator==(const Dimension &) const = default;
};

struct DeclaredTensor {
  std::string name;
  TenonElementType element = TENON_TYPE_UNKNOWN;
  /// Unset if the model does not state the rank.
  std::optional<std::vector<Dimension>> shape;

  bool operator==(const DeclaredTensor &) const = default;
};

struct Signature {
  std::vector<DeclaredTensor> inputs;
  std::vector<DeclaredTensor> outputs;
};

/// The shape to specialize an input on. Inputs with a static shape need no binding.
struct InputBinding {
  std::string name;
  Shape shape;
  /// Optional, and read only if it decides a shape. Outlives the compilation.
  const Tensor *value = nullptr;
  /// If not empty, each dimension may have any size from this one up to that in `shape`.
  Shape least;
};

} // namespace tenon::hal
