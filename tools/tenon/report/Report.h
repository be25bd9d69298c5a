// The page that --report writes.
#pragma once

#include "tools/tenon/Session.h"

namespace tenon::cli {

/// One HTML file that needs nothing else. `profile` is of a run that recorded launches and spans.
std::string formatReport(const std::string &title, const hal::Program &program,
                         const hal::RunProfile &profile);

} // namespace tenon::cli
