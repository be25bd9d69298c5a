// What goes to standard error: errors, warnings and progress.
#pragma once

#include <string_view>

namespace tenon::cli {

void printError(std::string_view message);
void printWarning(std::string_view message);

/// Shows what is going on, for as long as it lives, if standard error is a terminal.
class Progress {
public:
  explicit Progress(std::string_view activity);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress();
};

} // namespace tenon::cli
