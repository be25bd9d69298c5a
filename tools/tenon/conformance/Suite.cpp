// tenon plugin test: runs the checks in a child process, and starts another after each failure.

#include "hal/Files.h"
#include "tools/tenon/ChildProcess.h"
#include "tools/tenon/Console.h"
#include "tools/tenon/Stopwatch.h"
#include "tools/tenon/Summary.h"
#include "tools/tenon/Supervise.h"
#include "tools/tenon/conformance/Check.h"
#include "tools/tenon/conformance/Verdicts.h"
#include "tools/tenon/plugin/Shell.h"

#include <cstring>
#include <fnmatch.h>
#include <mutex>

namespace tenon::cli {
namespace conformance {
namespace {

namespace fs = std::filesystem;

class ScratchFolder {
public:
  ScratchFolder() : path_(fs::temp_directory_path() / "tenon-XXXXXX") {
    if (!mkdtemp(path_.data()))
      throw std::system_error(errno, std::generic_category(), "cannot make a temporary folder");
  }
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;

  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  fs::path path() const { return path_; }

private:
  std::string path_;
};

std::vector<Check> selectChecks(std::span<const std::string> filters) {
  std::vector<Check> checks = driverChecks();
  std::ranges::move(compilerChecks(), std::back_inserter(checks));
  std::erase_if(checks, [&](const Check &check) {
    const auto matches = [&](const std::string &filter) {
      return fnmatch(filter.c_str(), check.name.c_str(), 0) == 0;
    };
    return !filters.empty() && std::ranges::none_of(filters, matches);
  });
  return checks;
}

hal::Result<std::vector<hal::Target>> findTargets(const TestPluginCommand &command,
                                                  const hal::Registry &registry) {
  TENON_TRY_ASSIGN(const auto loaded, hal::Plugin::load(command.library));
  TENON_TRY_ASSIGN(const auto plugin, registry.plugin(loaded->name()));
  std::vector<hal::Target> targets;
  for (const std::string &name : command.targets) {
    TENON_TRY_ASSIGN(targets.emplace_back(), registry.resolve(name));
    if (targets.back().plugin != plugin)
      return hal::fail("'{}' is not a target of the plugin '{}'", name, plugin->name());
  }
  if (targets.empty())
    for (const sdk::Machine &machine : plugin->machines())
      targets.push_back({plugin, machine});
  if (targets.empty())
    return hal::fail("the plugin '{}' has no target to test: {}", plugin->name(),
                     plugin->whyNoMachine());
  return targets;
}

void printFailure(const Verdict &verdict) {
  printField("failed", fmt::format("{} on {}: {}", verdict.check, verdict.target, verdict.detail));
  if (!verdict.reproducer.empty())
    printField("", verdict.reproducer);
  std::fflush(stdout);
}

class Suite {
public:
  explicit Suite(const TestPluginCommand &command)
      : command_(command), checks_(selectChecks(command.filters)) {}

  hal::Result<std::vector<Verdict>> run() && {
    if (checks_.empty())
      return hal::fail("--filter matches no check");
    do {
      hasFailed_ = false;
      const hal::Result<int> status =
          runInChild([&](const Parent &parent) { return runRest(parent); },
                     std::chrono::seconds(command_.patienceSeconds),
                     [&](std::string_view line) { receive(Json::parse(line)); });
      if (!status && current_)
        conclude(Standing::Failed, status.error().message);
      else if (!status)
        return tl::unexpected(status.error());
      else if (!refusal_.empty())
        return hal::fail("{}", refusal_);
    } while (hasFailed_);
    return std::move(verdicts_);
  }

private:
  fs::path caseFolder() const { return scratch_.path() / "case"; }

  static void send(const Parent &parent, const Json &message) {
    parent.send(message.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace));
  }

  /// In the child.
  int runRest(const Parent &parent) const {
    const auto fail = [&](const std::string &complaint) {
      // A check may fail on several threads at once.
      static std::mutex mutex;
      mutex.lock();
      send(parent, {{"standing", Standing::Failed}, {"detail", complaint}});
      parent.finish(kFailure);
    };
    try {
      if (const hal::Result<> outcome = runChecks(parent, fail); !outcome)
        send(parent, {{"refusal", outcome.error().message}});
    } catch (const std::exception &error) {
      send(parent, {{"refusal", error.what()}});
    }
    return kSuccess;
  }

  hal::Result<> runChecks(const Parent &parent, const Examiner::Fail &fail) const {
    TENON_TRY_ASSIGN(const hal::Registry registry, hal::Registry::discover({command_.library}));
    TENON_TRY_ASSIGN(const std::vector<hal::Target> targets, findTargets(command_, registry));
    std::optional<Examiner> examiner;
    for (size_t next = verdicts_.size(); next < targets.size() * checks_.size(); ++next) {
      const hal::Target &target = targets[next / checks_.size()];
      const Check &check = checks_[next % checks_.size()];
      if (!examiner || examiner->target() != target)
        examiner.emplace(registry, target, caseFolder(), fail);
      fs::remove_all(caseFolder());
      send(parent, {{"target", target.name()}, {"check", check.name}});
      const Exemption exemption = check.run(*examiner);
      send(parent, {{"standing", exemption ? Standing::Exempt : Standing::Passed},
                    {"detail", exemption.value_or("")}});
    }
    return {};
  }

  void receive(const Json &message) {
    if (message.contains("refusal")) {
      refusal_ = message["refusal"];
    } else if (message.contains("check")) {
      current_ = {.target = message["target"], .check = message["check"]};
      stopwatch_ = {};
    } else {
      conclude(message["standing"], message["detail"]);
    }
  }

  void conclude(Standing standing, std::string detail) {
    Verdict &verdict = verdicts_.emplace_back(*std::exchange(current_, std::nullopt));
    verdict.standing = standing;
    verdict.detail = std::move(detail);
    verdict.seconds = stopwatch_.seconds();
    if (standing != Standing::Failed)
      return;
    hasFailed_ = true;
    verdict.reproducer = keepReproducer(verdict);
    printFailure(verdict);
  }

  std::string keepReproducer(const Verdict &verdict) const {
    const std::string target = quoteForShell(verdict.target);
    const std::string library = quoteForShell(command_.library);
    if (!fs::exists(caseFolder()))
      return fmt::format("tenon plugin test {} --target {} --filter {}", library, target,
                         verdict.check);
    std::string name = verdict.target + "-" + verdict.check;
    std::ranges::replace_if(
        name, [](char character) { return character == '/' || character == ':'; }, '-');
    const fs::path folder = command_.failureDirectory / name;
    fs::create_directories(folder);
    fs::copy(caseFolder(), folder,
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    const bool hasOutput = fs::exists(caseFolder() / "data.json");
    return fmt::format("tenon {} --isolate --plugin {} --target {}",
                       hasOutput
                           ? "check " + quoteForShell(folder)
                           : "run " + quoteForShell(folder / "model.onnx") + " --random-inputs",
                       library, target);
  }

  const TestPluginCommand &command_;
  std::vector<Check> checks_;
  ScratchFolder scratch_;
  std::vector<Verdict> verdicts_;
  /// The check that the child is in, and since when.
  std::optional<Verdict> current_;
  Stopwatch stopwatch_;
  /// Whether the last child ended at a failure, and so left checks to run.
  bool hasFailed_ = false;
  /// Why the suite cannot go on.
  std::string refusal_;
};

std::string kindOf(const Verdict &verdict) {
  return verdict.check.substr(0, verdict.check.find('/'));
}

/// One group for each target and kind of check.
std::vector<std::vector<Verdict>> groupByKind(std::span<const Verdict> verdicts) {
  std::vector<std::vector<Verdict>> groups;
  for (const Verdict *last = nullptr; const Verdict &verdict : verdicts) {
    if (!last || last->target != verdict.target || kindOf(*last) != kindOf(verdict))
      groups.emplace_back();
    groups.back().push_back(verdict);
    last = &verdict;
  }
  return groups;
}

/// A target whose device is missing, or whose rules match nothing, has not passed.
void failIfIdle(std::vector<Verdict> &group) {
  const std::string kind = kindOf(group.front());
  const auto isExempt = [](const Verdict &verdict) { return verdict.standing == Standing::Exempt; };
  if ((kind != "driver" && kind != "ops") || !std::ranges::all_of(group, isExempt))
    return;
  const Verdict idle{.target = group.front().target,
                     .check = kind + "/any",
                     .detail = fmt::format(
                         "not one of its checks ran; --junit has each reason, and for {} it is: {}",
                         group.front().check, group.front().detail)};
  printFailure(idle);
  group.push_back(idle);
}

void printTotal(std::span<const Verdict> group) {
  const std::string kind = kindOf(group.front());
  const auto count = [&](Standing standing) {
    return std::ranges::count(group, standing, &Verdict::standing);
  };
  printField(kind,
             fmt::format("{}: {} passed, {} failed, {} {}", group.front().target,
                         count(Standing::Passed), count(Standing::Failed), count(Standing::Exempt),
                         kind == "ops" ? "declined" : "did not apply"));
}

} // namespace
} // namespace conformance

hal::Result<> execute(const TestPluginCommand &command) {
  using namespace conformance;
  TENON_TRY_ASSIGN(std::vector<Verdict> verdicts, Suite(command).run());
  std::vector<std::vector<Verdict>> groups = groupByKind(std::exchange(verdicts, {}));
  std::ranges::for_each(groups, failIfIdle);
  for (const std::vector<Verdict> &group : groups) {
    printTotal(group);
    verdicts.insert(verdicts.end(), group.begin(), group.end());
  }
  if (!command.junitFile.empty())
    TENON_TRY(hal::writeFileAtomically(command.junitFile, formatJUnit(verdicts)));
  if (const auto failures = std::ranges::count(verdicts, Standing::Failed, &Verdict::standing))
    return hal::fail("{} failed", countOf(failures, "check"));
  if (std::ranges::count(verdicts, Standing::Passed, &Verdict::standing) == 0)
    return hal::fail("no check applied; the first: {}", verdicts.front().detail);
  return {};
}

} // namespace tenon::cli
