#include "tools/tenon/Markup.h"
#include "tools/tenon/conformance/Verdicts.h"

#include <fmt/format.h>

#include <algorithm>

namespace tenon::cli::conformance {
namespace {

std::string formatCounts(std::span<const Verdict> verdicts) {
  return fmt::format(R"(tests="{}" failures="{}" errors="0" skipped="{}")", verdicts.size(),
                     std::ranges::count(verdicts, Standing::Failed, &Verdict::standing),
                     std::ranges::count(verdicts, Standing::Exempt, &Verdict::standing));
}

std::string formatCase(const Verdict &verdict) {
  std::string body;
  if (verdict.standing == Standing::Exempt)
    body = fmt::format(R"(<skipped message="{}"/>)", escapeMarkup(verdict.detail));
  if (verdict.standing == Standing::Failed)
    body = fmt::format(R"(<failure message="{}">{}</failure>)", escapeMarkup(verdict.detail),
                       escapeMarkup(verdict.reproducer));
  return fmt::format(R"(<testcase classname="{}" name="{}" time="{:.3f}">{}</testcase>)",
                     escapeMarkup(verdict.target), escapeMarkup(verdict.check), verdict.seconds,
                     body);
}

} // namespace

std::string formatJUnit(std::span<const Verdict> verdicts) {
  std::string text = fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>\n",
                                 formatCounts(verdicts));
  while (!verdicts.empty()) {
    const std::string &target = verdicts.front().target;
    const std::span suite(
        verdicts.begin(),
        std::ranges::find_if(verdicts, [&](const Verdict &next) { return next.target != target; }));
    text +=
        fmt::format("  <testsuite name=\"{}\" {}>\n", escapeMarkup(target), formatCounts(suite));
    for (const Verdict &verdict : suite)
      text += fmt::format("    {}\n", formatCase(verdict));
    text += "  </testsuite>\n";
    verdicts = verdicts.subspan(suite.size());
  }
  return text + "</testsuites>\n";
}

} // namespace tenon::cli::conformance
