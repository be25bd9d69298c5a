// An ONNX file, parsed but not yet interpreted.
#pragma once

#include "hal/Signature.h"

#include <mlir/IR/Location.h>
#include <onnx/onnx_pb.h>

#include <filesystem>

namespace tenon::importer {

struct ModelFile {
  onnx::ModelProto proto;
  /// The version of the standard operator set, or 0 if the model does not import it.
  int64_t opset = 0;
};

/// Parses `path`, and checks that it is a whole model.
mlir::FailureOr<ModelFile> loadModel(const std::filesystem::path &path, mlir::Location location);

mlir::FailureOr<hal::Signature> signatureOf(const onnx::GraphProto &graph, mlir::Location location);

/// Whether `domain` is one of the two spellings of the standard operator set's.
bool isStandardDomain(llvm::StringRef domain);

} // namespace tenon::importer
