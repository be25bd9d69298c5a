#include "core/tn/Locations.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <mlir/IR/BuiltinAttributes.h>

using namespace mlir;

namespace tenon::tn {

Location nodeLocation(MLIRContext *context, const SourceNode &node) {
  Location line = UnknownLoc::get(context);
  if (node.line)
    line = FileLineColLoc::get(context, node.line->file, node.line->number, node.line->column);
  return NameLoc::get(StringAttr::get(context, node.name),
                      NameLoc::get(StringAttr::get(context, node.opType), line));
}

SmallVector<SourceNode> sourceNodes(Location location) {
  SmallVector<SourceNode> nodes;
  location->walk([&](Location part) {
    auto name = dyn_cast<NameLoc>(part);
    auto opType = name ? dyn_cast<NameLoc>(name.getChildLoc()) : nullptr;
    if (!opType)
      return WalkResult::advance();
    SourceNode node{name.getName().getValue(), opType.getName().getValue()};
    if (auto line = dyn_cast<FileLineColLoc>(opType.getChildLoc()))
      node.line = SourceLine{line.getFilename().getValue(), line.getLine(), line.getColumn()};
    if (!llvm::is_contained(nodes, node))
      nodes.push_back(node);
    return WalkResult::advance();
  });
  return nodes;
}

std::string formatLine(const SourceNode &node) {
  if (!node.line)
    return "";
  const auto [file, number, column] = *node.line;
  return llvm::formatv("{0}:{1}{2}", file, number, column == 0 ? "" : ":" + std::to_string(column));
}

std::string describeLine(const SourceNode &node) {
  return node.line ? " at " + formatLine(node) : "";
}

std::string describeNode(Location location) {
  SmallVector<std::string> descriptions;
  for (const SourceNode &node : sourceNodes(location))
    descriptions.push_back(
        llvm::formatv("node '{0}' ({1}){2}", node.name, node.opType, describeLine(node)));
  return llvm::join(descriptions, ", ");
}

} // namespace tenon::tn
