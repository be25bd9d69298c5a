#include "tools/tenon/Session.h"

#include "hal/Artifact.h"
#include "hal/Files.h"
#include "tools/tenon/Console.h"
#include "tools/tenon/Inputs.h"
#include "tools/tenon/Settings.h"
#include "tools/tenon/Stopwatch.h"

#include <algorithm>

namespace tenon::cli {
namespace {

constexpr std::string_view kAutomaticTarget = "auto";

bool containsTarget(const std::vector<hal::Target> &targets, const std::string &name) {
  return std::ranges::find(targets, name, &hal::Target::name) != targets.end();
}

hal::Result<std::vector<hal::InputBinding>> makeBindings(const DeclaredTensors &declared,
                                                         std::span<const hal::Tensor> inputs,
                                                         bool keepsRanges) {
  std::vector<hal::InputBinding> bindings;
  for (const hal::DeclaredTensor &input : declared) {
    const hal::Tensor *given = inputs.empty() ? nullptr : &inputs[bindings.size()];
    if (!given && isOpen(input))
      return hal::fail("input '{0}' is {1}; give its sizes with --shape {0}=SHAPE", input.name,
                       describeType(input));
    bindings.push_back(given && !keepsRanges ? hal::exactBindingOf(input, *given)
                                             : hal::bindingOf(input, given));
  }
  return bindings;
}

hal::Result<hal::Compilation> runCompiler(const hal::CompileRequest &request) {
  Progress progress("Compiling");
  TENON_TRY_ASSIGN(const hal::Compiler *compiler, hal::loadCompiler());
  return compiler->compile(request);
}

} // namespace

hal::Result<hal::Registry> loadPlugins(const hal::Registry::Paths &libraries) {
  TENON_TRY_ASSIGN(hal::Registry registry, hal::Registry::discover(libraries));
  std::ranges::for_each(registry.problems(), printWarning);
  return registry;
}

Session::Session(CompileOptions options, hal::Registry registry)
    : options_(std::move(options)), registry_(std::move(registry)) {}

hal::Result<Session> Session::create(const CompileOptions &options) {
  if (options.targets.size() > 1)
    return hal::fail("--target is repeated, but a compiled model has only one variant; to spread a "
                     "model over several targets, separate their names with commas");

  TENON_TRY_ASSIGN(hal::Registry registry, loadPlugins(options.plugins));
  Session session(options, std::move(registry));
  if (!options.targets.empty() && options.targets.front() != kAutomaticTarget) {
    TENON_TRY_ASSIGN(session.namedTargets_, session.registry_.resolveList(options.targets.front()));
  }
  return session;
}

hal::Result<Model> Session::open(const std::filesystem::path &file) const {
  Model model{file};
  if (file.extension() == ".tnn") {
    TENON_TRY_ASSIGN(model.artifact, hal::loadArtifact(file));
    if (hal::Result<> fit = checkOptionsFit(*model.artifact); !fit)
      return hal::fail("'{}' is compiled already, {}", file.string(), fit.error().message);
    model.signature = signatureOf(*model.artifact);
  } else {
    TENON_TRY_ASSIGN(const hal::Compiler *compiler, hal::loadCompiler());
    TENON_TRY_ASSIGN(model.signature, compiler->inspect(file));
  }
  TENON_TRY(applyShapeOptions(model.signature.inputs, options_.shapes));
  return model;
}

/// An option that an artifact cannot honour is an error, since ignoring it would mislead.
hal::Result<> Session::checkOptionsFit(const hal::Program &artifact) const {
  const std::pair<bool, std::string_view> compilerOptions[] = {
      {options_.fusion.has_value(), "--fusion"},
      {options_.noInfluence, "--no-influence"},
      {options_.search.has_value(), "--search"},
      {options_.precision.has_value(), "--precision"},
      {!options_.dumpDirectory.empty(), "--dump-ir"},
  };
  for (const auto &[isGiven, name] : compilerOptions)
    if (isGiven)
      return hal::fail("so {} cannot apply", name);
  if (!options_.targetOptions.empty())
    return hal::fail("so --option cannot apply; recompile the model with it");
  bool fellBack = !artifact.fallbacks.empty();
  if (options_.noFallback && fellBack)
    return hal::fail("with a fallback for {}, which --no-fallback forbids",
                     artifact.fallbacks.front().node.op);
  for (const hal::Program::Device &device : artifact.devices) {
    bool isFallback = fellBack && device.machine.kind == TENON_DEVICE_HOST;
    if (!namedTargets_.empty() && !isFallback && !containsTarget(namedTargets_, targetName(device)))
      return hal::fail("for {} and not for {}", targetName(device), options_.targets.front());
    const auto named = std::ranges::find(namedTargets_, targetName(device), &hal::Target::name);
    // A simulator would run as the machine that the artifact holds, not as the one named.
    if (named != namedTargets_.end() && device.machine.kind == TENON_DEVICE_SIMULATOR &&
        named->machine != device.machine)
      return hal::fail("for another description of {}; recompile the model, or leave out --target "
                       "to simulate the one that it holds",
                       named->name());
  }
  return {};
}

hal::Result<hal::CompileRequest> Session::makeRequest(const Model &model) const {
  hal::CompileRequest request{model.file};
  request.targets = namedTargets_;
  if (request.targets.empty()) {
    TENON_TRY_ASSIGN(request.targets, registry_.resolveList(kAutomaticTarget));
  }
  std::optional<hal::Target> host = registry_.fallback();
  if (host && !options_.noFallback && !containsTarget(request.targets, host->name()))
    request.fallback = host;
  request.fusion = options_.fusion.value_or(request.fusion);
  request.isInfluenced = !options_.noInfluence;
  request.search = options_.search.value_or(request.search);
  request.precision = options_.precision.value_or(request.precision);
  request.cacheDirectory = hal::cacheDirectory();
  request.dumpDirectory = options_.dumpDirectory;
  std::vector<TargetSetting> settings;
  for (const std::string &option : options_.targetOptions) {
    TENON_TRY_ASSIGN(settings.emplace_back(),
                     hal::withContext(parseSetting(request, option), "--option {}", option));
  }
  TENON_TRY(applySettings(request, settings));
  return request;
}

hal::Result<hal::CompileRequest> Session::makeRequest(const Model &model,
                                                      std::span<const hal::Tensor> inputs) const {
  TENON_TRY_ASSIGN(hal::CompileRequest request, makeRequest(model));
  TENON_TRY_ASSIGN(request.inputs, makeBindings(model.signature.inputs, inputs,
                                                hal::takeBoundedShapes(request.targets)));
  return request;
}

hal::Result<CompiledModel> Session::compile(const Model &model,
                                            std::span<const hal::Tensor> inputs) const {
  if (model.artifact)
    return CompiledModel{*model.artifact};

  TENON_TRY_ASSIGN(const hal::CompileRequest request, makeRequest(model, inputs));
  Stopwatch stopwatch;
  TENON_TRY_ASSIGN(hal::Compilation compilation, runCompiler(request));
  std::ranges::for_each(compilation.warnings, printWarning);
  return CompiledModel{std::move(compilation.program), compilation.cachedExecutables,
                       stopwatch.seconds(), std::move(compilation.stages)};
}

hal::Result<hal::Executor> Session::load(const hal::Program &program,
                                         const sdk::DeviceOptions &options) const {
  return hal::Executor::create(program, registry_, options);
}

bool Session::honors(const hal::Program &program, uint32_t openFlag) const {
  return std::ranges::any_of(program.devices, [&](const hal::Program::Device &device) {
    const auto plugin = registry_.plugin(device.plugin);
    return plugin && hal::Target{*plugin, device.machine}.honors(openFlag);
  });
}

hal::Result<hal::Runner> Session::makeRunner(const Model &model, uint32_t threads) const {
  TENON_TRY_ASSIGN(hal::CompileRequest request, makeRequest(model));
  TENON_TRY_ASSIGN(const hal::Compiler *compiler, hal::loadCompiler());
  return hal::Runner(*compiler, std::move(request), model.signature.inputs, registry_, {threads});
}

hal::Result<ReadyModel> prepareToRun(const RunOptions &options, uint32_t recordFlags) {
  TENON_TRY_ASSIGN(Session session, Session::create(options.compile));
  TENON_TRY_ASSIGN(Model model, session.open(options.model));
  TENON_TRY_ASSIGN(std::vector<hal::Tensor> inputs,
                   gatherInputs(model.signature.inputs, options.inputs,
                                options.randomInputs || options.timingOnly));
  TENON_TRY_ASSIGN(CompiledModel compiled, session.compile(model, inputs));
  if (options.timingOnly && !session.honors(compiled.program, TENON_OPEN_TIMING_ONLY))
    return hal::fail("--timing-only needs a target that can simulate without values, and the model "
                     "runs on none");
  const uint32_t flags = recordFlags | (options.timingOnly ? TENON_OPEN_TIMING_ONLY : 0) |
                         (options.noChecker ? TENON_OPEN_UNCHECKED : 0);
  TENON_TRY_ASSIGN(hal::Executor executor,
                   session.load(compiled.program, {options.threads, flags}));
  return ReadyModel{std::move(compiled), std::move(inputs), std::move(executor)};
}

std::string targetName(const hal::Program::Device &device) {
  const std::string &variant = device.machine.variant;
  return variant.empty() ? device.plugin : fmt::format("{}:{}", device.plugin, variant);
}

} // namespace tenon::cli
