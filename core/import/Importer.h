// Reads ONNX models. Each function reports a failure as exactly one error diagnostic. One about a
// node has that node's location (see `tn::describeNode`), and any other has an unknown location.
#pragma once

#include "hal/Signature.h"

#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>

#include <filesystem>

namespace tenon {

/// The inputs and outputs that `model` declares. An input that has an initializer is a weight, and
/// is left out.
mlir::FailureOr<hal::Signature> readOnnxSignature(const std::filesystem::path &model,
                                                  mlir::MLIRContext &context);

/// Converts `model` to a module whose `@main` holds `tn` ops, with every shape made static by
/// `inputs`. Returns null on failure. External data stays mapped while its constant lives.
mlir::OwningOpRef<mlir::ModuleOp> importOnnx(const std::filesystem::path &model,
                                             llvm::ArrayRef<hal::InputBinding> inputs,
                                             mlir::MLIRContext &context);

} // namespace tenon
