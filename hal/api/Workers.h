// The threads that carry out asynchronous calls.
#pragma once

#include <functional>

namespace tenon::hal::api {

/// Jobs start in order, on threads that are made as they are needed and last as long as the
/// process. A job must not throw.
void startJob(std::function<void()> job);

} // namespace tenon::hal::api
