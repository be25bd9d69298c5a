// A run's launches and spans, which may be millions, as a fixed number of slices of time.
#pragma once

#include "tools/tenon/Statistics.h"

namespace tenon::cli {

/// `endNs`, and `tracks`. Each has a `device`, a `name` and for each slice the percentage in which
/// it was `busy`, averaged over the cores. A device's first track has its launches, and for each
/// slice the `kernel` that takes most of it or -1, by `kernelNumbers`.
Json describeTimeline(const hal::RunProfile &profile,
                      const std::map<uint32_t, size_t> &kernelNumbers);

} // namespace tenon::cli
