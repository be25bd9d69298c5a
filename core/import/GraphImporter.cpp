#include "core/import/GraphImporter.h"

#include "core/import/Converters.h"
#include "core/import/CustomOps.h"
#include "core/import/Drafts.h"
#include "core/import/Origins.h"
#include "core/import/StorageTypes.h"
#include "core/import/Subgraphs.h"
#include "core/import/Weights.h"
#include "core/target/Types.h"
#include "core/tn/Constants.h"

using namespace mlir;

namespace tenon::importer {
namespace {

/// The largest tensor that is computed in order to learn a shape.
constexpr int64_t kMostEvaluatedElements = 1 << 26;
/// Copies of functions' bodies may add up to as much as a file can hold.
constexpr size_t kMostExpandedBytes = size_t{2} << 30;
/// The bodies of loops are converted several times, and those of nested ones as often again.
constexpr int64_t kMostNestedConversions = 1 << 20;

/// An initializer becomes a value at its first use, so that it has a node's location.
using Definition = std::variant<Datum, onnx::TensorProto *>;

/// Reading a tensor takes its data away, so its value is kept for as long as its proto exists.
using Weights = DenseMap<onnx::TensorProto *, ElementsAttr>;

/// The names of the model's graph, of a node's or of a function's body.
struct Scope {
  Nodes &nodes;
  const Opsets &opsets;
  Weights &weights;
  /// The node or the call that the nodes belong to, if any.
  Location owner;
  /// A branch or a loop's body also sees the names around it.
  Scope *outer = nullptr;
  llvm::StringMap<Definition> definitions{};
};

/// Without those that are omitted.
Values tensorsOf(const Data &data) {
  return llvm::map_to_vector(llvm::make_filter_range(data, isTensor),
                             [](const Datum &datum) { return std::get<Value>(datum); });
}

class GraphImporter {
public:
  GraphImporter(ModelFile &model, const BoundInputs &inputs, func::FuncOp function)
      : model_(model), inputs_(inputs), function_(function),
        builder_(*function.addEntryBlock(), function.getLoc()), drafts_(builder_),
        evaluator_([this](BlockArgument argument) { return specialize(argument); },
                   kMostEvaluatedElements) {}

  LogicalResult run(ArrayRef<hal::DeclaredTensor> outputs);

private:
  class NodeSubgraphs;

  void bindSymbols();
  FailureOr<Data> convertGraph(onnx::GraphProto &graph, Scope &scope);
  LogicalResult convertNodes(Scope &scope);
  FailureOr<Data> convertNode(onnx::NodeProto &proto, Data inputs, Scope &scope);
  FailureOr<Data> convertOp(onnx::NodeProto &proto, Data inputs, Scope &scope);
  FailureOr<Data> convertCustomOp(const onnx::NodeProto &call, const Data &inputs,
                                  function_ref<FailureOr<Data>(Data)> convertBody);
  FailureOr<Data> inlineCall(const Function &function, const onnx::NodeProto &call, Data inputs);
  LogicalResult checkInputs(const Converter &converter, const onnx::NodeProto &proto,
                            ArrayRef<Datum> inputs);
  LogicalResult defineOutputs(const onnx::NodeProto &proto, Data outputs, Scope &scope);
  LogicalResult finish(ArrayRef<hal::DeclaredTensor> outputs, ArrayRef<Datum> data);

  LogicalResult define(StringRef name, Definition definition, Scope &scope);
  template <typename Names>
  FailureOr<Data> lookUpAll(const Names &names, Scope &scope);
  FailureOr<Datum> lookUp(StringRef name, Scope &scope);
  FailureOr<ElementsAttr> takeWeight(onnx::TensorProto &tensor, Weights &weights,
                                     Location location);
  LogicalResult refuseUndefined(StringRef name, const Scope &scope);
  std::optional<HostTensor> specialize(BlockArgument argument);

  ModelFile &model_;
  const BoundInputs &inputs_;
  func::FuncOp function_;
  Builder builder_;
  Drafts drafts_;
  Evaluator evaluator_;
  std::string unknownInput_;
  size_t expandedBytes_ = 0;
  int64_t nestedConversions_ = 0;
};

class GraphImporter::NodeSubgraphs : public Subgraphs {
public:
  NodeSubgraphs(GraphImporter &importer, Scope &scope)
      : importer_(importer), scope_(scope), owner_(importer.builder_.location()) {}

  FailureOr<Data> convert(onnx::GraphProto &graph, Data inputs) override {
    importer_.nestedConversions_ += 1 + graph.node_size();
    if (importer_.nestedConversions_ > kMostNestedConversions)
      return importer_.builder_.refuse(
          "the model's loops and branches expand to more than {0} nodes", kMostNestedConversions);
    Scope inner{*graph.mutable_node(), scope_.opsets, scope_.weights, owner_, &scope_};
    for (auto [declared, input] : llvm::zip_equal(graph.input(), inputs))
      if (failed(importer_.define(declared.name(), std::move(input), inner)))
        return failure();
    FailureOr<Data> outputs = importer_.convertGraph(graph, inner);
    if (failed(outputs))
      importer_.builder_.markFailed();
    return outputs;
  }

  FailureOr<ElementsAttr> weight(onnx::TensorProto &tensor) override {
    return importer_.takeWeight(tensor, scope_.weights, owner_);
  }

  Drafts &drafts() override { return importer_.drafts_; }

private:
  GraphImporter &importer_;
  Scope &scope_;
  Location owner_;
};

LogicalResult GraphImporter::run(ArrayRef<hal::DeclaredTensor> outputs) {
  onnx::GraphProto &graph = *model_.proto.mutable_graph();
  Weights weights;
  Scope scope{*graph.mutable_node(), model_.opsets, weights, function_.getLoc()};
  for (auto [index, input] : llvm::enumerate(inputs_.tensors)) {
    function_.setArgAttr(index, tn::kNameAttribute, builder_.ops().getStringAttr(input.name));
    if (failed(define(input.name, Datum(function_.getArgument(index)), scope)))
      return failure();
  }
  bindSymbols();
  FailureOr<Data> results = convertGraph(graph, scope);
  if (failed(results) || failed(finish(outputs, *results)))
    return failure();
  drafts_.reportWarnings();
  return success();
}

void GraphImporter::bindSymbols() {
  OpBuilder &ops = builder_.ops();
  for (auto [least, most] : inputs_.symbols) {
    auto attributes = ops.getDictionaryAttr({{tn::kLeastAttribute, ops.getI64IntegerAttr(least)}});
    (void)function_.insertArgument(function_.getNumArguments(), tn::tensorOf({}, ops.getI64Type()),
                                   attributes, function_.getLoc());
    builder_.bind(function_.getArguments().back(), least, most);
  }
}

FailureOr<Data> GraphImporter::convertGraph(onnx::GraphProto &graph, Scope &scope) {
  if (graph.sparse_initializer_size() > 0)
    return builder_.refuse("sparse initializers are not supported");
  for (onnx::TensorProto &initializer : *graph.mutable_initializer())
    if (failed(define(initializer.name(), &initializer, scope)))
      return failure();
  if (failed(convertNodes(scope)))
    return failure();
  auto nameOfOutput = [](const onnx::ValueInfoProto &output) { return StringRef(output.name()); };
  return lookUpAll(llvm::map_to_vector(graph.output(), nameOfOutput), scope);
}

/// Leaves the builder at the location of the scope's owner.
LogicalResult GraphImporter::convertNodes(Scope &scope) {
  for (onnx::NodeProto &node : scope.nodes) {
    builder_.setLocation(locate(node, scope.owner));
    FailureOr<Data> inputs = lookUpAll(node.input(), scope);
    if (failed(inputs))
      return failure();
    FailureOr<Data> outputs = convertNode(node, std::move(*inputs), scope);
    if (failed(outputs) || failed(defineOutputs(node, std::move(*outputs), scope)))
      return failure();
  }
  builder_.setLocation(scope.owner);
  return success();
}

FailureOr<Data> GraphImporter::convertNode(onnx::NodeProto &proto, Data inputs, Scope &scope) {
  const std::string op = opOf(proto);
  if (const func::FuncOp function = model_.linalgFunctions.lookup(op)) {
    return convertCustomOp(proto, inputs, [&](const Data &standIns) {
      const Values results =
          callForNode(builder_, function, model_.linalgFunctions, proto, tensorsOf(standIns));
      return Data(results.begin(), results.end());
    });
  }
  const Function *function = model_.functions.calledBy(proto);
  if (!function)
    return convertOp(proto, std::move(inputs), scope);
  auto convertBody = [&](Data arguments) {
    return inlineCall(*function, proto, std::move(arguments));
  };
  if (function->isCustom || (isCustomName(op) && model_.isWanted && model_.isWanted(op)))
    return convertCustomOp(proto, inputs, convertBody);
  return convertBody(std::move(inputs));
}

FailureOr<Data> GraphImporter::convertCustomOp(const onnx::NodeProto &call, const Data &inputs,
                                               function_ref<FailureOr<Data>(Data)> convertBody) {
  if (llvm::any_of(inputs, isSequence))
    return builder_.refuse("a custom op takes only tensors");
  auto build = [&](ValueRange standIns) {
    Data arguments = inputs;
    auto next = standIns.begin();
    for (Datum &argument : llvm::make_filter_range(arguments, isTensor))
      argument = *next++;
    FailureOr<Data> outputs = convertBody(std::move(arguments));
    if (failed(outputs))
      builder_.markFailed();
    else if (outputs->empty() || !llvm::all_of(*outputs, isTensor))
      (void)builder_.refuse("a custom op must give tensors");
    return builder_.hasFailed() ? Values() : tensorsOf(*outputs);
  };
  const Values results = buildCustomOp(builder_, opOf(call), tensorsOf(inputs),
                                       parametersOf(call, builder_.ops()), build);
  if (builder_.hasFailed())
    return failure();
  return Data(results.begin(), results.end());
}

FailureOr<Data> GraphImporter::convertOp(onnx::NodeProto &proto, Data inputs, Scope &scope) {
  const Converter &converter = *findConverter(opOf(proto));
  if (failed(checkInputs(converter, proto, inputs)))
    return failure();
  NodeSubgraphs subgraphs(*this, scope);
  GraphContext context{scope.opsets.versionFor(proto), builder_, evaluator_, unknownInput_,
                       subgraphs};
  Node node(proto, std::move(inputs), context);
  Outputs outputs = converter.convert(node, builder_);
  if (builder_.hasFailed() || failed(node.checkAllWasRead()))
    return failure();
  return std::move(outputs.values);
}

FailureOr<Data> GraphImporter::inlineCall(const Function &function, const onnx::NodeProto &call,
                                          Data inputs) {
  FailureOr<Nodes> body = function.instantiate(call, builder_.location());
  if (failed(body))
    return failure();
  for (const onnx::NodeProto &node : *body)
    expandedBytes_ += node.ByteSizeLong();
  if (expandedBytes_ > kMostExpandedBytes)
    return builder_.refuse("the model's functions expand to more than {0} GiB",
                           kMostExpandedBytes >> 30);

  Weights weights;
  Scope scope{*body, function.opsets, weights, builder_.location()};
  inputs.resize(function.proto.input_size());
  for (auto [name, input] : llvm::zip_equal(function.proto.input(), inputs))
    if (failed(define(name, std::move(input), scope)))
      return failure();
  if (failed(convertNodes(scope)))
    return failure();
  return lookUpAll(function.proto.output(), scope);
}

LogicalResult GraphImporter::checkInputs(const Converter &converter, const onnx::NodeProto &proto,
                                         ArrayRef<Datum> inputs) {
  for (size_t index : llvm::seq(converter.requiredInputs))
    if (index >= inputs.size() || !isPresent(inputs[index]))
      return builder_.refuse("the required input {0} is missing", index);
  for (auto [index, input] : llvm::enumerate(inputs)) {
    InputKind wanted = index == 0 ? converter.firstInput : converter.otherInputs;
    bool isSequence = importer::isSequence(input);
    if (wanted != InputKind::Any && isSequence != (wanted == InputKind::Sequence))
      return builder_.refuse("input '{0}' must be a {1}, but is a {2}", proto.input(index),
                             isSequence ? "tensor" : "sequence",
                             isSequence ? "sequence" : "tensor");
    const auto *tensor = std::get_if<Value>(&input);
    if (tensor && *tensor && tn::isStorageType(elementTypeOf(*tensor)) &&
        !takesStorageTypes(opOf(proto)))
      return builder_.refuse(
          "input '{0}' is {1}, a storage type, which must be cast or dequantized first",
          proto.input(index), describe(elementTypeOf(*tensor)));
  }
  return success();
}

LogicalResult GraphImporter::defineOutputs(const onnx::NodeProto &proto, Data outputs,
                                           Scope &scope) {
  for (auto [index, name] : llvm::enumerate(proto.output())) {
    if (name.empty())
      continue;
    if (index >= outputs.size())
      return builder_.refuse("output {0} ('{1}') is not supported", index, name);
    if (failed(define(name, std::move(outputs[index]), scope)))
      return failure();
  }
  return success();
}

LogicalResult GraphImporter::finish(ArrayRef<hal::DeclaredTensor> outputs, ArrayRef<Datum> data) {
  SmallVector<Value> results;
  for (auto [output, datum] : llvm::zip_equal(outputs, data)) {
    const auto *result = std::get_if<Value>(&datum);
    if (!result || !*result)
      return builder_.refuse("output '{0}' is not a tensor, and only tensors are supported",
                             output.name);
    // Declared shapes are often stale, as after a change of batch size, so they are not checked.
    Type declared = toMlirType(function_.getContext(), output.element);
    if (declared && declared != elementTypeOf(*result))
      return builder_.refuse("output '{0}' is declared as {1}, but computed as {2}", output.name,
                             describe(declared), describe(elementTypeOf(*result)));
    results.push_back(*result);
  }
  for (size_t index : llvm::seq(outputs.size())) {
    builder_.setLocation(results[index].getLoc());
    for (Extent size : shapeOf(results[index]))
      if (!size.isStatic())
        results.push_back(builder_.valueOf(size));
  }

  OpBuilder &ops = builder_.ops();
  func::ReturnOp::create(ops, function_.getLoc(), results);
  function_.setType(ops.getFunctionType(function_.getArgumentTypes(), ValueRange(results)));
  for (auto [index, output] : llvm::enumerate(outputs))
    function_.setResultAttr(index, tn::kNameAttribute, ops.getStringAttr(output.name));
  return success();
}

LogicalResult GraphImporter::define(StringRef name, Definition definition, Scope &scope) {
  if (!scope.definitions.try_emplace(name, std::move(definition)).second)
    return builder_.refuse("'{0}' is defined twice", name);
  return success();
}

/// An empty name is an omitted input.
template <typename Names>
FailureOr<Data> GraphImporter::lookUpAll(const Names &names, Scope &scope) {
  Data data;
  for (StringRef name : names) {
    FailureOr<Datum> datum = name.empty() ? Datum() : lookUp(name, scope);
    if (failed(datum))
      return failure();
    data.push_back(std::move(*datum));
  }
  return data;
}

FailureOr<Datum> GraphImporter::lookUp(StringRef name, Scope &scope) {
  Scope *holder = &scope;
  while (holder && !holder->definitions.contains(name))
    holder = holder->outer;
  if (!holder)
    return refuseUndefined(name, scope);

  Definition &definition = holder->definitions[name];
  if (auto **initializer = std::get_if<onnx::TensorProto *>(&definition)) {
    FailureOr<ElementsAttr> value = takeWeight(**initializer, scope.weights, function_.getLoc());
    if (failed(value)) {
      builder_.markFailed();
      return failure();
    }
    // Later uses may lie outside the block of this one.
    builder_.inBlock(function_.front(), [&] { definition = Datum(builder_.constant(*value)); });
  }
  return Datum(std::get<Datum>(definition));
}

FailureOr<ElementsAttr> GraphImporter::takeWeight(onnx::TensorProto &tensor, Weights &weights,
                                                  Location location) {
  if (ElementsAttr known = weights.lookup(&tensor))
    return known;
  FailureOr<ElementsAttr> value = takeTensor(tensor, model_.path, location);
  if (succeeded(value))
    weights[&tensor] = *value;
  return value;
}

LogicalResult GraphImporter::refuseUndefined(StringRef name, const Scope &scope) {
  for (const Scope *each = &scope; each; each = each->outer)
    for (const onnx::NodeProto &node : each->nodes)
      if (llvm::is_contained(node.output(), name))
        return builder_.refuse(
            "'{0}' is used before node '{1}' defines it: the graph has a cycle, or is not sorted",
            name, nameOf(node));
  return builder_.refuse("'{0}' is not defined", name);
}

std::optional<HostTensor> GraphImporter::specialize(BlockArgument argument) {
  // A custom op's body may take a shape from one of its inputs.
  if (auto custom = dyn_cast_if_present<tn::CompositeOp>(argument.getOwner()->getParentOp()))
    return evaluator_.valueOf(custom.getInputs()[argument.getArgNumber()]);
  if (argument.getOwner() != &function_.front())
    return std::nullopt;
  const BoundInput &input = inputs_.tensors[argument.getArgNumber()];
  if (!input.value) {
    unknownInput_ = tn::isBounded(input.type) ? "" : input.name;
    return std::nullopt;
  }
  ArrayRef bytes(reinterpret_cast<const char *>(input.value->data.data()),
                 input.value->data.size());
  function_.setArgAttr(argument.getArgNumber(), tn::kSpecializedAttribute,
                       tn::denseElements(input.type, bytes));
  return HostTensor(input.type, bytes);
}

} // namespace

LogicalResult importGraph(ModelFile &model, const BoundInputs &inputs,
                          ArrayRef<hal::DeclaredTensor> outputs, func::FuncOp function) {
  return GraphImporter(model, inputs, function).run(outputs);
}

} // namespace tenon::importer
