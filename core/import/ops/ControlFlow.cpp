// If: decided during import where the shapes allow, and otherwise by the run.

#include "core/import/Converters.h"
#include "core/import/Drafts.h"
#include "core/import/Form.h"
#include "core/import/Loop.h"
#include "core/import/Subgraphs.h"
#include "core/target/Types.h"

using namespace mlir;

namespace tenon::importer {
namespace {

FailureOr<Data> convertBranch(Node &node, bool isThen) {
  onnx::GraphProto *graph =
      node.graph(isThen ? "then_branch" : "else_branch", 0, node.outputCount());
  if (!graph)
    return failure();
  return node.subgraphs().convert(*graph, {});
}

/// The other branch is never converted: exporters guard ops that fit only some shapes with an If.
Outputs takeBranch(Node &node, bool isThen) {
  node.ignore(isThen ? "else_branch" : "then_branch");
  FailureOr<Data> outputs = convertBranch(node, isThen);
  return failed(outputs) ? failure() : Outputs::of(std::move(*outputs));
}

struct Branch {
  Block &block;
  Data outputs{};
  SmallVector<Value> yielded{};
};

/// What both branches give, if that is the same. Exporters write `a and b` as an If, and a loop can
/// be bounded only if such a condition is seen to be false.
std::optional<Datum> commonOutput(Node &node, Builder &b, const Datum &lhs, const Datum &rhs) {
  if (isSame(lhs, rhs))
    return lhs;
  auto truthOf = [&](const Datum &datum) -> std::optional<int64_t> {
    const auto *tensor = std::get_if<Value>(&datum);
    if (!tensor || !*tensor || tensor->getType() != tn::tensorOf({}, b.ops().getI1Type()))
      return std::nullopt;
    std::optional<HostTensor> known = node.peek(*tensor);
    return known ? std::optional(known->get<int64_t>(0)) : std::nullopt;
  };
  std::optional<int64_t> truth = truthOf(lhs);
  if (!truth || truth != truthOf(rhs))
    return std::nullopt;
  return b.scalar(b.ops().getI1Type(), static_cast<double>(*truth));
}

FailureOr<Form> commonForm(Builder &b, const Datum &lhs, const Datum &rhs,
                           size_t firstInnerSymbol) {
  FailureOr<Form> first = Form::of(b, lhs, firstInnerSymbol);
  FailureOr<Form> second = Form::of(b, rhs, firstInnerSymbol);
  if (failed(first) || failed(second))
    return failure();
  return Form::join(b, *first, *second);
}

FailureOr<Data> branchAtRunTime(Node &node, Builder &b, Value condition) {
  Drafts &drafts = node.subgraphs().drafts();
  size_t firstInnerSymbol = b.symbolCount();
  std::array branches = {Branch{drafts.newBlock()}, Branch{drafts.newBlock()}};
  for (auto [branch, isThen] : llvm::zip_equal(branches, std::array{true, false})) {
    b.inBlock(branch.block, [&] { branch.outputs = convertBranch(node, isThen).value_or(Data()); });
    if (b.hasFailed())
      return failure();
  }

  Data outputs(node.outputCount());
  SmallVector<std::pair<size_t, Form>> forms;
  for (auto [index, lhs, rhs] : llvm::enumerate(branches[0].outputs, branches[1].outputs)) {
    if (std::optional<Datum> common = commonOutput(node, b, lhs, rhs))
      outputs[index] = std::move(*common);
    else if (FailureOr<Form> form = commonForm(b, lhs, rhs, firstInnerSymbol); succeeded(form))
      forms.emplace_back(index, std::move(*form));
    else
      return failure();
  }
  for (Branch &branch : branches)
    b.inBlock(branch.block, [&] {
      for (const auto &[index, form] : forms)
        form.pack(b, branch.outputs[index], branch.yielded);
    });

  auto op = tn::IfOp::create(b.ops(), b.location(), ValueRange(branches[0].yielded).getTypes(),
                             condition);
  for (auto [branch, region] : llvm::zip_equal(branches, op->getRegions()))
    drafts.keep(branch.block, branch.yielded, region);
  b.finish(op);
  ValueRange results = op.getResults();
  for (const auto &[index, form] : forms)
    outputs[index] = form.unpack(b, results);
  return outputs;
}

Outputs convertIf(Node &node, Builder &b) {
  Value condition = node.input(0);
  if (!elementTypeOf(condition).isInteger(1) || shapeOf(condition).elementCount() != 1)
    return b.refuse("the condition must be one bool, but is {0}", describe(condition.getType()));
  if (std::optional<bool> known = peekCondition(node, condition))
    return takeBranch(node, *known);

  Drafts &drafts = node.subgraphs().drafts();
  FailureOr<Data> outputs;
  std::optional<Problem> problem =
      drafts.attempt([&] { outputs = branchAtRunTime(node, b, b.reshape(condition, {})); });
  if (!problem)
    return Outputs::of(std::move(*outputs));

  std::optional<HostTensor> given;
  if (std::optional<Problem> second =
          drafts.attempt([&] { given = node.evaluate(condition, "its condition"); })) {
    problem->message += "; and the If cannot be decided beforehand, because " + second->message;
    return drafts.report(*problem);
  }
  drafts.warn("the branch is chosen when the model is compiled, because " + problem->message);
  return takeBranch(node, given->get<int64_t>(0) != 0);
}

} // namespace

void addControlFlow(Converters &converters) {
  converters["If"] = {1, convertIf};
}

} // namespace tenon::importer
