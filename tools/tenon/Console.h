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

  /// Adds how far the activity has come. One thread at a time may call this.
  void update(size_t done, size_t total) const;

private:
  std::string_view activity_;
};

} // namespace tenon::cli
