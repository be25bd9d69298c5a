// What a plugin does wrong travels as an llvm::Error, until Backend reports it under the plugin's
// name. A message continues the sentence "plugin 'acme': ...".
#pragma once

#include <llvm/Support/Error.h>
#include <llvm/Support/FormatVariadic.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>
#include <tenon/abi/base.h>

namespace tenon {

template <typename... Args>
llvm::Error fault(const char *format, Args &&...args) {
  return llvm::createStringError(llvm::formatv(format, std::forward<Args>(args)...).str());
}

/// "<what> failed: <the plugin's message>".
llvm::Error callFault(const llvm::Twine &what, TenonStatus status, llvm::StringRef message);

/// Makes a call across the ABI, and returns its `callFault` if it fails.
llvm::Error callPlugin(const llvm::Twine &what,
                       llvm::function_ref<TenonStatus(const TenonSink *error)> call);

/// Fails, naming the first that is false, unless a table has all these entries.
llvm::Error requireEntries(llvm::StringRef table,
                           llvm::ArrayRef<std::pair<llvm::StringRef, bool>> entries);

/// Runs `action`, and returns the first error diagnostic of a failure in place of showing it.
/// No other thread may be using the context.
llvm::Error captureDiagnostic(mlir::MLIRContext *context,
                              llvm::function_ref<mlir::LogicalResult()> action);

/// Parses and verifies a plugin's text. `name` stands for its file in messages.
llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
parsePluginText(mlir::MLIRContext *context, llvm::StringRef text, llvm::StringRef name);

} // namespace tenon
