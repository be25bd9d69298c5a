// The versions of the operator sets that give a graph's ops their meanings.
#pragma once

#include <llvm/ADT/StringMap.h>
#include <mlir/IR/Location.h>
#include <onnx/onnx_pb.h>

namespace tenon::importer {

class Opsets {
public:
  using Imports = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;

  /// These opsets, with `imports` taking precedence. `importer` is for a message.
  mlir::FailureOr<Opsets> with(const Imports &imports, const llvm::Twine &importer,
                               mlir::Location location) const;

  /// The version of `node`'s domain, or 0 if that is not imported.
  int64_t versionFor(const onnx::NodeProto &node) const;

private:
  llvm::StringMap<int64_t> versions_;
};

/// "Relu" in the standard domain, and "com.microsoft.BiasGelu" in another.
std::string qualifiedName(llvm::StringRef domain, llvm::StringRef name);

inline std::string opOf(const onnx::NodeProto &node) {
  return qualifiedName(node.domain(), node.op_type());
}

} // namespace tenon::importer
