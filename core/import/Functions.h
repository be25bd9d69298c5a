// A model's local functions. Each call is replaced by a copy of the body.
#pragma once

#include "core/import/Opsets.h"

#include <map>

namespace tenon::importer {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

struct Function {
  onnx::FunctionProto proto;
  std::vector<onnx::AttributeProto> defaults;
  Opsets opsets;
  /// Whether it came from a library of custom ops, and not with the model.
  bool isCustom = false;

  /// The body, with the attributes of `call` in place of references to them.
  mlir::FailureOr<Nodes> instantiate(const onnx::NodeProto &call, mlir::Location location) const;
};

class Functions {
public:
  /// Moves the functions out of `model`, whose `opsets` apply where a function states none.
  static mlir::FailureOr<Functions> take(onnx::ModelProto &model, const Opsets &opsets,
                                         mlir::Location location);

  /// Takes the functions of a library as custom ops, in place of any of the same names.
  void adopt(Functions library);
  llvm::SmallVector<std::string> names() const;

  /// Null unless `node` calls a function.
  const Function *calledBy(const onnx::NodeProto &node) const;

private:
  /// By qualified name, and then by overload.
  std::map<std::string, std::map<std::string, Function>> functions_;
};

} // namespace tenon::importer
