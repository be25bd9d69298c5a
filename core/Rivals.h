// Placement prices nodes before they are fused or tiled, and can be wrong. So a placement over
// several targets must beat each of them alone, by the costs of finished schedules.
#pragma once

#include "hal/Compiler.h"

namespace tenon {

/// Compiles whichever is predicted to cost the least. A request with pins has no rivals.
hal::Result<hal::Compilation> compileAgainstRivals(const hal::CompileRequest &request);

} // namespace tenon
