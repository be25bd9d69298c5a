// What is said about where a program's nodes went, as JSON.
#pragma once

#include "tools/tenon/Statistics.h"

namespace tenon::cli {

/// Its transfers from one device to another.
std::vector<const hal::Program::Transfer *> crossingsOf(const hal::Program &program);

/// `reason` says why it does not serve, and is empty if it does.
Json describeVariant(const hal::Program &variant, const std::string &reason);

/// Its predicted cost, its `nodes` and its `transfers`.
Json describePlacement(const hal::Program &program);

} // namespace tenon::cli
