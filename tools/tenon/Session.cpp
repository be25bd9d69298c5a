#include "tools/tenon/Session.h"

#include "tools/tenon/Console.h"
#include "tools/tenon/Inputs.h"

#include <algorithm>

namespace tenon::cli {
namespace {

bool canSimulateTiming(const hal::Program &program, const hal::Registry &registry) {
  return std::ranges::any_of(program.devices, [&](const hal::Program::Device &device) {
    const auto plugin = registry.plugin(device.plugin);
    return plugin && hal::Target{*plugin, device.machine}.honors(TENON_OPEN_TIMING_ONLY);
  });
}

hal::Result<> applyAll(hal::DeclaredTensors &inputs, std::span<const std::string> shapes) {
  for (const std::string &shape : shapes)
    TENON_TRY(hal::applyShapeOption(inputs, shape));
  return {};
}

} // namespace

hal::Result<hal::Registry> loadPlugins(const hal::Registry::Paths &libraries,
                                       std::vector<std::string> shunned) {
  TENON_TRY_ASSIGN(
      hal::Registry registry,
      hal::Registry::discover(libraries, hal::Registry::defaultDirectories(), std::move(shunned)));
  std::ranges::for_each(registry.problems(), printWarning);
  return registry;
}

hal::Error withoutCulprit(hal::Error error) {
  error.culprit.clear();
  return error;
}

Session::Session(CompileOptions options, hal::Registry registry)
    : options_(std::move(options)), registry_(std::move(registry)) {}

hal::Result<Session> Session::create(const CompileOptions &options) {
  TENON_TRY_ASSIGN(hal::Registry registry, loadPlugins(options.plugins, options.shunned));
  return Session(options, std::move(registry));
}

hal::Result<Model> Session::open(const std::filesystem::path &file) const {
  if (hal::isArtifactName(file))
    return openArtifact(file);
  TENON_TRY_ASSIGN(const hal::Compiler *compiler, hal::loadCompiler());
  TENON_TRY_ASSIGN(hal::Signature signature, compiler->inspect(file));
  TENON_TRY_ASSIGN(auto inputSets, hal::applyShapeOptions(signature.inputs, options_.shapes));
  return Model{file, std::move(inputSets), std::move(signature.outputs)};
}

hal::Result<Model> Session::openArtifact(const std::filesystem::path &file) const {
  TENON_TRY(hal::preferencesForArtifact(options_, file));
  Model model{file};
  TENON_TRY_ASSIGN(model.artifact, hal::Artifact::open(file));
  hal::Result<> misfit;
  for (const hal::Program &variant : model.artifact->variants()) {
    hal::Signature signature = hal::signatureOf(variant);
    model.outputs = std::move(signature.outputs);
    if (hal::Result<> fit = applyAll(signature.inputs, options_.shapes); !fit)
      misfit = std::move(fit);
    else if (std::ranges::count(model.inputSets, signature.inputs) == 0)
      model.inputSets.push_back(std::move(signature.inputs));
  }
  if (model.inputSets.empty())
    return tl::unexpected(misfit.error());
  return model;
}

hal::Result<hal::CompileRequest> Session::makeOnlyRequest() const {
  if (options_.targets.size() > 1)
    return hal::fail("--target is repeated, but this command makes no variants; to spread a model "
                     "over several targets, separate their names with commas");
  TENON_TRY_ASSIGN(auto requests, hal::makeRequests(options_, registry_));
  return std::move(requests.front());
}

hal::Result<std::vector<CompiledModel>>
Session::compile(const Model &model, std::span<const hal::Tensor> inputs) const {
  std::vector<CompiledModel> compiled;
  if (model.artifact) {
    for (const hal::Program &variant : model.artifact->variants())
      compiled.push_back({variant});
    return compiled;
  }
  TENON_TRY_ASSIGN(const auto requests, hal::makeRequests(options_, registry_));
  const Progress progress("Compiling");
  TENON_TRY_ASSIGN(auto compilations,
                   hal::compileVariants(model.file, requests, model.inputSets, inputs, printWarning)
                       .map_error(withoutCulprit));
  for (hal::Compilation &compilation : compilations)
    compiled.push_back({std::move(compilation.program), compilation.cachedExecutables,
                        compilation.seconds, std::move(compilation.stages)});
  return compiled;
}

hal::Result<Variants> Session::makeVariants(const Model &model, std::span<const hal::Tensor> inputs,
                                            const sdk::DeviceOptions &options) const {
  TENON_TRY_ASSIGN(hal::Preferences preferences,
                   model.artifact ? hal::preferencesForArtifact(options_, model.file)
                                  : hal::preferencesForCompiled(options_));
  Variants variants;
  TENON_TRY_ASSIGN(variants.compiled, compile(model, inputs));
  std::vector<hal::Program> programs;
  if (!model.artifact)
    std::ranges::transform(variants.compiled, std::back_inserter(programs),
                           &CompiledModel::program);
  variants.selector = std::make_unique<hal::Selector>(
      model.artifact.value_or(hal::Artifact(std::move(programs))),
      std::make_shared<hal::DevicePool>(registry_, options), std::move(preferences), printWarning);
  return variants;
}

hal::Result<> checkHasOneShape(const Model &model) {
  if (!model.artifact && model.inputSets.size() > 1)
    return hal::fail("--shape gives an input several shapes, which is for compiling an artifact");
  return {};
}

hal::Result<> ReadyModel::run(std::vector<hal::Tensor> &outputs, hal::RunProfile *profile) {
  return serve(variants.selector->run(inputs, outputs, profile));
}

hal::Result<> ReadyModel::serve(hal::Result<size_t> variant) {
  if (variant) {
    serving = *variant;
    return {};
  }
  const bool isPlacedHere = compiled().compileSeconds && compiled().program.targets.size() > 1;
  return tl::unexpected(isPlacedHere ? variant.error() : withoutCulprit(variant.error()));
}

hal::Result<ReadyModel> prepareToRun(const RunOptions &options, uint32_t recordFlags) {
  TENON_TRY_ASSIGN(const Session session, Session::create(options.compile));
  TENON_TRY_ASSIGN(const Model model, session.open(options.model));
  TENON_TRY(checkHasOneShape(model));
  ReadyModel ready;
  TENON_TRY_ASSIGN(ready.inputs, gatherInputs(model.inputSets, options.inputs,
                                              options.randomInputs || options.timingOnly));
  const uint32_t flags = recordFlags | (options.timingOnly ? TENON_OPEN_TIMING_ONLY : 0) |
                         (options.noChecker ? TENON_OPEN_UNCHECKED : 0);
  TENON_TRY_ASSIGN(ready.variants,
                   session.makeVariants(model, ready.inputs, {options.threads, flags}));
  TENON_TRY(ready.serve(ready.variants.selector->select(ready.inputs)));
  if (options.timingOnly && !canSimulateTiming(ready.compiled().program, session.registry()))
    return hal::fail("--timing-only needs a target that can simulate without values, and the model "
                     "runs on none");
  return ready;
}

} // namespace tenon::cli
