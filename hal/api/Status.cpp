#include "hal/api/Status.h"

#include <tenon/runtime.h>

namespace tenon::hal::api {
namespace {

thread_local std::string lastMessage;
thread_local const char *lastError = "";

} // namespace

TenonStatus report(TenonStatus status, const char *message) noexcept {
  try {
    lastMessage = message;
    lastError = lastMessage.c_str();
  } catch (const std::bad_alloc &) {
    lastError = "out of memory";
  }
  return status;
}

Result<> require(std::initializer_list<Argument> arguments) {
  for (const auto &[name, pointer] : arguments)
    if (!pointer)
      return fail("'{}' is null", name);
  return {};
}

} // namespace tenon::hal::api

const char *tenon_last_error() {
  return tenon::hal::api::lastError;
}
