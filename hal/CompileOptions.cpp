#include "hal/CompileOptions.h"

#include "hal/Failover.h"
#include "hal/Files.h"
#include "hal/TargetSettings.h"
#include "hal/Text.h"

namespace tenon::hal {
namespace {

Result<std::optional<Target>> resolveFallback(const CompileOptions &options,
                                              const Registry &registry) {
  if (options.noFallback && !options.fallback.empty())
    return fail("--fallback and --no-fallback contradict each other");
  if (options.noFallback)
    return std::nullopt;
  if (options.fallback.empty())
    return registry.fallback();
  return withContext(registry.resolve(options.fallback), "--fallback");
}

/// A plugin's name means the one of its targets that the request has already.
Result<Pin> parsePin(const CompileRequest &request, const Registry &registry,
                     std::string_view text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string_view::npos || equals == 0)
    return fail("write it as PATTERN=TARGET");
  const std::string pattern(text.substr(0, equals));
  const std::string_view name = text.substr(equals + 1);
  for (const Target &target : allTargetsOf(request))
    if (name == target.name() || name == target.plugin->name())
      return Pin{pattern, target};
  TENON_TRY_ASSIGN(Target target, registry.resolve(name));
  return Pin{pattern, std::move(target)};
}

Result<CompileRequest> makeRequest(const CompileOptions &options, const Registry &registry,
                                   std::string_view targets) {
  CompileRequest request;
  TENON_TRY_ASSIGN(request.targets, registry.resolveList(targets));
  TENON_TRY_ASSIGN(request.fallback, resolveFallback(options, registry));
  for (const std::string &text : options.pins) {
    TENON_TRY_ASSIGN(Pin pin, withContext(parsePin(request, registry, text), "--pin {}", text));
    request.pins.push_back(std::move(pin));
  }
  request.operators = options.operators;
  request.objective = options.objective.value_or(request.objective);
  request.fusion = options.fusion.value_or(request.fusion);
  request.isInfluenced = !options.noInfluence;
  request.search = options.search.value_or(request.search);
  request.precision = options.precision.value_or(request.precision);
  request.cacheDirectory = cacheDirectory();
  request.dumpDirectory = options.dumpDirectory;
  return request;
}

Result<> configure(std::span<CompileRequest> requests, std::span<const std::string> options) {
  std::vector<Target> targets;
  for (const CompileRequest &request : requests)
    std::ranges::move(allTargetsOf(request), std::back_inserter(targets));
  std::vector<TargetSetting> settings;
  for (const std::string &option : options) {
    TENON_TRY_ASSIGN(settings.emplace_back(),
                     withContext(parseTargetSetting(targets, option), "--option {}", option));
  }
  for (CompileRequest &request : requests)
    TENON_TRY(applySettings(request, settings));
  return {};
}

std::string namesOf(std::span<const Target> targets) {
  std::vector<std::string> names;
  std::ranges::transform(targets, std::back_inserter(names), &Target::name);
  return fmt::to_string(fmt::join(names, ","));
}

} // namespace

Result<std::vector<CompileRequest>> makeRequests(const CompileOptions &options,
                                                 const Registry &registry) {
  std::vector<std::string> lists = options.targets;
  if (lists.empty())
    lists.emplace_back(kAutomaticTarget);
  std::vector<CompileRequest> requests;
  for (const std::string &list : lists) {
    TENON_TRY_ASSIGN(CompileRequest request, makeRequest(options, registry, list));
    if (std::ranges::count(requests, request.targets, &CompileRequest::targets) != 0)
      return fail("--target names {} twice", namesOf(request.targets));
    requests.push_back(std::move(request));
  }
  TENON_TRY(configure(requests, options.targetOptions));
  return requests;
}

Result<> bindInputs(CompileRequest &request, const DeclaredTensors &declared,
                    std::span<const Tensor> given) {
  request.inputs.clear();
  for (const DeclaredTensor &input : declared) {
    const Tensor *tensor = given.empty() ? nullptr : &given[request.inputs.size()];
    if (!tensor && isOpen(input))
      return fail("input '{0}' is {1}; give its sizes with --shape {0}=SHAPE", input.name,
                  describeType(input));
    request.inputs.push_back(tensor && !takeBoundedShapes(request.targets)
                                 ? exactBindingOf(input, *tensor)
                                 : bindingOf(input, tensor));
  }
  return {};
}

Result<std::vector<Compilation>> compileVariants(const std::filesystem::path &model,
                                                 std::span<const CompileRequest> requests,
                                                 std::span<const DeclaredTensors> inputSets,
                                                 std::span<const Tensor> given, const Warn &warn) {
  TENON_TRY_ASSIGN(const Compiler *compiler, loadCompiler());
  const bool isAlone = requests.size() * inputSets.size() == 1;
  std::vector<Compilation> compilations;
  for (const CompileRequest &common : requests) {
    for (const DeclaredTensors &inputs : inputSets) {
      const size_t index = compilations.size();
      CompileRequest request = common;
      request.model = model;
      TENON_TRY(bindInputs(request, inputs, given));
      if (!isAlone && !request.dumpDirectory.empty())
        request.dumpDirectory /= fmt::format("variant-{}", index);
      Result<Compilation> compiled = compileOrDrop(*compiler, request, warn);
      if (!isAlone)
        compiled =
            withContext(std::move(compiled), "variant {} ({})", index, namesOf(request.targets));
      TENON_TRY_ASSIGN(compilations.emplace_back(), std::move(compiled));
    }
  }
  return compilations;
}

Result<Preferences> preferencesForArtifact(const CompileOptions &options,
                                           const std::filesystem::path &file) {
  const std::pair<bool, std::string_view> compilerOptions[] = {
      {!options.fallback.empty(), "--fallback"},      {!options.pins.empty(), "--pin"},
      {!options.targetOptions.empty(), "--option"},   {options.fusion.has_value(), "--fusion"},
      {options.noInfluence, "--no-influence"},        {options.search.has_value(), "--search"},
      {options.precision.has_value(), "--precision"}, {!options.dumpDirectory.empty(), "--dump-ir"},
      {!options.operators.empty(), "--operators"},
  };
  for (const auto &[isGiven, name] : compilerOptions)
    if (isGiven)
      return fail("'{}' is compiled already, so {} cannot apply; recompile the model with it",
                  file.string(), name);

  Preferences preferences{.objective = options.objective.value_or(Objective::Latency),
                          .noFallback = options.noFallback};
  if (std::ranges::count(options.targets, kAutomaticTarget) != 0)
    return preferences;
  for (const std::string &list : options.targets)
    for (const std::string_view name : splitList(list))
      preferences.targets.emplace_back(name);
  preferences.wantsStandIns = !preferences.targets.empty();
  return preferences;
}

Preferences preferencesForCompiled(const CompileOptions &options) {
  return {.objective = options.objective.value_or(Objective::Latency), .wantsStandIns = true};
}

} // namespace tenon::hal
