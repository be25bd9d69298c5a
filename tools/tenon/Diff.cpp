// tenon diff: finds the first node whose result departs from the host's.
//
// Making every result an output finds most faults at once, but undoes fusion. So the model is also
// cut short after one node or another, which leaves all before the cut fused as it is in a real
// run.

#include "hal/Declarations.h"
#include "tools/tenon/Console.h"
#include "tools/tenon/Inputs.h"
#include "tools/tenon/StageTolerances.h"
#include "tools/tenon/Summary.h"
#include "tools/tenon/Whereabouts.h"

#include <fmt/ranges.h>

#include <set>

namespace tenon::cli {
namespace {

/// The stage of the model's own outputs.
constexpr size_t kLastStage = SIZE_MAX;

struct Finding {
  /// For one of the model's own outputs, it has only that output's name.
  hal::ProbedValue value;
  Departure departure;
  /// Where it was computed, and with what.
  std::string kernels;
};

struct Comparison {
  std::optional<Finding> first;
  double largestShare = 0;
  /// The stages that had a result to compare.
  std::set<size_t> stages;
  /// How many kernels each target ran.
  std::map<std::string, size_t> launches;
};

std::map<std::string, size_t> countLaunches(const hal::Program &program) {
  std::map<std::string, size_t> counts;
  for (const hal::Program::Step &step : program.steps)
    if (const auto *launch = std::get_if<hal::Program::Launch>(&step))
      ++counts[program.deviceOf(*launch).name()];
  return counts;
}

std::string describeKernels(const hal::Program &program, const hal::ProbedValue &value) {
  constexpr size_t kMostNamed = 6;
  const auto isPart = [&](const hal::Program::Node &node) {
    return node == value.node || std::ranges::count(value.inner, node) != 0;
  };
  Whereabouts found;
  for (const Whereabouts &part : whereaboutsOf(program))
    if (isPart(part.node))
      std::ranges::copy(part.launches, std::back_inserter(found.launches));
  if (found.launches.empty())
    return "";
  std::vector<std::string> others;
  for (const hal::Program::Node &other : found.launches.back()->nodes)
    if (!isPart(other))
      others.push_back(describeNode(other));
  if (others.size() > kMostNamed) {
    others.erase(others.begin(), others.end() - kMostNamed);
    others.front() = "...";
  }
  return fmt::format("on {}{}{}", fmt::join(found.targets(program), " and "),
                     others.empty() ? "" : ", in one kernel with ", fmt::join(others, ", "));
}

class Differ {
public:
  Differ(const DiffCommand &command, const hal::Registry &registry, hal::CompileRequest tested,
         hal::CompileRequest reference, std::span<const hal::Tensor> inputs)
      : tested_(std::move(tested)), reference_(std::move(reference)), inputs_(inputs),
        devices_(registry,
                 {command.run.threads, command.run.noChecker ? TENON_OPEN_UNCHECKED : 0U}),
        tolerances_(command.tolerance), nudgedInputs_(inputs.begin(), inputs.end()) {
    if (tested_.precision != hal::Precision::Fp32)
      tolerances_.widen(0, tested_.precision == hal::Precision::Fp16 ? TENON_TYPE_F16
                                                                     : TENON_TYPE_BF16);
    std::ranges::for_each(nudgedInputs_, nudge);
  }

  const StageTolerances &tolerances() const { return tolerances_; }

  hal::Result<Comparison> search() {
    const Progress progress("Comparing");
    TENON_TRY_ASSIGN(Comparison unfused, compare(hal::Probe()));
    std::vector<size_t> stages(unfused.stages.begin(), unfused.stages.end());
    if (unfused.first) {
      stages.erase(std::ranges::find(stages, unfused.first->value.stage), stages.end());
    } else {
      TENON_TRY_ASSIGN(const Comparison whole, compare(std::nullopt));
      unfused.first = whole.first;
      unfused.launches = whole.launches;
      unfused.largestShare = std::max(unfused.largestShare, whole.largestShare);
    }
    if (unfused.first)
      TENON_TRY(bisect(stages, *unfused.first));
    return unfused;
  }

private:
  struct Outcome {
    hal::Compilation compilation;
    std::optional<hal::Executor> executor;
    std::vector<hal::Tensor> outputs;
  };

  /// Replaces `finding` if a cut after one of these earlier stages departs too. That is rare, so
  /// the last is tried first.
  hal::Result<> bisect(std::span<const size_t> stages, Finding &finding) {
    for (size_t middle = stages.size() - 1; !stages.empty(); middle = stages.size() / 2) {
      TENON_TRY_ASSIGN(Comparison cut, compare(hal::Probe{stages[middle]}));
      stages = cut.first ? stages.first(middle) : stages.subspan(middle + 1);
      if (cut.first)
        finding = std::move(*cut.first);
    }
    return {};
  }

  hal::Result<Comparison> compare(std::optional<hal::Probe> probe) {
    TENON_TRY_ASSIGN(Outcome expected, hal::withContext(run(reference_, probe), "on the host"));
    TENON_TRY_ASSIGN(const Outcome actual, run(tested_, probe));
    // A model that refuses nudged inputs, as where they decide a shape, gets no excuses.
    std::vector<hal::Tensor> nudged;
    if (!expected.executor->run(nudgedInputs_, nudged))
      nudged = expected.outputs;

    const hal::Program &program = actual.compilation.program;
    Comparison comparison{.launches = countLaunches(program)};
    for (size_t index = 0; index < expected.outputs.size(); ++index) {
      const hal::ProbedValue value =
          probe ? actual.compilation.probed[index]
                : hal::ProbedValue{kLastStage, {program.outputs[index].name, "output"}};
      tolerances_.widen(value.stage, expected.outputs[index].type.element);
      Departure departure = tolerances_.judge(value.stage, actual.outputs[index],
                                              expected.outputs[index], nudged[index]);
      comparison.stages.insert(value.stage);
      comparison.largestShare = std::max(comparison.largestShare, departure.share);
      if (!comparison.first && !departure.description.empty())
        comparison.first = {value, std::move(departure), describeKernels(program, value)};
    }
    return comparison;
  }

  hal::Result<Outcome> run(hal::CompileRequest request, std::optional<hal::Probe> probe) {
    request.probe = probe;
    // A result that the whole model does without may be one that only the host can compute.
    if (probe && !request.fallback)
      request.fallback = reference_.targets.front();
    TENON_TRY_ASSIGN(const hal::Compiler *compiler, hal::loadCompiler());
    Outcome outcome;
    TENON_TRY_ASSIGN(outcome.compilation, compiler->compile(request));
    for (const std::string &warning : outcome.compilation.warnings)
      if (warnings_.insert(warning).second)
        printWarning(warning);
    TENON_TRY_ASSIGN(auto loaded, hal::LoadedProgram::load(outcome.compilation.program, devices_));
    TENON_TRY_ASSIGN(outcome.executor, hal::Executor::create(std::move(loaded)));
    TENON_TRY(outcome.executor->run(inputs_, outcome.outputs));
    return outcome;
  }

  hal::CompileRequest tested_;
  hal::CompileRequest reference_;
  std::span<const hal::Tensor> inputs_;
  hal::DevicePool devices_;
  StageTolerances tolerances_;
  std::vector<hal::Tensor> nudgedInputs_;
  std::set<std::string> warnings_;
};

hal::Result<> reportFinding(const Finding &finding, const StageTolerances &tolerances,
                            const hal::Target &host) {
  const auto &[value, departure, kernels] = finding;
  printField("node", describeNode(value.node));
  if (!kernels.empty())
    printField("computed", kernels);
  printField("error",
             fmt::format("{:.3g}, which is {:.3g} of the largest magnitude; the tolerance is {:g}",
                         departure.error, departure.share, tolerances.at(value.stage)));
  printField("elements", departure.description);
  return hal::fail("the result of {} departs from that on {}", describeNode(value.node),
                   host.name());
}

/// Agreement says nothing of a target that left all to the host.
hal::Result<> checkHasRun(std::span<const hal::Target> targets, const Comparison &comparison) {
  const auto hasRun = [&](const hal::Target &target) {
    return comparison.launches.contains(target.name());
  };
  if (comparison.launches.empty() || std::ranges::any_of(targets, hasRun))
    return {};
  return hal::fail(
      "there is nothing to compare, since no kernel ran on {}; `tenon explain` says why",
      targets.front().name());
}

hal::Result<> findDeparture(const DiffCommand &command) {
  TENON_TRY_ASSIGN(const Session session, Session::create(command.run.compile));
  TENON_TRY_ASSIGN(const Model model, session.open(command.run.model));
  if (model.artifact)
    return hal::fail("'{}' is compiled already, and a diff must compile it anew",
                     model.file.string());
  TENON_TRY(checkHasOneShape(model));
  const std::optional<hal::Target> host = session.registry().fallback();
  if (!host)
    return hal::fail("there is no plugin for the host to compare with");
  TENON_TRY_ASSIGN(const std::vector<hal::Tensor> inputs,
                   gatherInputs(model.inputSets, command.run.inputs,
                                command.run.randomInputs || command.run.inputs.empty()));

  TENON_TRY_ASSIGN(hal::CompileRequest tested, session.makeOnlyRequest());
  if (!tested.pins.empty() || !tested.dumpDirectory.empty())
    return hal::fail(
        "a diff compiles many parts of the model, so --pin and --dump-ir cannot apply");
  tested.model = model.file;
  for (const hal::DeclaredTensor &input : model.inputSets.front())
    tested.inputs.push_back(exactBindingOf(input, inputs[tested.inputs.size()]));
  const hal::CompileRequest reference{.model = model.file,
                                      .inputs = tested.inputs,
                                      .targets = {*host},
                                      .fusion = hal::FusionLevel::None,
                                      .cacheDirectory = tested.cacheDirectory};
  Differ differ(command, session.registry(), tested, reference, inputs);
  TENON_TRY_ASSIGN(const Comparison comparison, differ.search());

  if (comparison.first)
    return reportFinding(*comparison.first, differ.tolerances(), *host);
  TENON_TRY(checkHasRun(tested.targets, comparison));
  fmt::print("no departure from {} in {}: the largest error is {:.2g} of a result's magnitude, "
             "and the tolerance {:g}\n",
             host->name(), countOf(comparison.stages.size(), "node"), comparison.largestShare,
             differ.tolerances().at(kLastStage));
  for (const auto &[target, count] : comparison.launches)
    fmt::print("{} ran {}\n", target, countOf(count, "kernel"));
  return {};
}

} // namespace

hal::Result<> execute(const DiffCommand &command) {
  return findDeparture(command).map_error(withoutCulprit);
}

} // namespace tenon::cli
