#include "core/import/Node.h"

#include "core/import/ExtentEvaluator.h"
#include "core/import/StorageTypes.h"
#include "core/import/Subgraphs.h"
#include "core/target/Types.h"

#include <llvm/ADT/StringExtras.h>
#include <onnx/onnx_pb.h>

using namespace mlir;
using onnx::AttributeProto;

namespace tenon::importer {
namespace {

constexpr int64_t kMostPeekedElements = 1 << 16;

} // namespace

Node::Node(onnx::NodeProto &proto, SmallVector<Datum> inputs, GraphContext &graph)
    : proto_(proto), inputs_(std::move(inputs)), graph_(graph), builder_(graph.builder),
      readInputs_(inputs_.size()), readAttributes_(proto.attribute_size()) {}

size_t Node::outputCount() const {
  return proto_.output_size();
}

bool Node::wantsOutput(size_t index) const {
  return index < outputCount() && !proto_.output(index).empty();
}

Value Node::input(size_t index) {
  return std::get<Value>(datum(index));
}

SmallVector<Value> Node::inputs() {
  SmallVector<Value> present;
  for (size_t index : llvm::seq(inputs_.size()))
    if (Value value = input(index))
      present.push_back(value);
  return present;
}

const Datum &Node::datum(size_t index) {
  static const Datum omitted;
  if (index >= inputs_.size())
    return omitted;
  readInputs_.set(index);
  return inputs_[index];
}

std::optional<HostTensor> Node::evaluate(Value value, StringRef what) {
  if (builder_.hasFailed())
    return std::nullopt;
  graph_.unknownInput.clear();
  std::optional<HostTensor> tensor = graph_.evaluator.valueOf(value);
  if (!tensor && !graph_.unknownInput.empty())
    (void)builder_.refuse("{0} depends on the value of input '{1}', which must therefore be given "
                          "when the model is compiled",
                          what, graph_.unknownInput);
  else if (!tensor && builder_.originOf(value) != Origin::Constants)
    (void)builder_.refuse(
        "{0} depends on what is known only at run time, or takes too long to compute", what);
  else if (!tensor)
    (void)builder_.refuse("{0} comes from a tensor that is too large to evaluate", what);
  return tensor;
}

std::optional<HostTensor> Node::peek(Value value) {
  if (builder_.hasFailed() || builder_.originOf(value) != Origin::Constants ||
      product(shapeOf(value).bounds()) > kMostPeekedElements)
    return std::nullopt;
  return graph_.evaluator.valueOf(value);
}

std::optional<Shape> Node::peekExtents(Value value) {
  return evaluateExtents(builder_, value, [&](Value part) { return peek(part); });
}

std::optional<Shape> Node::findExtents(Value value) {
  if (std::optional<Shape> known = peekExtents(value))
    return known;
  return evaluateExtents(builder_, value, [&](Value part) {
    return builder_.originOf(part) < Origin::Data ? graph_.evaluator.valueOf(part) : std::nullopt;
  });
}

std::optional<Shape> Node::extentInput(size_t index) {
  Value value = listInput(index);
  if (std::optional<Shape> known = value ? findExtents(value) : std::nullopt)
    return known;
  return integerInput(index);
}

Value Node::listInput(size_t index) {
  Value value = input(index);
  if (value && (isFloat(value) || rankOf(value) > 1))
    (void)builder_.refuse("input '{0}' must be a list of integers, but is {1}", proto_.input(index),
                          describe(value.getType()));
  return value;
}

std::optional<Sizes> Node::integerInput(size_t index) {
  Value value = listInput(index);
  if (!value)
    return std::nullopt;
  if (builder_.symbolCount() > 0)
    if (std::optional<Shape> known = peekExtents(value))
      return builder_.fixed(*known);
  std::optional<HostTensor> tensor = evaluate(value);
  return tensor ? tensor->values<int64_t>() : Sizes();
}

std::optional<Sizes> Node::integerList(StringRef name, size_t index, int64_t inputOpset) {
  return opset() < inputOpset ? integers(name) : integerInput(index);
}

AttributeProto *Node::find(StringRef name) {
  for (auto [index, attribute] : llvm::enumerate(*proto_.mutable_attribute())) {
    if (attribute.name() == name) {
      readAttributes_.set(index);
      return &attribute;
    }
  }
  return nullptr;
}

AttributeProto *Node::find(StringRef name, int type) {
  AttributeProto *attribute = find(name);
  if (!attribute || attribute->type() == type)
    return attribute;
  (void)builder_.refuse("attribute '{0}' must be of type {1}, but is of type {2}", name,
                        AttributeProto::AttributeType_Name(type),
                        AttributeProto::AttributeType_Name(attribute->type()));
  return nullptr;
}

std::optional<int64_t> Node::integer(StringRef name) {
  AttributeProto *attribute = find(name, AttributeProto::INT);
  return attribute ? std::optional(attribute->i()) : std::nullopt;
}

std::optional<double> Node::real(StringRef name) {
  AttributeProto *attribute = find(name, AttributeProto::FLOAT);
  return attribute ? std::optional<double>(attribute->f()) : std::nullopt;
}

std::optional<StringRef> Node::text(StringRef name) {
  AttributeProto *attribute = find(name, AttributeProto::STRING);
  return attribute ? std::optional<StringRef>(attribute->s()) : std::nullopt;
}

std::optional<Sizes> Node::integers(StringRef name) {
  AttributeProto *attribute = find(name, AttributeProto::INTS);
  return attribute ? std::optional(llvm::to_vector_of<int64_t>(attribute->ints())) : std::nullopt;
}

std::optional<SmallVector<float>> Node::reals(StringRef name) {
  AttributeProto *attribute = find(name, AttributeProto::FLOATS);
  return attribute ? std::optional(llvm::to_vector_of<float>(attribute->floats())) : std::nullopt;
}

std::optional<SmallVector<StringRef>> Node::texts(StringRef name) {
  AttributeProto *attribute = find(name, AttributeProto::STRINGS);
  return attribute ? std::optional(llvm::to_vector_of<StringRef>(attribute->strings()))
                   : std::nullopt;
}

ElementsAttr Node::tensor(StringRef name) {
  AttributeProto *attribute = find(name, AttributeProto::TENSOR);
  if (!attribute || builder_.hasFailed())
    return nullptr;
  if (attribute->t().name().empty())
    attribute->mutable_t()->set_name(attribute->name());
  FailureOr<ElementsAttr> value = graph_.subgraphs.weight(*attribute->mutable_t());
  if (failed(value))
    builder_.markFailed();
  return value.value_or(nullptr);
}

Type Node::elementType(StringRef name) {
  std::optional<int64_t> number = integer(name);
  if (!number)
    return nullptr;
  Type type = toMlirType(builder_.ops().getContext(), elementOf(*number));
  if (type && tn::isStorageType(type) && !takesStorageTypes(proto_.op_type()))
    type = nullptr;
  if (!type)
    (void)builder_.refuse("attribute '{0}' names the unsupported element type {1}", name,
                          describeDataType(*number));
  return type;
}

bool Node::flag(StringRef name, bool fallback) {
  return integer(name).value_or(fallback) != 0;
}

StringRef Node::choice(StringRef name, ArrayRef<StringRef> supported) {
  StringRef value = text(name).value_or(supported.front());
  if (llvm::is_contained(supported, value))
    return value;
  (void)builder_.refuse("attribute '{0}' is '{1}', and the supported values are {2}", name, value,
                        llvm::join(supported, ", "));
  return supported.front();
}

void Node::ignore(StringRef name) {
  find(name);
}

onnx::GraphProto *Node::graph(StringRef name, size_t inputs, size_t outputs) {
  AttributeProto *attribute = find(name, AttributeProto::GRAPH);
  if (!attribute) {
    (void)builder_.refuse("the required attribute '{0}' is missing", name);
    return nullptr;
  }
  onnx::GraphProto *graph = attribute->mutable_g();
  if (std::cmp_equal(graph->input_size(), inputs) && std::cmp_equal(graph->output_size(), outputs))
    return graph;
  (void)builder_.refuse("'{0}' must have {1} inputs and {2} outputs, but has {3} and {4}", name,
                        inputs, outputs, graph->input_size(), graph->output_size());
  return nullptr;
}

FailureOr<int64_t> Node::axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    return builder_.refuse("axis {0} is out of range for a tensor of rank {1}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

FailureOr<Sizes> Node::axes(ArrayRef<int64_t> axes, int64_t rank) {
  Sizes checked;
  for (int64_t given : axes) {
    FailureOr<int64_t> next = axis(given, rank);
    if (failed(next))
      return failure();
    if (llvm::is_contained(checked, *next))
      return builder_.refuse("axis {0} is listed twice", *next);
    checked.push_back(*next);
  }
  return checked;
}

LogicalResult Node::require(ArrayRef<size_t> indices) {
  for (size_t index : indices)
    if (!input(index))
      return builder_.refuse("the required input {0} is missing", index);
  return success();
}

LogicalResult Node::checkHasChannels() {
  if (rankOf(input(0)) < 2)
    return builder_.refuse("the input needs batch and channel axes, but is {0}",
                           describe(input(0).getType()));
  return success();
}

LogicalResult Node::checkStashType() {
  if (Type type = elementType("stash_type"); type && !type.isF32())
    return builder_.refuse("attribute 'stash_type' is {0}, and only float32 is supported",
                           describe(type));
  return success();
}

LogicalResult Node::checkAllWasRead() {
  if (int index = readAttributes_.find_first_unset(); index >= 0)
    return builder_.refuse("attribute '{0}' is not supported in opset {1}",
                           proto_.attribute(index).name(), opset());
  for (auto [index, value] : llvm::enumerate(inputs_))
    if (isPresent(value) && !readInputs_.test(index))
      return builder_.refuse("input {0} ('{1}') is not supported in opset {2}", index,
                             proto_.input(index), opset());
  return success();
}

} // namespace tenon::importer
