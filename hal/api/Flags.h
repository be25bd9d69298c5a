// The C API's options, which are spelled as on the command line.
#pragma once

#include "hal/CompileOptions.h"

namespace tenon::hal::api {

struct RuntimeOptions {
  uint32_t threads = 0;
  Registry::Paths plugins;
};

/// `flags` is null, or ends with a null pointer.
Result<RuntimeOptions> parseRuntimeFlags(const char *const *flags);
Result<CompileOptions> parseCompileFlags(const char *const *flags);

} // namespace tenon::hal::api
