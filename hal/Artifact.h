// The .tnn file: a Program that runs without the compiler. It holds code, so load only trusted
// ones.
#pragma once

#include "hal/Program.h"
#include "hal/Result.h"

#include <filesystem>

namespace tenon::hal {

/// Atomic. The same program gives the same bytes, and equal data is stored once.
Result<> saveArtifact(const Program &program, const std::filesystem::path &file);

/// Maps the file, which the program's executables and constants then point into. Refuses one that
/// is truncated, corrupt, inconsistent or of another format version.
Result<Program> loadArtifact(const std::filesystem::path &file);

} // namespace tenon::hal
