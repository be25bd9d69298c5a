// Locations that name the model's nodes, so that messages and reports speak of what the user wrote.
#pragma once

#include <mlir/IR/Location.h>

#include <string>

namespace tenon::tn {

/// A node of the imported model. The strings live as long as the context.
struct SourceNode {
  llvm::StringRef name;
  llvm::StringRef opType;

  bool operator==(const SourceNode &) const = default;
};

/// The location of everything made from `node`: `loc("name"("OpType"))`.
mlir::Location nodeLocation(mlir::MLIRContext *context, SourceNode node);

/// The distinct nodes under `location`, which may be fused, in order of appearance.
llvm::SmallVector<SourceNode> sourceNodes(mlir::Location location);

/// Words for a message, such as `node '/conv1/Conv' (Conv)`; fused nodes are joined by commas.
/// Empty if `location` names no node.
std::string describeNode(mlir::Location location);

} // namespace tenon::tn
