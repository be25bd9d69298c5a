#include "core/import/Functions.h"

#include "core/import/NewerFields.h"
#include "core/import/Refusal.h"

using namespace mlir;
using onnx::AttributeProto;

namespace tenon::importer {
namespace {

using Arguments = llvm::StringMap<const AttributeProto *>;

/// A reference to an attribute that has no value leaves the node without that attribute.
void substitute(Nodes &nodes, const Arguments &arguments) {
  for (onnx::NodeProto &node : nodes) {
    google::protobuf::RepeatedPtrField<AttributeProto> written;
    written.Swap(node.mutable_attribute());
    for (AttributeProto &attribute : written) {
      if (attribute.has_g())
        substitute(*attribute.mutable_g()->mutable_node(), arguments);
      if (attribute.ref_attr_name().empty()) {
        node.add_attribute()->Swap(&attribute);
      } else if (const AttributeProto *argument = arguments.lookup(attribute.ref_attr_name())) {
        AttributeProto &copy = *node.add_attribute() = *argument;
        copy.set_name(attribute.name());
      }
    }
  }
}

} // namespace

FailureOr<Nodes> Function::instantiate(const onnx::NodeProto &call, Location location) const {
  if (call.input_size() > proto.input_size() || call.output_size() > proto.output_size())
    return refuse(location, "the call has {0} inputs and {1} outputs, but the function {2} and {3}",
                  call.input_size(), call.output_size(), proto.input_size(), proto.output_size());

  Arguments arguments;
  for (const std::string &name : proto.attribute())
    arguments[name] = nullptr;
  for (const AttributeProto &attribute : defaults)
    arguments[attribute.name()] = &attribute;
  for (const AttributeProto &attribute : call.attribute())
    if (arguments.insert_or_assign(attribute.name(), &attribute).second)
      return refuse(location, "the function has no attribute '{0}'", attribute.name());
  // A graph would use the caller's names and opsets in the middle of the function's.
  for (const auto &[name, attribute] : arguments)
    if (attribute && attribute->has_g())
      return refuse(location, "attribute '{0}' is a graph, which a function cannot take", name);

  Nodes body = proto.node();
  substitute(body, arguments);
  return body;
}

FailureOr<Functions> Functions::take(onnx::ModelProto &model, const Opsets &opsets,
                                     Location location) {
  Functions table;
  for (onnx::FunctionProto &proto : *model.mutable_functions()) {
    std::string name = qualifiedName(proto.domain(), proto.name());
    FailureOr<Opsets> own = opsets.with(proto.opset_import(), "function '" + name + "'", location);
    if (failed(own))
      return failure();
    auto [entry, isNew] = table.functions_[name].try_emplace(overloadOf(proto));
    if (!isNew)
      return refuse(location, "function '{0}' is defined twice", name);
    Function &function = entry->second;
    function.defaults = defaultsOf(proto);
    function.opsets = std::move(*own);
    function.proto.Swap(&proto);
  }
  return table;
}

void Functions::adopt(Functions library) {
  for (auto &[name, overloads] : library.functions_) {
    for (Function &function : llvm::make_second_range(overloads))
      function.isCustom = true;
    functions_[name] = std::move(overloads);
  }
}

SmallVector<std::string> Functions::names() const {
  return llvm::to_vector_of<std::string>(llvm::make_first_range(functions_));
}

const Function *Functions::calledBy(const onnx::NodeProto &node) const {
  auto overloads = functions_.find(opOf(node));
  if (overloads == functions_.end())
    return nullptr;
  auto found = overloads->second.find(overloadOf(node));
  return found != overloads->second.end() ? &found->second : nullptr;
}

} // namespace tenon::importer
