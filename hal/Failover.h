// Lets the other targets of a list serve when one plugin is at fault.
#pragma once

#include "hal/Compiler.h"

namespace tenon::hal {

/// Takes the targets of the error's culprit out of the request, with a warning. Returns false, and
/// changes nothing, unless that leaves a request which is different and still has a target.
[[nodiscard]] bool dropCulprit(CompileRequest &request, const Error &error, const Warn &warn);

/// Compiles, and again without each plugin that turns out to be at fault. It passes on the
/// warnings.
Result<Compilation> compileOrDrop(const Compiler &compiler, CompileRequest &request,
                                  const Warn &warn);

} // namespace tenon::hal
