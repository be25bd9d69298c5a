// Fields that ONNX gained after 1.12, the version in Debian 12. They are read by their numbers in
// onnx.proto, which works whether or not the installed library knows them.
#pragma once

#include <llvm/ADT/StringRef.h>
#include <onnx/onnx_pb.h>

namespace tenon::importer {

/// What tells functions of one domain and name apart; usually empty.
std::string overloadOf(const onnx::NodeProto &call);
std::string overloadOf(const onnx::FunctionProto &function);

/// The attributes for which `function` has a default, with those values.
std::vector<onnx::AttributeProto> defaultsOf(const onnx::FunctionProto &function);

/// Empty if `node` has no metadata under `key`.
std::string metadataOf(const onnx::NodeProto &node, llvm::StringRef key);

} // namespace tenon::importer
