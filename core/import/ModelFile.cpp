#include "core/import/ModelFile.h"

#include "core/import/ElementTypes.h"
#include "core/import/Refusal.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/unknown_field_set.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Support/MemoryBuffer.h>

#include <limits>

using namespace mlir;

namespace tenon::importer {
namespace {

/// Each level of branches is three of messages: a graph, a node and an attribute. What is left over
/// lets `survey` be the one to refuse a model that is a little too deep.
constexpr int kMostMessageNesting = 4 * kMostNesting;

/// Why `bytes` is not a whole model; empty if it is one, and then `model` holds it.
std::string parse(StringRef bytes, onnx::ModelProto &model) {
  if (bytes.empty())
    return "is empty";
  if (bytes.starts_with("version https://git-lfs"))
    return "is a Git LFS pointer, not an ONNX model: fetch the model with `git lfs pull`";
  if (bytes.substr(4).starts_with("TFL3"))
    return "is a TensorFlow Lite model: convert it with `tosa-converter-for-tflite --text`";
  if (bytes.starts_with("ML\xEFR"))
    return "is MLIR bytecode; save it as text, under a name that ends in .mlir";
  if (bytes.starts_with("\x89TNN"))
    return "is a compiled artifact, whose name must end in .tnn";
  if (bytes.size() > std::numeric_limits<int>::max())
    return "is larger than the 2 GiB that an ONNX file can hold";
  int size = static_cast<int>(bytes.size());
  google::protobuf::io::CodedInputStream stream(bytes.bytes_begin(), size);
  stream.SetRecursionLimit(kMostMessageNesting);
  bool isParsed = model.ParseFromCodedStream(&stream) && stream.ConsumedEntireMessage();
  if (isParsed && model.has_graph() && model.opset_import_size() > 0)
    return "";
  // Writers put the fields in order, and the first is the IR version, with this tag.
  if (!bytes.starts_with("\x08") || !model.has_ir_version())
    return "is not an ONNX model";
  if (!isParsed && google::protobuf::UnknownFieldSet().ParseFromArray(bytes.data(), size))
    return llvm::formatv("is damaged, or has branches nested more than {0} deep", kMostNesting);
  return "is truncated or damaged: it starts like an ONNX model, but is not a whole one";
}

FailureOr<hal::DeclaredTensor> declare(const onnx::ValueInfoProto &info, StringRef role,
                                       Location location) {
  hal::DeclaredTensor declared{info.name()};
  // Exporters may leave an output's type to be inferred.
  if (role == "output" && !info.has_type())
    return declared;
  if (!info.type().has_tensor_type())
    return refuse(location, "{0} '{1}' is not a tensor, and only tensors are supported", role,
                  info.name());
  const onnx::TypeProto::Tensor &type = info.type().tensor_type();
  declared.element = elementOf(type.elem_type());
  if (declared.element == TENON_TYPE_UNKNOWN)
    return refuse(location, "{0} '{1}' has the unsupported element type {2}", role, info.name(),
                  describeDataType(type.elem_type()));
  if (!type.has_shape())
    return declared;

  declared.shape.emplace();
  for (const auto &dimension : type.shape().dim()) {
    // Some exporters write an unknown size as -1, or as the symbol "?".
    if (dimension.dim_value() < -1 && role == "input")
      return refuse(location, "input '{0}' has the negative size {1}", info.name(),
                    dimension.dim_value());
    if (dimension.has_dim_value() && dimension.dim_value() >= 0)
      declared.shape->push_back({dimension.dim_value()});
    else
      declared.shape->push_back({{}, dimension.dim_param() == "?" ? "" : dimension.dim_param()});
  }
  return declared;
}

} // namespace

FailureOr<ModelFile> loadModel(const std::filesystem::path &path, Location location) {
  auto file = llvm::MemoryBuffer::getFile(path.string(), /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    return refuse(location, "cannot read '{0}': {1}", path.string(), file.getError().message());
  ModelFile model;
  if (std::string fault = parse((*file)->getBuffer(), model.proto); !fault.empty())
    return refuse(location, "'{0}' {1}", path.string(), fault);
  FailureOr<Opsets> opsets =
      Opsets().with(model.proto.opset_import(), "'" + path.string() + "'", location);
  if (failed(opsets))
    return failure();
  FailureOr<Functions> functions = Functions::take(model.proto, *opsets, location);
  if (failed(functions))
    return failure();
  model.path = path;
  model.opsets = std::move(*opsets);
  model.functions = std::move(*functions);
  return model;
}

FailureOr<hal::Signature> signatureOf(const onnx::GraphProto &graph, Location location) {
  llvm::StringSet<> weights;
  for (const onnx::TensorProto &initializer : graph.initializer())
    weights.insert(initializer.name());

  hal::Signature signature;
  llvm::StringSet<> names;
  for (const onnx::ValueInfoProto &input : graph.input()) {
    if (!names.insert(input.name()).second)
      return refuse(location, "the model has two inputs named '{0}'", input.name());
    if (weights.contains(input.name()))
      continue;
    FailureOr<hal::DeclaredTensor> declared = declare(input, "input", location);
    if (failed(declared))
      return failure();
    signature.inputs.push_back(*declared);
  }
  for (const onnx::ValueInfoProto &output : graph.output()) {
    FailureOr<hal::DeclaredTensor> declared = declare(output, "output", location);
    if (failed(declared))
      return failure();
    signature.outputs.push_back(*declared);
  }
  if (signature.outputs.empty())
    return refuse(location, "the model has no outputs");
  return signature;
}

} // namespace tenon::importer
