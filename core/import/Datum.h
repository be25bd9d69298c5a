// What a name in an ONNX graph stands for.
#pragma once

#include <mlir/IR/Value.h>

#include <variant>
#include <vector>

namespace tenon::importer {

/// Sequences exist only during import: their lengths and positions are known by then.
struct Sequence {
  std::vector<mlir::Value> tensors;
};

/// A null tensor is an omitted input or an empty optional. Any other optional is its element.
using Datum = std::variant<mlir::Value, Sequence>;

inline bool isPresent(const Datum &datum) {
  const auto *tensor = std::get_if<mlir::Value>(&datum);
  return !tensor || *tensor;
}

} // namespace tenon::importer
