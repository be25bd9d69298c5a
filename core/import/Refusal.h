#pragma once

#include <llvm/Support/FormatVariadic.h>
#include <mlir/IR/Diagnostics.h>

namespace tenon::importer {

/// Reports why a model cannot be imported. `format` is `llvm::formatv`'s.
template <typename... Arguments>
mlir::LogicalResult refuse(mlir::Location location, const char *format, Arguments &&...arguments) {
  return mlir::emitError(location, llvm::formatv(format, std::forward<Arguments>(arguments)...));
}

} // namespace tenon::importer
