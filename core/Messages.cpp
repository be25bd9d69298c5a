#include "core/Messages.h"

#include "core/tn/Locations.h"

#include <llvm/Support/FormatVariadic.h>

using namespace mlir;

namespace tenon {

Messages::Messages(MLIRContext &context)
    : handler_(&context, [this](Diagnostic &diagnostic) { add(diagnostic); }) {
  context.printOpOnDiagnostic(false);
}

void Messages::add(Diagnostic &diagnostic) {
  if (culprit_.empty() && !diagnostic.getMetadata().empty())
    culprit_ = cast<StringAttr>(diagnostic.getMetadata().front().getAsAttribute()).str();
  std::string place = tn::describeNode(diagnostic.getLocation());
  auto line = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
  if (place.empty() && line)
    place =
        llvm::formatv("{0}:{1}:{2}", line.getFilename().str(), line.getLine(), line.getColumn());
  const std::string text = place.empty() ? diagnostic.str() : place + ": " + diagnostic.str();
  if (diagnostic.getSeverity() == DiagnosticSeverity::Warning)
    warnings_.push_back(text);
  else if (diagnostic.getSeverity() == DiagnosticSeverity::Error && firstError_.empty())
    firstError_ = text;
}

} // namespace tenon
