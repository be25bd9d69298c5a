// What became of the checks.
#pragma once

#include <span>
#include <string>

namespace tenon::cli::conformance {

enum class Standing : uint8_t { Passed, Exempt, Failed };

struct Verdict {
  std::string target;
  std::string check;
  Standing standing = Standing::Failed;
  /// The exemption, or what went wrong.
  std::string detail;
  /// For a failure: a command that shows it again.
  std::string reproducer;
  double seconds = 0;
};

/// A suite for each target, in which an exempt check is a skipped test.
std::string formatJUnit(std::span<const Verdict> verdicts);

} // namespace tenon::cli::conformance
