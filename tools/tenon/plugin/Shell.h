// Commands that are printed for the user to run.
#pragma once

#include "hal/Text.h"

#include <fmt/ranges.h>

namespace tenon::cli {

/// One word of a POSIX shell.
inline std::string quoteForShell(const std::string &text) {
  const auto isPlain = [](unsigned char character) {
    return std::isalnum(character) ||
           std::string_view("_-+./:,").find(static_cast<char>(character)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, isPlain))
    return text;
  return fmt::format("'{}'", fmt::join(hal::split(text, "'"), "'\\''"));
}

} // namespace tenon::cli
