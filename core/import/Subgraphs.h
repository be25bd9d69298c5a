// What control flow needs of the importer.
#pragma once

#include "core/import/Datum.h"

#include <mlir/IR/BuiltinAttributeInterfaces.h>

namespace onnx {
class GraphProto;
class TensorProto;
} // namespace onnx

namespace tenon::importer {

class Drafts;

/// Converts the graphs that a node holds, as often as needed.
class Subgraphs {
public:
  virtual ~Subgraphs() = default;

  /// Converts `graph`, which sees the names around the node, at the builder's insertion point.
  /// There is one of `inputs` for each of the graph's.
  virtual mlir::FailureOr<Data> convert(onnx::GraphProto &graph, Data inputs) = 0;

  /// `takeTensor`, which gives the same value when its graph is converted again.
  virtual mlir::FailureOr<mlir::ElementsAttr> weight(onnx::TensorProto &tensor) = 0;

  virtual Drafts &drafts() = 0;
};

} // namespace tenon::importer
