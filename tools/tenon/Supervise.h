// Carries out a command, and turns its outcome into an exit status.
#pragma once

#include "tools/tenon/Commands.h"

namespace tenon::cli {

inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kWrongUsage = 2;

using Action = std::function<hal::Result<>()>;

/// Prints the error, if there is one. It lets no exception out.
int conclude(const Action &action);

/// The same for an action that reads `options`, in a child process if they ask for that. When a
/// plugin fails and other targets are left, it takes that one out of `options` and starts over,
/// with a warning.
int supervise(CompileOptions &options, const Action &action);

} // namespace tenon::cli
