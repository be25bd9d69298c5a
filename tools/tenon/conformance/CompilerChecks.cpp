#include "tools/tenon/conformance/Trial.h"

#include <fmt/ranges.h>

namespace tenon::cli::conformance {
namespace {

/// A prime beyond any vector's width, and the least that there is.
constexpr std::array kSizes = {67, 1};
/// Tried in turn, once a larger size has failed, for a smaller reproducer.
constexpr std::array kSmallerSizes = {1, 2, 3, 5, 9, 17, 33};

void failAtSmallest(Examiner &examiner, const Family &family, TenonElementType type,
                    int64_t failed) {
  const auto judgeAt = [&](int64_t size) {
    Trial trial(examiner, family, type, size);
    const std::string fault = trial.exemption() ? "" : trial.judge();
    examiner.require(fault.empty(), fault);
  };
  for (const int64_t size : kSmallerSizes)
    if (size < failed)
      judgeAt(size);
  judgeAt(failed);
}

Exemption checkValues(Examiner &examiner, const Family &family, TenonElementType type) {
  // A quantized model's types are the compiler's to change.
  if (!examiner.target().machine.hasType(type) && type != TENON_TYPE_U8)
    return fmt::format("it has no {}", hal::elementName(type));
  Exemption exemption;
  bool hasRun = false;
  for (const int64_t size : kSizes) {
    Trial trial(examiner, family, type, size);
    if (trial.exemption()) {
      exemption = exemption.value_or(*trial.exemption());
      continue;
    }
    hasRun = true;
    if (const std::string fault = trial.judge(); !fault.empty()) {
      failAtSmallest(examiner, family, type, size);
      examiner.require(false, fault + ", but not when it ran again");
    }
  }
  return hasRun ? std::nullopt : exemption;
}

/// Makes it apply only to a plugin that has a compiler.
Check ofCompiler(std::string name, const std::function<Exemption(Examiner &)> &run) {
  return {std::move(name), [run](Examiner &examiner) {
            return examiner.target().plugin->compilerTable() ? run(examiner)
                                                             : "the plugin has no compiler";
          }};
}

struct Timing {
  std::string name;
  double predicted = 0;
  double measured = 0;
};

std::vector<Timing> timeKernels(Examiner &examiner) {
  const std::pair<std::string_view, TenonElementType> kernels[] = {{"MatMul", TENON_TYPE_F32},
                                                                   {"Add", TENON_TYPE_F32},
                                                                   {"Softmax", TENON_TYPE_F32},
                                                                   {"Transpose", TENON_TYPE_I8},
                                                                   {"QLinearConv", TENON_TYPE_I8}};
  std::vector<Timing> timings;
  for (const auto &[name, type] : kernels) {
    for (const int64_t size : {8, 64, 256}) {
      Trial trial(examiner, *std::ranges::find(families(), name, &Family::name), type, size);
      if (!trial.exemption())
        timings.push_back({fmt::format("{} of size {}", name, size), trial.predictedNanoseconds(),
                           trial.measureNanoseconds()});
    }
  }
  std::filesystem::remove_all(examiner.caseFolder());
  return timings;
}

/// A kernel that takes far longer than another must be predicted to take longer. The margins are
/// wide, since the measure may be a busy host's clock.
Exemption checkRanks(Examiner &examiner) {
  constexpr double kFarLonger = 30;
  const std::vector<Timing> timings = timeKernels(examiner);
  const auto describe = [](const Timing &timing) {
    return fmt::format("{} takes {} and is predicted at {}", timing.name,
                       formatCost(timing.measured, hal::Objective::Latency),
                       formatCost(timing.predicted, hal::Objective::Latency));
  };
  bool hasCompared = false;
  for (const Timing &slow : timings) {
    for (const Timing &quick : timings) {
      if (slow.measured <= kFarLonger * quick.measured)
        continue;
      hasCompared = true;
      examiner.require(slow.predicted > quick.predicted,
                       describe(slow) + ", but " + describe(quick));
    }
  }
  return hasCompared ? Exemption() : "no two of the kernels that it runs take very different times";
}

} // namespace

std::vector<Check> compilerChecks() {
  std::vector<Check> checks = {ofCompiler("compiler/tables", [](Examiner &examiner) {
    examiner.must(examiner.must(hal::loadCompiler())->check(examiner.target()));
    return Exemption();
  })};
  for (const Family &family : families())
    for (const TenonElementType type : family.types)
      checks.push_back(ofCompiler(
          fmt::format("ops/{}/{}", family.name, hal::elementName(type)),
          [&family, type](Examiner &examiner) { return checkValues(examiner, family, type); }));
  checks.push_back(ofCompiler("costs/ranks", checkRanks));
  return checks;
}

} // namespace tenon::cli::conformance
