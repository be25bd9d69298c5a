// Finds how to name a node to the user, and the line of their program that it came from.
#pragma once

#include "core/tn/Locations.h"

#include <onnx/onnx_pb.h>

namespace tenon::importer {

/// Names are optional, so a node without one goes by its first output's.
llvm::StringRef nameOf(const onnx::NodeProto &node);

/// A node in a branch or a function is named after its `owner`, the If or the call, as
/// "owner/name", and has the owner's line unless it has its own.
mlir::Location locate(const onnx::NodeProto &node, mlir::Location owner);

} // namespace tenon::importer
