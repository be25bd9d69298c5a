// From a model's file, of any kind, to `tn`.
#pragma once

#include "core/target/Backend.h"
#include "hal/Compiler.h"

namespace tenon {

mlir::FailureOr<hal::Signature> readSignature(const std::filesystem::path &model,
                                              mlir::MLIRContext &context);

/// Null after an error. Functions that the rules of `backends` name stay whole.
mlir::OwningOpRef<mlir::ModuleOp> readModel(const hal::CompileRequest &request,
                                            mlir::MLIRContext &context,
                                            const Backends &backends = {});

/// A program that has only the inputs, outputs and symbols of `main`.
hal::Program interfaceOf(mlir::func::FuncOp main);

} // namespace tenon
