// An ONNX file, parsed but not yet interpreted.
#pragma once

#include "core/import/Functions.h"
#include "hal/Signature.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/Location.h>
#include <onnx/onnx_pb.h>

#include <filesystem>

namespace tenon::importer {

/// How deep branches and calls may lie within each other.
constexpr int kMostNesting = 64;

struct ModelFile {
  onnx::ModelProto proto;
  std::filesystem::path path;
  Opsets opsets;
  Functions functions;
  /// The custom ops that are defined in Linalg.
  llvm::StringMap<mlir::func::FuncOp> linalgFunctions;
  /// Whether a call of the model's own function should stay whole, for a target to claim.
  std::function<bool(llvm::StringRef)> isWanted;
};

/// Parses `path`, and checks that it is a whole model.
mlir::FailureOr<ModelFile> loadModel(const std::filesystem::path &path, mlir::Location location);

mlir::FailureOr<hal::Signature> signatureOf(const onnx::GraphProto &graph, mlir::Location location);

} // namespace tenon::importer
