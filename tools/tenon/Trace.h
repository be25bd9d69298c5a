// A run's timeline in the Trace Event format, which Perfetto opens.
#pragma once

#include "hal/Executor.h"

namespace tenon::cli {

/// Lays the launches end to end, each as long as its own device says. A device has a track of its
/// layers, and then the tracks that its spans name.
std::string formatTrace(const hal::Program &program, const hal::RunProfile &profile);

} // namespace tenon::cli
