// Turns the runtime's results and exceptions into the C API's statuses.
#pragma once

#include "hal/Result.h"

#include <tenon/sdk/Error.h>

#include <initializer_list>

namespace tenon::hal::api {

/// Keeps the message for tenon_last_error, and returns the status.
TenonStatus report(TenonStatus status, const char *message) noexcept;

/// `body` returns a Result<>.
template <typename Body>
TenonStatus guard(Body body) noexcept {
  try {
    const Result<> outcome = body();
    return outcome ? TenonStatus{TENON_OK}
                   : report(outcome.error().status, outcome.error().message.c_str());
  } catch (const std::bad_alloc &) {
    return report(TENON_ERROR_OUT_OF_MEMORY, "out of memory");
  } catch (const sdk::Error &error) {
    return report(error.status(), error.what());
  } catch (const std::exception &error) {
    return report(TENON_ERROR_INTERNAL, error.what());
  }
}

struct Argument {
  const char *name;
  const void *pointer;
};

/// Fails, with its name, at the first that is null.
Result<> require(std::initializer_list<Argument> arguments);

} // namespace tenon::hal::api
