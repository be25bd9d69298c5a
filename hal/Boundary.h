// Between Results and the two other ways to fail: the ABI's statuses and the SDK's exceptions.
#pragma once

#include "hal/PluginCall.h"
#include "hal/Result.h"

#include <tenon/sdk/Error.h>

#include <type_traits>

namespace tenon::hal {

/// Calls an entry of a plugin's table, with an error sink as the last argument.
template <typename Entry, typename... Args>
Result<> callPlugin(Entry entry, Args... args) {
  sdk::StringSink error;
  const TenonStatus status = entry(args..., error.get());
  if (status == TENON_OK)
    return {};
  if (error.text().empty())
    return tl::unexpected(Error{fmt::format("status {} without a message", status), status});
  return tl::unexpected(Error{error.take(), status});
}

/// Calls code that throws as the SDK does.
template <typename Body>
Result<std::invoke_result_t<Body>> catchErrors(Body body) {
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<Body>>) {
      body();
      return {};
    } else {
      return body();
    }
  } catch (const sdk::Error &error) {
    return tl::unexpected(Error{error.what(), error.status()});
  }
}

} // namespace tenon::hal
