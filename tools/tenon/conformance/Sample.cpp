#include "tools/tenon/conformance/Sample.h"

#include "hal/Files.h"
#include "tools/tenon/Elements.h"
#include "tools/tenon/OnnxTensor.h"

#include <onnx/onnx_pb.h>

#include <cmath>

namespace tenon::cli::conformance {
namespace {

constexpr int kIrVersion = 10;
constexpr int kOpset = 21;

bool isUnsigned(TenonElementType element) {
  return hal::elementName(element).starts_with("uint");
}

Spread usualSpread(TenonElementType element) {
  if (element == TENON_TYPE_BOOL)
    return {0, 1};
  if (isFloat(element))
    return {-4, 4};
  return isUnsigned(element) ? Spread{0, 200} : Spread{-100, 100};
}

void setAttribute(onnx::AttributeProto &attribute, int64_t value) {
  attribute.set_type(onnx::AttributeProto::INT);
  attribute.set_i(value);
}

void setAttribute(onnx::AttributeProto &attribute, const hal::Shape &values) {
  attribute.set_type(onnx::AttributeProto::INTS);
  attribute.mutable_ints()->Assign(values.begin(), values.end());
}

void setAttribute(onnx::AttributeProto &attribute, const std::string &text) {
  attribute.set_type(onnx::AttributeProto::STRING);
  attribute.set_s(text);
}

void declare(onnx::ValueInfoProto &value, const std::string &name, const hal::TensorType &type) {
  value.set_name(name);
  onnx::TypeProto::Tensor &tensor = *value.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(onnxCodeOf(type.element));
  onnx::TensorShapeProto &shape = *tensor.mutable_shape();
  for (const int64_t size : type.shape)
    shape.add_dim()->set_dim_value(size);
}

} // namespace

std::string Sample::input(const hal::Shape &shape, std::optional<Spread> spread,
                          TenonElementType element) {
  inputs_.push_back(draw(shape, spread, element));
  return fmt::format("x{}", inputs_.size() - 1);
}

std::string Sample::weight(const hal::Shape &shape, std::optional<Spread> spread,
                           TenonElementType element) {
  return addWeight(draw(shape, spread, element));
}

std::string Sample::scalar(double value, TenonElementType element) {
  return weight({}, Spread{value, value}, element);
}

std::string Sample::integers(const hal::Shape &values) {
  const auto bytes = std::as_bytes(std::span(values));
  return addWeight({{TENON_TYPE_I64, {std::ssize(values)}}, {bytes.begin(), bytes.end()}});
}

std::string Sample::node(const std::string &op, const Names &inputs, const Attributes &attributes) {
  nodes_.push_back({op, inputs, attributes});
  return fmt::format("y{}", nodes_.size() - 1);
}

hal::Result<> Sample::saveModel(const std::filesystem::path &file) const {
  onnx::ModelProto model;
  model.set_ir_version(kIrVersion);
  model.add_opset_import()->set_version(kOpset);
  onnx::GraphProto &graph = *model.mutable_graph();
  graph.set_name("sample");
  for (const hal::Tensor &input : inputs_) {
    const std::string name = fmt::format("x{}", graph.input_size());
    declare(*graph.add_input(), name, input.type);
  }
  for (const hal::Tensor &weight : weights_) {
    TENON_TRY_ASSIGN(const std::string bytes,
                     encodeOnnxTensor(weight, fmt::format("w{}", graph.initializer_size())));
    graph.add_initializer()->ParseFromString(bytes);
  }
  for (const Node &source : nodes_) {
    onnx::NodeProto &added = *graph.add_node();
    added.set_op_type(source.op);
    added.mutable_input()->Assign(source.inputs.begin(), source.inputs.end());
    added.add_output(fmt::format("y{}", graph.node_size() - 1));
    for (const auto &[name, value] : source.attributes) {
      onnx::AttributeProto &attribute = *added.add_attribute();
      attribute.set_name(name);
      std::visit([&](const auto &held) { setAttribute(attribute, held); }, value);
    }
  }
  graph.add_output()->set_name(graph.node().rbegin()->output(0));
  return hal::writeFileAtomically(file, model.SerializeAsString());
}

hal::Tensor Sample::draw(const hal::Shape &shape, std::optional<Spread> spread,
                         TenonElementType element) {
  hal::Tensor tensor{{element != TENON_TYPE_UNKNOWN ? element : type, shape}};
  element = tensor.type.element;
  tensor.data.resize(tensor.type.byteSize());
  const auto [least, most] = spread.value_or(usualSpread(element));
  std::uniform_real_distribution uniform(isUnsigned(element) ? std::max(least, 0.0) : least, most);
  for (int64_t index = 0, count = tensor.type.elementCount(); index < count; ++index)
    storeElement(tensor, index, isFloat(element) ? uniform(random_) : std::round(uniform(random_)));
  return tensor;
}

std::string Sample::addWeight(hal::Tensor tensor) {
  weights_.push_back(std::move(tensor));
  return fmt::format("w{}", weights_.size() - 1);
}

} // namespace tenon::cli::conformance
