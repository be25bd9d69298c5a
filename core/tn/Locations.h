// Locations that name the model's nodes, so that messages and reports speak of what the user wrote.
#pragma once

#include <mlir/IR/Location.h>

#include <optional>
#include <string>

namespace tenon::tn {

/// A line of the program that the model was exported from.
struct SourceLine {
  llvm::StringRef file;
  unsigned number;
  /// 0 if it is not known.
  unsigned column = 0;

  bool operator==(const SourceLine &) const = default;
};

/// A node of the imported model. The strings live as long as the context.
struct SourceNode {
  llvm::StringRef name;
  llvm::StringRef opType;
  std::optional<SourceLine> line = std::nullopt;

  bool operator==(const SourceNode &) const = default;
};

/// The location of everything made from `node`: `loc("name"("OpType"("net.py":12:0)))`.
mlir::Location nodeLocation(mlir::MLIRContext *context, const SourceNode &node);

/// The distinct nodes under `location`, which may be fused, in order of appearance.
llvm::SmallVector<SourceNode> sourceNodes(mlir::Location location);

/// "net.py:12" or "net.mlir:12:5", or nothing if the node has no line.
std::string formatLine(const SourceNode &node);

/// " at net.py:12", or nothing if the node has no line.
std::string describeLine(const SourceNode &node);

/// Words for a message, such as `node 'conv1' (Conv) at net.py:12`; fused nodes are joined by
/// commas. Empty if `location` names no node.
std::string describeNode(mlir::Location location);

} // namespace tenon::tn
