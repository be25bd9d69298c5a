// Lists and numbers that users type.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tenon::hal {

/// The parts between separators, empty ones included.
inline std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (size_t end = text.find(separator); end != std::string_view::npos;
       end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  parts.push_back(text);
  return parts;
}

/// The parts between commas, without the spaces around them.
inline std::vector<std::string_view> splitList(std::string_view text) {
  std::vector<std::string_view> parts = split(text, ",");
  for (std::string_view &part : parts) {
    part.remove_prefix(std::min(part.find_first_not_of(' '), part.size()));
    part = part.substr(0, part.find_last_not_of(' ') + 1);
  }
  return parts;
}

/// A whole number that is not negative.
inline std::optional<int64_t> parseSize(std::string_view text) {
  int64_t size = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), size);
  return error == std::errc() && rest == text.end() && size >= 0 ? std::optional(size)
                                                                 : std::nullopt;
}

} // namespace tenon::hal
