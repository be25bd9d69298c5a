#pragma once

#include <tenon/sim/Error.h>

#include <fmt/core.h>

#include <utility>

namespace tenon::sim {

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args &&...args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

} // namespace tenon::sim
