// One ONNX node, as its converter sees it.
#pragma once

#include "core/evaluate/Evaluator.h"
#include "core/import/Builder.h"
#include "core/import/Datum.h"

#include <llvm/ADT/SmallBitVector.h>

namespace onnx {
class AttributeProto;
class GraphProto;
class NodeProto;
} // namespace onnx

namespace tenon::importer {

class Subgraphs;

/// What a node needs of the graph around it.
struct GraphContext {
  /// The version of the node's own domain.
  int64_t opset;
  Builder &builder;
  /// Knows the values of the model's inputs that the caller gave.
  Evaluator &evaluator;
  /// The input whose value `evaluator` last needed in vain.
  std::string &unknownInput;
  Subgraphs &subgraphs;
};

/// Remembers which attributes and inputs were read, so that the importer refuses any that a
/// converter does not know. Failures go to the builder, and leave a harmless default here.
class Node {
public:
  Node(onnx::NodeProto &proto, llvm::SmallVector<Datum> inputs, GraphContext &graph);

  int64_t opset() const { return graph_.opset; }
  size_t inputCount() const { return inputs_.size(); }
  size_t outputCount() const;
  bool wantsOutput(size_t index) const;

  /// Null if omitted, which the inputs that the converter's registration requires never are.
  mlir::Value input(size_t index);
  /// All inputs but the omitted ones.
  llvm::SmallVector<mlir::Value> inputs();
  /// `input` for one that is registered as more than a tensor.
  const Datum &datum(size_t index);

  /// The elements of `value`, which decide `what`. The model is specialized on the inputs that
  /// they come from, and refused if the caller gave no values for those.
  std::optional<HostTensor> evaluate(mlir::Value value, llvm::StringRef what = "a shape or a mode");
  /// The elements of `value` if it is small and depends on no input; this never fails.
  std::optional<HostTensor> peek(mlir::Value value);
  /// The elements of a short list as expressions, if constants and extents alone decide them.
  std::optional<Shape> peekExtents(mlir::Value value);
  /// The same, but specializes the model on small inputs if it has their values. Neither fails.
  std::optional<Shape> findExtents(mlir::Value value);
  /// `integerInput` for sizes, which may be bounded.
  std::optional<Shape> extentInput(size_t index);
  /// An input that must be a list of integers, or one; null if omitted.
  mlir::Value listInput(size_t index);
  /// `evaluate` for an input of integers. Nothing if that is omitted.
  std::optional<Sizes> integerInput(size_t index);
  /// A list that was the attribute `name` before `inputOpset`, and is an input since.
  std::optional<Sizes> integerList(llvm::StringRef name, size_t index, int64_t inputOpset);

  std::optional<int64_t> integer(llvm::StringRef name);
  std::optional<double> real(llvm::StringRef name);
  std::optional<llvm::StringRef> text(llvm::StringRef name);
  std::optional<Sizes> integers(llvm::StringRef name);
  std::optional<llvm::SmallVector<float>> reals(llvm::StringRef name);
  std::optional<llvm::SmallVector<llvm::StringRef>> texts(llvm::StringRef name);
  /// Null if absent.
  mlir::ElementsAttr tensor(llvm::StringRef name);
  /// The element type that an attribute numbers; null if absent.
  mlir::Type elementType(llvm::StringRef name);
  bool flag(llvm::StringRef name, bool fallback = false);
  /// A string attribute that must be one of `supported`, of which the first is the default.
  llvm::StringRef choice(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> supported);
  /// Accepts an attribute that cannot change the result.
  void ignore(llvm::StringRef name);
  /// A required attribute that is a graph with these numbers of inputs and outputs; else null.
  onnx::GraphProto *graph(llvm::StringRef name, size_t inputs, size_t outputs);
  Subgraphs &subgraphs() const { return graph_.subgraphs; }

  /// Checks an axis of a tensor of `rank`, and counts a negative one from the end.
  mlir::FailureOr<int64_t> axis(int64_t axis, int64_t rank);
  /// The same for several, which must be distinct. Keeps their order.
  mlir::FailureOr<Sizes> axes(llvm::ArrayRef<int64_t> axes, int64_t rank);

  /// For required inputs that follow an optional one.
  mlir::LogicalResult require(llvm::ArrayRef<size_t> indices);
  /// The first input must have batch and channel axes.
  mlir::LogicalResult checkHasChannels();
  /// The attribute `stash_type` must ask for the f32 that `Builder::widen` gives.
  mlir::LogicalResult checkStashType();
  mlir::LogicalResult checkAllWasRead();

private:
  onnx::AttributeProto *find(llvm::StringRef name);
  onnx::AttributeProto *find(llvm::StringRef name, int type);

  onnx::NodeProto &proto_;
  llvm::SmallVector<Datum> inputs_;
  GraphContext &graph_;
  Builder &builder_;
  llvm::SmallBitVector readInputs_;
  llvm::SmallBitVector readAttributes_;
};

} // namespace tenon::importer
