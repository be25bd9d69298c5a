#include "core/import/Importer.h"

#include "core/import/Converters.h"
#include "core/import/Inputs.h"
#include "core/import/ModelFile.h"
#include "core/import/Weights.h"
#include "core/target/Types.h"
#include "core/tn/Constants.h"
#include "core/tn/Locations.h"

#include <llvm/ADT/StringExtras.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>

#include <map>
#include <variant>

using namespace mlir;

namespace tenon::importer {
namespace {

/// The largest tensor that is computed in order to learn a shape.
constexpr int64_t kMostEvaluatedElements = 1 << 26;

const Converter *converterFor(const onnx::NodeProto &node) {
  return findConverter((isStandardDomain(node.domain()) ? "" : node.domain() + ".") +
                       node.op_type());
}

/// Names are optional, so a node without one goes by its first output's.
StringRef nameOf(const onnx::NodeProto &node) {
  return node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name();
}

LogicalResult checkOpsAreSupported(const ModelFile &model, Location location) {
  std::map<std::string, SmallVector<StringRef>> unsupported;
  for (const onnx::NodeProto &node : model.proto.graph().node()) {
    std::string prefix = isStandardDomain(node.domain()) ? "" : node.domain() + ".";
    if (!converterFor(node))
      unsupported[prefix + node.op_type()].push_back(nameOf(node));
    else if (model.opset < 1)
      return refuse(location, "the model uses standard ops, but does not state their opset");
  }
  if (unsupported.empty())
    return success();

  SmallVector<std::string> entries;
  for (const auto &[op, nodes] : unsupported) {
    std::string others =
        nodes.size() > 1 ? llvm::formatv(" and {0} more", nodes.size() - 1).str() : "";
    entries.push_back(llvm::formatv("{0} (node '{1}'{2})", op, nodes.front(), others));
  }
  return refuse(location, "unsupported op{0}: {1}", entries.size() > 1 ? "s" : "",
                llvm::join(entries, ", "));
}

/// Fills a function that has an argument for each of the graph's inputs.
class GraphImporter {
public:
  GraphImporter(ModelFile &model, const std::filesystem::path &folder, ArrayRef<BoundInput> inputs,
                func::FuncOp function)
      : graph_(*model.proto.mutable_graph()), inputs_(inputs), function_(function),
        builder_(*function.addEntryBlock(), function.getLoc()),
        evaluator_([this](BlockArgument argument) { return specialize(argument); },
                   kMostEvaluatedElements),
        context_{model.opset, folder, builder_, evaluator_, unknownInput_} {}

  LogicalResult run(ArrayRef<hal::DeclaredTensor> outputs);

private:
  /// An initializer becomes a value at its first use, so that it has a node's location.
  using Definition = std::variant<Value, onnx::TensorProto *>;

  LogicalResult defineInputsAndWeights();
  LogicalResult convert(onnx::NodeProto &proto);
  LogicalResult finish(ArrayRef<hal::DeclaredTensor> outputs);
  LogicalResult define(StringRef name, Definition definition);
  FailureOr<Value> lookUp(StringRef name);
  std::optional<HostTensor> specialize(BlockArgument argument);

  onnx::GraphProto &graph_;
  ArrayRef<BoundInput> inputs_;
  func::FuncOp function_;
  Builder builder_;
  Evaluator evaluator_;
  std::string unknownInput_;
  GraphContext context_;
  llvm::StringMap<Definition> definitions_;
};

LogicalResult GraphImporter::run(ArrayRef<hal::DeclaredTensor> outputs) {
  if (failed(defineInputsAndWeights()))
    return failure();
  for (onnx::NodeProto &node : *graph_.mutable_node())
    if (failed(convert(node)))
      return failure();
  return finish(outputs);
}

LogicalResult GraphImporter::defineInputsAndWeights() {
  if (graph_.sparse_initializer_size() > 0)
    return builder_.refuse("sparse initializers are not supported");
  for (auto [index, input] : llvm::enumerate(inputs_)) {
    function_.setArgAttr(index, tn::kNameAttribute, builder_.ops().getStringAttr(input.name));
    if (failed(define(input.name, function_.getArgument(index))))
      return failure();
  }
  for (onnx::TensorProto &initializer : *graph_.mutable_initializer())
    if (failed(define(initializer.name(), &initializer)))
      return failure();
  return success();
}

LogicalResult GraphImporter::convert(onnx::NodeProto &proto) {
  builder_.setLocation(tn::nodeLocation(function_.getContext(), {nameOf(proto), proto.op_type()}));
  const Converter &converter = *converterFor(proto);
  SmallVector<Value> inputs;
  for (const std::string &name : proto.input()) {
    FailureOr<Value> input = name.empty() ? Value() : lookUp(name);
    if (failed(input))
      return failure();
    inputs.push_back(*input);
  }
  for (size_t index : llvm::seq(converter.requiredInputs))
    if (index >= inputs.size() || !inputs[index])
      return builder_.refuse("the required input {0} is missing", index);

  Node node(proto, std::move(inputs), context_);
  Outputs outputs = converter.convert(node, builder_);
  if (builder_.hasFailed() || failed(node.checkAllWasRead()))
    return failure();
  for (auto [index, name] : llvm::enumerate(proto.output())) {
    if (name.empty())
      continue;
    if (index >= outputs.values.size())
      return builder_.refuse("output {0} ('{1}') is not supported", index, name);
    if (failed(define(name, outputs.values[index])))
      return failure();
  }
  return success();
}

LogicalResult GraphImporter::finish(ArrayRef<hal::DeclaredTensor> outputs) {
  builder_.setLocation(function_.getLoc());
  SmallVector<Value> results;
  for (const hal::DeclaredTensor &output : outputs) {
    FailureOr<Value> result = lookUp(output.name);
    if (failed(result))
      return failure();
    // Declared shapes are often stale, as after a change of batch size, so they are not checked.
    Type declared = toMlirType(function_.getContext(), output.element);
    if (declared && declared != elementTypeOf(*result))
      return builder_.refuse("output '{0}' is declared as {1}, but computed as {2}", output.name,
                             describe(declared), describe(elementTypeOf(*result)));
    results.push_back(*result);
  }

  OpBuilder &ops = builder_.ops();
  func::ReturnOp::create(ops, function_.getLoc(), results);
  function_.setType(ops.getFunctionType(function_.getArgumentTypes(), ValueRange(results)));
  for (auto [index, output] : llvm::enumerate(outputs))
    function_.setResultAttr(index, tn::kNameAttribute, ops.getStringAttr(output.name));
  return success();
}

LogicalResult GraphImporter::define(StringRef name, Definition definition) {
  if (!definitions_.try_emplace(name, definition).second)
    return builder_.refuse("'{0}' is defined twice", name);
  return success();
}

FailureOr<Value> GraphImporter::lookUp(StringRef name) {
  auto found = definitions_.find(name);
  if (found == definitions_.end()) {
    auto producer = llvm::find_if(graph_.node(), [&](const onnx::NodeProto &node) {
      return llvm::is_contained(node.output(), name);
    });
    if (producer == graph_.node().end())
      return builder_.refuse("'{0}' is not defined", name);
    return builder_.refuse(
        "'{0}' is used before node '{1}' defines it: the graph has a cycle, or is not sorted", name,
        nameOf(*producer));
  }
  if (auto **initializer = std::get_if<onnx::TensorProto *>(&found->second)) {
    FailureOr<ElementsAttr> value = takeTensor(**initializer, context_.folder, function_.getLoc());
    if (failed(value))
      return failure();
    found->second = builder_.constant(*value);
  }
  return std::get<Value>(found->second);
}

std::optional<HostTensor> GraphImporter::specialize(BlockArgument argument) {
  const BoundInput &input = inputs_[argument.getArgNumber()];
  if (!input.value) {
    unknownInput_ = input.name;
    return std::nullopt;
  }
  ArrayRef bytes(reinterpret_cast<const char *>(input.value->data.data()),
                 input.value->data.size());
  function_.setArgAttr(argument.getArgNumber(), tn::kSpecializedAttribute,
                       tn::denseElements(input.type, bytes));
  return HostTensor(input.type, bytes);
}

} // namespace
} // namespace tenon::importer

namespace tenon {

FailureOr<hal::Signature> readOnnxSignature(const std::filesystem::path &model,
                                            MLIRContext &context) {
  Location location = UnknownLoc::get(&context);
  FailureOr<importer::ModelFile> file = importer::loadModel(model, location);
  if (failed(file))
    return failure();
  return importer::signatureOf(file->proto.graph(), location);
}

OwningOpRef<ModuleOp> importOnnx(const std::filesystem::path &model,
                                 ArrayRef<hal::InputBinding> inputs, MLIRContext &context) {
  using namespace importer;
  context.loadDialect<func::FuncDialect, tn::TnDialect>();
  Location location = UnknownLoc::get(&context);
  FailureOr<ModelFile> file = loadModel(model, location);
  if (failed(file) || failed(checkOpsAreSupported(*file, location)))
    return nullptr;
  FailureOr<hal::Signature> signature = signatureOf(file->proto.graph(), location);
  if (failed(signature))
    return nullptr;
  FailureOr<std::vector<BoundInput>> bound = bindInputs(signature->inputs, inputs, location);
  if (failed(bound))
    return nullptr;

  OwningOpRef<ModuleOp> module = ModuleOp::create(location);
  auto types =
      llvm::map_to_vector(*bound, [](const BoundInput &input) -> Type { return input.type; });
  auto function = func::FuncOp::create(location, "main", FunctionType::get(&context, types, {}));
  module->push_back(function);
  if (failed(GraphImporter(*file, model.parent_path(), *bound, function).run(signature->outputs)))
    return nullptr;
  return module;
}

} // namespace tenon
