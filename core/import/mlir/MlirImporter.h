// Reads a model in TOSA, or in Linalg on tensors. `module` comes from `parseMlir`, and is not in
// `tn`.
#pragma once

#include "core/import/Importer.h"

namespace tenon {

/// Of its entry: `@main`, or else its only public function.
mlir::FailureOr<hal::Signature> readMlirSignature(mlir::ModuleOp module);

/// As `importOnnx`. It changes `module`.
mlir::OwningOpRef<mlir::ModuleOp> importMlir(mlir::ModuleOp module,
                                             llvm::ArrayRef<hal::InputBinding> inputs,
                                             const Operators &operators);

} // namespace tenon
