#pragma once

#include <cstdlib>
#include <string_view>

inline bool isFault(std::string_view name) {
  const char *chosen = std::getenv("TENON_TEST_FAULT");
  return chosen && name == chosen;
}
