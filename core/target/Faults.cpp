#include "core/target/Faults.h"

#include "hal/PluginCall.h"

#include "core/tn/Locations.h"

#include <mlir/IR/Diagnostics.h>
#include <mlir/Parser/Parser.h>
#include <tenon/sdk/Error.h>

using namespace mlir;

namespace tenon {
namespace {

std::string describe(const Diagnostic &diagnostic) {
  auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
  // A line of the user's program is reported with its node, by whoever knows which that is.
  if (!place || !tn::sourceNodes(diagnostic.getLocation()).empty())
    return diagnostic.str();
  return llvm::formatv("{0}:{1}:{2}: {3}", place.getFilename().getValue(), place.getLine(),
                       place.getColumn(), diagnostic.str());
}

} // namespace

llvm::Error callFault(const Twine &what, TenonStatus status, StringRef message) {
  if (message.empty())
    return fault("{0} failed with status {1}", what.str(), status);
  return fault("{0} failed: {1}", what.str(), message);
}

llvm::Error callPlugin(const Twine &what, function_ref<TenonStatus(const TenonSink *)> call) {
  const std::string shown = hal::PluginCall::isShown() ? what.str() : std::string();
  const hal::PluginCall inPlugin({}, shown);
  sdk::StringSink message;
  TenonStatus status = call(message.get());
  return status == TENON_OK ? llvm::Error::success() : callFault(what, status, message.text());
}

llvm::Error requireEntries(StringRef table, ArrayRef<std::pair<StringRef, bool>> entries) {
  for (auto [name, isPresent] : entries)
    if (!isPresent)
      return fault("its {0} table lacks '{1}'", table, name);
  return llvm::Error::success();
}

llvm::Error captureDiagnostic(MLIRContext *context, function_ref<LogicalResult()> action) {
  std::string message;
  ScopedDiagnosticHandler handler(context, [&](Diagnostic &diagnostic) {
    if (message.empty() && diagnostic.getSeverity() == DiagnosticSeverity::Error)
      message = describe(diagnostic);
  });
  return succeeded(action()) ? llvm::Error::success() : fault("{0}", message);
}

llvm::Expected<OwningOpRef<ModuleOp>> parsePluginText(MLIRContext *context, StringRef text,
                                                      StringRef name) {
  OwningOpRef<ModuleOp> module;
  llvm::Error error = captureDiagnostic(context, [&] {
    module = parseSourceString<ModuleOp>(text, ParserConfig(context), name);
    return success(static_cast<bool>(module));
  });
  if (error)
    return fault("invalid {0}: {1}", name, toString(std::move(error)));
  return module;
}

} // namespace tenon
