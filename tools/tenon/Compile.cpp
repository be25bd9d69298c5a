// tenon compile: writes an artifact, which runs without the compiler.

#include "hal/Artifact.h"
#include "tools/tenon/Report.h"

namespace tenon::cli {

hal::Result<> execute(const CompileCommand &command) {
  TENON_TRY_ASSIGN(Session session, Session::create(command.compile));
  TENON_TRY_ASSIGN(Model model, session.open(command.model));
  if (model.artifact)
    return hal::fail("'{}' is compiled already", command.model.string());
  TENON_TRY_ASSIGN(CompiledModel compiled, session.compile(model));
  TENON_TRY(hal::saveArtifact(compiled.program, command.artifact));
  printCompilation(compiled);
  printField("artifact", command.artifact.string());
  return {};
}

} // namespace tenon::cli
