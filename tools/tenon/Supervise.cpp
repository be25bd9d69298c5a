#include "tools/tenon/Supervise.h"

#include "hal/Text.h"
#include "tools/tenon/ChildProcess.h"
#include "tools/tenon/Console.h"

#include <fmt/ranges.h>

#include <cstdio>

namespace tenon::cli {
namespace {

/// A library that crashed as it was loaded has told its name only by that of its file.
std::string nameOf(const std::string &culprit) {
  constexpr std::string_view kPrefix = "tenon-";
  const std::string stem = std::filesystem::path(culprit).stem().string();
  return stem.starts_with(kPrefix) ? stem.substr(kPrefix.size()) : stem;
}

/// Returns false, and changes nothing, if no plugin is to blame, a --pin names it, or a --target
/// would be left empty.
bool shun(CompileOptions &options, const hal::Error &error) {
  if (error.culprit.empty() || std::ranges::count(options.shunned, error.culprit) != 0)
    return false;
  const std::string plugin = nameOf(error.culprit);
  const auto isItsTarget = [&](std::string_view name) {
    return name.substr(0, name.find(':')) == plugin;
  };
  for (const std::string_view pin : options.pins)
    if (isItsTarget(pin.substr(pin.rfind('=') + 1)))
      return false;
  std::vector<std::string> lists;
  for (const std::string &list : options.targets) {
    std::vector<std::string_view> names = hal::splitList(list);
    std::erase_if(names, isItsTarget);
    if (names.empty())
      return false;
    lists.push_back(fmt::to_string(fmt::join(names, ",")));
  }
  options.targets = std::move(lists);
  std::erase_if(options.targetOptions, [&](const std::string &option) {
    return option.substr(0, option.find_first_of(":.")) == plugin;
  });
  options.shunned.push_back(error.culprit);
  printWarning(fmt::format("going on without '{}': {}", plugin, error.message));
  return true;
}

template <typename Attempt>
auto retry(CompileOptions &options, const Attempt &attempt) {
  auto outcome = attempt();
  while (!outcome && shun(options, outcome.error()))
    outcome = attempt();
  return outcome;
}

} // namespace

int conclude(const Action &action) {
  try {
    hal::Result<> outcome = action();
    if (outcome && (std::fflush(stdout) != 0 || std::ferror(stdout)))
      outcome = hal::fail("cannot write to standard output");
    if (outcome)
      return kSuccess;
    std::fflush(stdout);
    printError(outcome.error().message);
  } catch (const std::bad_alloc &) {
    printError("out of memory");
  } catch (const std::exception &error) {
    printError(error.what());
  }
  return kFailure;
}

int supervise(CompileOptions &options, const Action &action) {
  const auto work = [&] { return conclude([&] { return retry(options, action); }); };
  if (!options.isolate)
    return work();
  const hal::Result<int> status = retry(options, [&] {
    return runInChild([&](const Parent &) { return work(); },
                      std::chrono::seconds(options.patienceSeconds));
  });
  if (!status)
    printError(status.error().message);
  return status.value_or(kFailure);
}

} // namespace tenon::cli
