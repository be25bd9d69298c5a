// Reads models in ONNX, TOSA, Linalg and `tn`. Each function reports a failure as an error
// diagnostic. One about a node has that node's location (see `tn::describeNode`).
#pragma once

#include "hal/Signature.h"

#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>

#include <filesystem>

namespace tenon {

/// What gives a meaning to the ops that Tenon does not know.
struct Operators {
  /// Functions in .onnx or .mlir files. A use of one becomes a composite of its name.
  llvm::ArrayRef<std::filesystem::path> files;
  /// Optional. So does a call of one of the model's own functions, if a target may claim the name.
  std::function<bool(llvm::StringRef)> isWanted;
};

bool isMlirText(const std::filesystem::path &model);

/// The inputs and outputs that `model` declares. An input that has an initializer is a weight, and
/// is left out.
mlir::FailureOr<hal::Signature> readOnnxSignature(const std::filesystem::path &model,
                                                  mlir::MLIRContext &context);

/// Converts `model` to a module whose `@main` holds `tn` ops, with every shape made static by
/// `inputs`. Returns null on failure. External data stays mapped while its constant lives.
mlir::OwningOpRef<mlir::ModuleOp> importOnnx(const std::filesystem::path &model,
                                             llvm::ArrayRef<hal::InputBinding> inputs,
                                             mlir::MLIRContext &context,
                                             const Operators &operators = {});

} // namespace tenon
