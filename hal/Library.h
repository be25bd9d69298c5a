// Opens shared libraries.
#pragma once

#include "hal/Result.h"

#include <filesystem>

namespace tenon::hal {

/// Opens a library for the rest of the process, with its symbols kept local, and returns the
/// address of the one it must export. An error gives the cause without the library's name.
Result<void *> loadEntryPoint(const std::filesystem::path &library, const char *symbol);

} // namespace tenon::hal
