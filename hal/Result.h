// How the runtime and the tools report failure.
#pragma once

#include <tenon/abi/base.h>

#include <fmt/format.h>
#include <tl/expected.hpp>

#include <functional>
#include <string>
#include <utility>

namespace tenon::hal {

/// `message` is for the user: it names the cause, in lower case and without a final period.
struct Error {
  std::string message;
  TenonStatus status = TENON_ERROR_INVALID_ARGUMENT;
  /// The name of the plugin that is at fault or whose device is gone, if another might do better.
  std::string culprit;
};

template <typename T = void>
using Result = tl::expected<T, Error>;

/// Tells the user of a problem that stops nothing. It may be called from any thread.
using Warn = std::function<void(const std::string &)>;

template <typename... Args>
tl::unexpected<Error> fail(fmt::format_string<Args...> format, Args &&...args) {
  return tl::unexpected(Error{fmt::format(format, std::forward<Args>(args)...)});
}

/// Puts "CONTEXT: " before an error's message. It formats nothing on success.
template <typename T, typename... Args>
Result<T> withContext(Result<T> result, fmt::format_string<Args...> format, Args &&...args) {
  if (!result)
    result.error().message.insert(0, fmt::format(format, std::forward<Args>(args)...) + ": ");
  return result;
}

} // namespace tenon::hal

#define TENON_JOIN_TOKENS(a, b) a##b
#define TENON_UNIQUE_NAME(prefix, line) TENON_JOIN_TOKENS(prefix, line)

/// Returns the error of a Result from the enclosing function.
#define TENON_TRY(expression)                                                                      \
  if (auto tenonOutcome = (expression); !tenonOutcome)                                             \
  return tl::unexpected(std::move(tenonOutcome).error())

/// Like TENON_TRY, and moves the value into `declaration`.
#define TENON_TRY_ASSIGN(declaration, expression)                                                  \
  auto TENON_UNIQUE_NAME(tenonOutcome, __LINE__) = (expression);                                   \
  if (!TENON_UNIQUE_NAME(tenonOutcome, __LINE__))                                                  \
    return tl::unexpected(std::move(TENON_UNIQUE_NAME(tenonOutcome, __LINE__)).error());           \
  declaration = *std::move(TENON_UNIQUE_NAME(tenonOutcome, __LINE__))
