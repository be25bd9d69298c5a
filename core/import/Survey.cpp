#include "core/import/Survey.h"

#include "core/import/Converters.h"
#include "core/import/Origins.h"
#include "core/import/Refusal.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>

using namespace mlir;

namespace tenon::importer {
namespace {

constexpr int64_t kMostNodes = 1 << 20;

/// The size of some nodes, were their calls expanded.
struct Extent {
  int64_t nodes = 0;
  /// How many levels of branches and calls lie below them.
  int64_t nesting = 0;

  void addNested(Extent inner) {
    nodes += inner.nodes;
    nesting = std::max(nesting, inner.nesting + 1);
  }
};

/// Where some nodes stand.
struct Place {
  const Opsets &opsets;
  Location owner;
  int64_t depth = 0;
  bool isInFunction = false;
};

class Surveyor {
public:
  explicit Surveyor(const ModelFile &model) : model_(model) {}

  FailureOr<Extent> visit(const Nodes &nodes, const Place &place);
  LogicalResult reportUnsupported(Location location) const;

private:
  struct Uses {
    Location first;
    size_t count = 0;
  };

  LogicalResult visit(const onnx::NodeProto &node, const Place &place, Extent &extent);
  FailureOr<Extent> visitCall(const Function &function, Location call, int64_t depth);

  const ModelFile &model_;
  /// A function has no extent while it is being visited.
  std::map<const Function *, std::optional<Extent>> extents_;
  std::map<std::string, Uses> unsupported_;
};

LogicalResult checkNesting(int64_t depth, Location location) {
  if (depth <= kMostNesting)
    return success();
  return refuse(location, "functions and branches are nested more than {0} deep", kMostNesting);
}

LogicalResult checkAttributes(const onnx::NodeProto &node, const Place &place) {
  llvm::StringSet<> names;
  for (const onnx::AttributeProto &attribute : node.attribute()) {
    if (!names.insert(attribute.name()).second)
      return refuse(locate(node, place.owner), "attribute '{0}' is given twice", attribute.name());
    if (!attribute.ref_attr_name().empty() && !place.isInFunction)
      return refuse(locate(node, place.owner), "attribute '{0}' refers to '{1}' outside a function",
                    attribute.name(), attribute.ref_attr_name());
  }
  return success();
}

FailureOr<Extent> Surveyor::visit(const Nodes &nodes, const Place &place) {
  // The names of nested nodes are long, and say less than the message does.
  Location nowhere = UnknownLoc::get(place.owner.getContext());
  if (failed(checkNesting(place.depth, nowhere)))
    return failure();
  Extent extent;
  for (const onnx::NodeProto &node : nodes) {
    if (failed(checkAttributes(node, place)) || failed(visit(node, place, extent)))
      return failure();
    if (extent.nodes > kMostNodes)
      return refuse(nowhere, "the model has more than {0} nodes, with its functions expanded",
                    kMostNodes);
  }
  if (failed(checkNesting(place.depth + extent.nesting, nowhere)))
    return failure();
  return extent;
}

LogicalResult Surveyor::visit(const onnx::NodeProto &node, const Place &place, Extent &extent) {
  ++extent.nodes;
  if (model_.linalgFunctions.contains(opOf(node)))
    return success();
  if (const Function *function = model_.functions.calledBy(node)) {
    FailureOr<Extent> body = visitCall(*function, locate(node, place.owner), place.depth + 1);
    if (failed(body))
      return failure();
    extent.addNested(*body);
  } else if (!findConverter(opOf(node))) {
    ++unsupported_.try_emplace(opOf(node), Uses{locate(node, place.owner)}).first->second.count;
  } else if (place.opsets.versionFor(node) < 1) {
    return refuse(locate(node, place.owner),
                  "the model uses ops of the domain '{0}', but does not state their opset",
                  node.domain().empty() ? "ai.onnx" : node.domain());
  }

  for (const onnx::AttributeProto &attribute : node.attribute()) {
    if (!attribute.has_g())
      continue;
    Place inside{place.opsets, locate(node, place.owner), place.depth + 1, place.isInFunction};
    FailureOr<Extent> branch = visit(attribute.g().node(), inside);
    if (failed(branch))
      return failure();
    extent.addNested(*branch);
  }
  return success();
}

FailureOr<Extent> Surveyor::visitCall(const Function &function, Location call, int64_t depth) {
  auto [entry, isNew] = extents_.try_emplace(&function);
  std::optional<Extent> &known = entry->second;
  if (known)
    return *known;
  if (!isNew)
    return refuse(call, "function '{0}' calls itself",
                  qualifiedName(function.proto.domain(), function.proto.name()));
  FailureOr<Extent> extent =
      visit(function.proto.node(), {function.opsets, call, depth, /*isInFunction=*/true});
  if (succeeded(extent))
    known = *extent;
  return extent;
}

LogicalResult Surveyor::reportUnsupported(Location location) const {
  if (unsupported_.empty())
    return success();
  SmallVector<std::string> entries;
  for (const auto &[op, uses] : unsupported_) {
    tn::SourceNode node = tn::sourceNodes(uses.first).front();
    std::string others = uses.count > 1 ? llvm::formatv(" and {0} more", uses.count - 1).str() : "";
    entries.push_back(
        llvm::formatv("{0} (node '{1}'{2}{3})", op, node.name, tn::describeLine(node), others));
  }
  return refuse(location, "unsupported op{0}: {1}", entries.size() > 1 ? "s" : "",
                llvm::join(entries, ", "));
}

} // namespace

LogicalResult survey(const ModelFile &model, Location location) {
  Surveyor surveyor(model);
  if (failed(surveyor.visit(model.proto.graph().node(), {model.opsets, location})))
    return failure();
  return surveyor.reportUnsupported(location);
}

} // namespace tenon::importer
