#include "core/Probe.h"

#include "core/tn/Locations.h"
#include "core/tn/Ops.h"

using namespace mlir;

namespace tenon {
namespace {

/// The ops of one node follow one another with one location. Constants may be anywhere.
DenseMap<Operation *, size_t> numberStages(Block &body) {
  DenseMap<Operation *, size_t> stages;
  LocationAttr last;
  size_t count = 0;
  for (Operation &op : body) {
    if (isa<tn::ConstantOp>(op))
      continue;
    if (LocationAttr(op.getLoc()) != last || &op == &body.back())
      ++count;
    last = op.getLoc();
    stages[&op] = count - 1;
  }
  return stages;
}

hal::Program::Node nodeOf(Operation *op) {
  const SmallVector<tn::SourceNode> nodes = tn::sourceNodes(op->getLoc());
  if (!nodes.empty())
    return {nodes.front().name.str(), nodes.front().opType.str(), tn::formatLine(nodes.front())};
  hal::Program::Node node{.op = op->getName().getStringRef().str()};
  if (const auto line = op->getLoc()->findInstanceOf<FileLineColLoc>())
    node.source = (line.getFilename().getValue() + ":" + Twine(line.getLine())).str();
  return node;
}

std::vector<hal::Program::Node> nodesWithin(Operation &op) {
  std::vector<hal::Program::Node> nodes;
  for (Region &region : op.getRegions())
    region.walk([&](Operation *inner) { nodes.push_back(nodeOf(inner)); });
  return nodes;
}

bool isFixed(Value tensor) {
  return llvm::all_of(tn::extentsOf(tensor.getType()),
                      [](const tn::Extent &extent) { return extent.isStatic(); });
}

} // namespace

std::vector<hal::ProbedValue> applyProbe(func::FuncOp main, const hal::Probe &probe) {
  Block &body = main.front();
  const DenseMap<Operation *, size_t> stages = numberStages(body);
  SmallVector<Value> outputs;
  std::vector<hal::ProbedValue> origins;
  for (Operation &op : body.without_terminator()) {
    const size_t stage = stages.lookup(&op);
    const size_t last = probe.lastStage.value_or(stage);
    if (isa<tn::ConstantOp>(op) || stage > last)
      continue;
    const auto comesLater = [&](Operation *user) {
      return stages.at(body.findAncestorOpInBlock(*user)) > last;
    };
    for (const Value result : op.getResults()) {
      if (isFixed(result) && llvm::any_of(result.getUsers(), comesLater)) {
        outputs.push_back(result);
        origins.push_back({stage, nodeOf(&op), nodesWithin(op)});
      }
    }
  }

  body.getTerminator()->setOperands(outputs);
  const auto ops = llvm::to_vector(llvm::make_pointer_range(body.without_terminator()));
  for (Operation *op : llvm::reverse(ops))
    if (probe.lastStage && stages.lookup(op) > *probe.lastStage)
      op->erase();
  main.removeResAttrsAttr();
  main.setType(FunctionType::get(main.getContext(), body.getArgumentTypes(),
                                 ValueRange(outputs).getTypes()));
  return origins;
}

} // namespace tenon
