// Registers the dialect that a plugin describes in IRDL.
#pragma once

#include <llvm/Support/Error.h>
#include <mlir/IR/Dialect.h>

namespace tenon {

/// `irdl` must define one dialect, named `plugin`. A failure registers nothing, and a second target
/// of the same plugin gets the dialect that the first registered.
llvm::Expected<mlir::Dialect *> loadPluginDialect(mlir::MLIRContext *context,
                                                  llvm::StringRef plugin, llvm::StringRef irdl);

} // namespace tenon
