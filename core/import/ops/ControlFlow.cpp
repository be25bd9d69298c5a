// Control flow that is decided during import.

#include "core/import/Converters.h"
#include "core/import/Subgraphs.h"
#include "core/target/Types.h"

using namespace mlir;

namespace tenon::importer {
namespace {

/// The other branch is never converted: exporters guard ops that fit only some shapes with an If.
Outputs convertIf(Node &node, Builder &b) {
  Value condition = node.input(0);
  if (!elementTypeOf(condition).isInteger(1) || shapeOf(condition).elementCount() != 1)
    return b.refuse("the condition must be one bool, but is {0}", describe(condition.getType()));
  std::optional<HostTensor> known = node.evaluate(condition, "the condition");
  if (!known)
    return failure();
  bool isTrue = known->get<int64_t>(0) != 0;
  node.ignore(isTrue ? "else_branch" : "then_branch");
  onnx::GraphProto *branch =
      node.graph(isTrue ? "then_branch" : "else_branch", 0, node.outputCount());
  if (!branch)
    return failure();
  FailureOr<Data> outputs = node.subgraphs().convert(*branch, {});
  return failed(outputs) ? failure() : Outputs::of(std::move(*outputs));
}

} // namespace

void addControlFlow(Converters &converters) {
  converters["If"] = {1, convertIf};
}

} // namespace tenon::importer
