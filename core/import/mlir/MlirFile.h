// An MLIR file, parsed and verified. Every error has its file, line and column.
#pragma once

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/BuiltinOps.h>

#include <filesystem>

namespace tenon::importer {

/// Null on failure. Unless the file is all in `tn`, each op gets the location of a node that is
/// named after its place, in place of any that the text gives it.
mlir::OwningOpRef<mlir::ModuleOp> parseMlir(const std::filesystem::path &path,
                                            mlir::MLIRContext &context);

/// Whether it has the ops or the bounded tensors of `tn`, and so needs no conversion.
bool isInTn(mlir::ModuleOp module);

/// Rewrites TOSA, and Linalg's aggregates, by upstream's patterns. It leaves the few TOSA ops that
/// `Raiser` takes itself.
mlir::LogicalResult lowerUpstream(mlir::ModuleOp module);

} // namespace tenon::importer
