#include "core/tn/Locations.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <mlir/IR/BuiltinAttributes.h>

using namespace mlir;

namespace tenon::tn {

Location nodeLocation(MLIRContext *context, SourceNode node) {
  return NameLoc::get(StringAttr::get(context, node.name),
                      NameLoc::get(StringAttr::get(context, node.opType)));
}

SmallVector<SourceNode> sourceNodes(Location location) {
  SmallVector<SourceNode> nodes;
  location->walk([&](Location part) {
    auto name = dyn_cast<NameLoc>(part);
    auto opType = name ? dyn_cast<NameLoc>(name.getChildLoc()) : nullptr;
    if (!opType)
      return WalkResult::advance();
    SourceNode node{name.getName().getValue(), opType.getName().getValue()};
    if (!llvm::is_contained(nodes, node))
      nodes.push_back(node);
    return WalkResult::advance();
  });
  return nodes;
}

std::string describeNode(Location location) {
  SmallVector<std::string> descriptions;
  for (SourceNode node : sourceNodes(location))
    descriptions.push_back(llvm::formatv("node '{0}' ({1})", node.name, node.opType));
  return llvm::join(descriptions, ", ");
}

} // namespace tenon::tn
