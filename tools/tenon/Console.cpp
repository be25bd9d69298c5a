#include "tools/tenon/Console.h"

#include <iostream>
#include <unistd.h>

namespace tenon::cli {

void printError(std::string_view message) {
  std::cerr << "tenon: error: " << message << '\n';
}

void printWarning(std::string_view message) {
  std::cerr << "tenon: warning: " << message << '\n';
}

Progress::Progress(std::string_view activity) : activity_(activity) {
  if (isatty(STDERR_FILENO))
    std::cerr << activity << "...";
}

void Progress::update(size_t done, size_t total) const {
  if (isatty(STDERR_FILENO))
    std::cerr << '\r' << activity_ << "... " << done << " of " << total;
}

Progress::~Progress() {
  constexpr std::string_view kEraseLine = "\r\033[K";
  if (isatty(STDERR_FILENO))
    std::cerr << kEraseLine;
}

} // namespace tenon::cli
