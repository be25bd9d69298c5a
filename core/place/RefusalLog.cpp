#include "core/place/RefusalLog.h"

#include "core/exec/Ops.h"

#include <llvm/ADT/StringExtras.h>

using namespace mlir;

namespace tenon {

SmallVector<tn::SourceNode> nodesOf(Operation *op) {
  SmallVector<tn::SourceNode> nodes = tn::sourceNodes(op->getLoc());
  if (nodes.empty())
    nodes.push_back({"", op->getName().getStringRef()});
  return nodes;
}

void RefusalLog::add(ArrayRef<tn::SourceNode> nodes, unsigned device, const Entry &entry) {
  for (const tn::SourceNode &node : nodes) {
    Entry &kept =
        entries_[tn::nodeLocation(context_, node)].try_emplace(device, entry).first->second;
    if (entry.weight() >= kept.weight())
      kept = entry;
  }
}

SmallVector<std::string> RefusalLog::describe(const Backends &backends, size_t most) const {
  SmallVector<std::string> lines;
  for (const auto &[node, entries] : llvm::reverse(entries_.getArrayRef().take_back(most))) {
    SmallVector<std::string> reasons;
    for (const auto &[device, entry] : entries)
      reasons.push_back(backends[device].name() + ": " + entry.reason);
    lines.push_back(tn::describeNode(node) + ": " + llvm::join(reasons, "; "));
  }
  return lines;
}

void RefusalLog::recordOn(ModuleOp model, const Backends &backends) const {
  SmallVector<Attribute> refusals;
  for (const auto &[location, entries] : llvm::reverse(entries_)) {
    const tn::SourceNode node = tn::sourceNodes(location).front();
    for (const auto &[device, entry] : entries)
      refusals.push_back(exec::RefusalAttr::get(
          context_, node.name, node.opType, backends[device].name(), entry.reason, entry.isFallback,
          entry.cost.has_value(), tn::formatLine(node)));
  }
  if (!refusals.empty())
    model->setAttr(exec::kRefusalsAttr, ArrayAttr::get(context_, refusals));
}

} // namespace tenon
