// tenon compile: writes an artifact, which runs without the compiler.

#include "hal/Artifact.h"
#include "tools/tenon/Summary.h"

namespace tenon::cli {

hal::Result<> execute(const CompileCommand &command) {
  TENON_TRY_ASSIGN(Session session, Session::create(command.compile));
  TENON_TRY_ASSIGN(Model model, session.open(command.model));
  if (model.artifact)
    return hal::fail("'{}' is compiled already", command.model.string());
  TENON_TRY_ASSIGN(const Variants variants, session.makeVariants(model));
  TENON_TRY(hal::saveArtifact(variants.selector->variants(), command.artifact));
  for (size_t index = 0; const CompiledModel &compiled : variants.compiled) {
    if (variants.compiled.size() > 1)
      printField("variant", fmt::format("{}: {}", index++, describeCosts(compiled.program)));
    printCompilation(compiled);
  }
  printField("artifact", command.artifact.string());
  return {};
}

} // namespace tenon::cli
