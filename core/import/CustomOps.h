// Ops that a user defines, as functions in ONNX or in Linalg. Each use becomes a composite.
#pragma once

#include "core/import/Functions.h"
#include "core/import/mlir/Raiser.h"

#include <filesystem>

namespace tenon::importer {

/// A custom op has a domain, as in "com.acme.Swish", so that it is never taken for one of ours.
inline bool isCustomName(llvm::StringRef name) {
  return name.contains('.');
}

struct CustomOps {
  Functions inOnnx;
  LinalgFunctions inLinalg;
  /// They own the latter.
  std::vector<mlir::OwningOpRef<mlir::ModuleOp>> modules;

  /// Takes the functions of each .onnx file, and the public ones of each .mlir file.
  static mlir::FailureOr<CustomOps> load(llvm::ArrayRef<std::filesystem::path> files,
                                         mlir::Location location);
};

/// A composite whose decomposition `build` makes from stand-ins for `inputs`.
Values buildCustomOp(Builder &b, llvm::StringRef name, mlir::ValueRange inputs,
                     llvm::ArrayRef<mlir::NamedAttribute> parameters,
                     llvm::function_ref<Values(mlir::ValueRange)> build);

/// The node's numbers, strings and lists of numbers.
llvm::SmallVector<mlir::NamedAttribute> parametersOf(const onnx::NodeProto &node,
                                                     mlir::Builder &builder);

/// Calls a Linalg function for a node. An argument with a `tn.attribute` takes the node's attribute
/// of that name, and the others take its `inputs` in order.
Values callForNode(Builder &b, mlir::func::FuncOp function, const LinalgFunctions &library,
                   const onnx::NodeProto &node, mlir::ValueRange inputs);

} // namespace tenon::importer
