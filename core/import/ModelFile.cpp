#include "core/import/ModelFile.h"

#include "core/import/ElementTypes.h"
#include "core/import/Refusal.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/Support/MemoryBuffer.h>

#include <limits>

using namespace mlir;

namespace tenon::importer {
namespace {

constexpr int64_t kNewestOpset = 29;

/// Why `bytes` is not a whole model; empty if it is one, and then `model` holds it.
StringRef parse(StringRef bytes, onnx::ModelProto &model) {
  if (bytes.empty())
    return "is empty";
  if (bytes.starts_with("version https://git-lfs"))
    return "is a Git LFS pointer, not an ONNX model: fetch the model with `git lfs pull`";
  if (bytes.size() > std::numeric_limits<int>::max())
    return "is larger than the 2 GiB that an ONNX file can hold";
  if (model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) && model.has_graph() &&
      model.opset_import_size() > 0)
    return "";
  // Writers put the fields in order, and the first is the IR version, with this tag.
  bool startsLikeModel = bytes.starts_with("\x08") && model.has_ir_version();
  return startsLikeModel
             ? "is truncated or damaged: it starts like an ONNX model, but is not a whole one"
             : "is not an ONNX model";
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
    if (dimension.has_dim_value() && dimension.dim_value() >= 0)
      declared.shape->push_back({dimension.dim_value()});
    else
      declared.shape->push_back({{}, dimension.dim_param() == "?" ? "" : dimension.dim_param()});
  }
  return declared;
}

} // namespace

bool isStandardDomain(StringRef domain) {
  return domain.empty() || domain == "ai.onnx";
}

FailureOr<ModelFile> loadModel(const std::filesystem::path &path, Location location) {
  auto file = llvm::MemoryBuffer::getFile(path.string(), /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    return refuse(location, "cannot read '{0}': {1}", path.string(), file.getError().message());
  ModelFile model;
  if (StringRef fault = parse((*file)->getBuffer(), model.proto); !fault.empty())
    return refuse(location, "'{0}' {1}", path.string(), fault);
  for (const onnx::OperatorSetIdProto &opset : model.proto.opset_import())
    if (isStandardDomain(opset.domain()))
      model.opset = opset.version();
  if (model.opset > kNewestOpset)
    return refuse(location, "'{0}' uses opset {1}, and the newest supported is {2}", path.string(),
                  model.opset, kNewestOpset);
  return model;
}

FailureOr<hal::Signature> signatureOf(const onnx::GraphProto &graph, Location location) {
  llvm::StringSet<> weights;
  for (const onnx::TensorProto &initializer : graph.initializer())
    weights.insert(initializer.name());

  hal::Signature signature;
  for (const onnx::ValueInfoProto &input : graph.input()) {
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
