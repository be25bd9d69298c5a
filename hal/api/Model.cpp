#include "hal/api/Model.h"

#include "hal/api/Status.h"

namespace tenon::hal::api {
namespace {

Result<std::unique_ptr<Selector>> openArtifact(const TenonRuntime &runtime,
                                               const std::filesystem::path &file,
                                               const CompileOptions &options) {
  if (!options.shapes.empty())
    return fail("'{}' is compiled already, so --shape cannot apply", file.string());
  TENON_TRY_ASSIGN(Preferences preferences, preferencesForArtifact(options, file));
  TENON_TRY_ASSIGN(Artifact artifact, Artifact::open(file));
  return std::make_unique<Selector>(std::move(artifact), runtime.devices, std::move(preferences),
                                    runtime.warn);
}

Model::Made openSource(const TenonRuntime &runtime, const std::filesystem::path &file,
                       const CompileOptions &options) {
  TENON_TRY_ASSIGN(std::vector<CompileRequest> requests,
                   makeRequests(options, runtime.devices->registry()));
  TENON_TRY_ASSIGN(const Compiler *compiler, loadCompiler());
  TENON_TRY_ASSIGN(Signature signature, compiler->inspect(file));
  TENON_TRY_ASSIGN(const auto inputSets, applyShapeOptions(signature.inputs, options.shapes));
  if (requests.size() * inputSets.size() > 1)
    return fail(
        "repeating --target, or an input's --shape, makes variants; compile the model for that");
  signature.inputs = inputSets.front();
  requests.front().model = file;
  auto runner = std::make_unique<Runner>(*compiler, std::move(requests.front()), signature.inputs,
                                         runtime.devices, runtime.warn);
  return std::make_shared<Model>(std::move(runner), signature, runtime.warn);
}

template <typename Handle>
Result<> checkTensors(std::string_view kind, std::span<Handle *const> given,
                      std::span<const TenonTensorInfo *const> wanted) {
  if (given.size() != wanted.size())
    return fail("the model has {} {}{}, not {}", wanted.size(), kind, wanted.size() == 1 ? "" : "s",
                given.size());
  for (size_t index = 0; index < given.size(); ++index)
    if (!given.data() || !given[index])
      return fail("{} '{}' is null", kind, wanted[index]->name);
  return {};
}

template <typename Handle>
std::vector<Tensor> tensorsOf(std::span<Handle *const> handles) {
  std::vector<Tensor> tensors;
  tensors.reserve(handles.size());
  for (const TenonTensor *handle : handles)
    tensors.push_back(handle->tensor);
  return tensors;
}

} // namespace

Model::Made Model::load(const TenonRuntime &runtime, const std::filesystem::path &file,
                        const CompileOptions &options) {
  if (!isArtifactName(file))
    return openSource(runtime, file, options);
  TENON_TRY_ASSIGN(std::unique_ptr<Selector> selector, openArtifact(runtime, file, options));
  auto model = std::make_shared<Model>(std::move(selector), runtime.warn);
  TENON_TRY(model->chooseVariant(TENON_NO_VARIANT));
  return model;
}

Model::Made Model::compile(const TenonRuntime &runtime, const std::filesystem::path &file,
                           const CompileOptions &options) {
  if (isArtifactName(file))
    return fail("'{}' is compiled already", file.string());
  TENON_TRY_ASSIGN(const auto requests, makeRequests(options, runtime.devices->registry()));
  TENON_TRY_ASSIGN(const Compiler *compiler, loadCompiler());
  TENON_TRY_ASSIGN(const Signature signature, compiler->inspect(file));
  TENON_TRY_ASSIGN(const auto inputSets, applyShapeOptions(signature.inputs, options.shapes));
  TENON_TRY_ASSIGN(auto compilations, compileVariants(file, requests, inputSets, {}, runtime.warn));
  std::vector<Program> variants;
  for (Compilation &compilation : compilations)
    variants.push_back(std::move(compilation.program));
  auto selector = std::make_unique<Selector>(Artifact(std::move(variants)), runtime.devices,
                                             preferencesForCompiled(options), runtime.warn);
  return std::make_shared<Model>(std::move(selector), runtime.warn);
}

Model::Model(std::unique_ptr<Selector> selector, Warn warn)
    : selector_(std::move(selector)), infos_(selector_->variants()), warn_(std::move(warn)) {}

Model::Model(std::unique_ptr<Runner> runner, const Signature &signature, Warn warn)
    : runner_(std::move(runner)), infos_(signature), warn_(std::move(warn)) {}

Result<> Model::save(const std::filesystem::path &file) const {
  if (!selector_)
    return fail("the model has no variants to save; compile it instead of loading it");
  if (!isArtifactName(file))
    return fail("cannot save as '{}': the name must end in .tnn", file.string());
  TENON_TRY(selector_->artifact().checkAllData());
  return saveArtifact(selector_->variants(), file);
}

Result<> Model::checkIndex(size_t variant) const {
  if (variant >= infos_.variants().size())
    return fail("there is no variant {}: the model has {}", variant, infos_.variants().size());
  return {};
}

Result<> Model::checkVariant(size_t index) {
  TENON_TRY(checkIndex(index));
  return selector_->checkRunnable(index);
}

Result<> Model::chooseVariant(size_t index) {
  const bool isAutomatic = index == TENON_NO_VARIANT;
  TENON_TRY(checkIndex(isAutomatic ? 0 : index));
  TENON_TRY(selector_->choose(isAutomatic ? std::nullopt : std::optional(index)));
  TENON_TRY_ASSIGN(current_, selector_->select());
  return {};
}

Result<std::string> Model::whyPassedOver(size_t index) {
  TENON_TRY(checkIndex(index));
  if (current_ == TENON_NO_VARIANT) {
    TENON_TRY_ASSIGN(current_, selector_->select());
  }
  const size_t winner = current_;
  return index == winner ? "" : selector_->whyPassedOver(index, winner);
}

Result<Program> Model::programFor(std::optional<std::span<const TenonTensor *const>> inputs) {
  if (runner_ && !inputs)
    return fail("the model is compiled for the inputs that it gets, so it needs some");
  if (inputs)
    TENON_TRY(checkTensors("input", *inputs, infos_.inputs()));
  const std::vector<Tensor> tensors = inputs ? tensorsOf(*inputs) : std::vector<Tensor>();
  if (runner_) {
    TENON_TRY_ASSIGN(const std::shared_ptr<const Program> program, runner_->prepare(tensors));
    return *program;
  }
  TENON_TRY(selector_->artifact().checkAllData());
  if (inputs) {
    TENON_TRY_ASSIGN(current_, selector_->foresee(tensors));
  } else if (current_ == TENON_NO_VARIANT) {
    TENON_TRY_ASSIGN(current_, selector_->foresee());
  }
  return selector_->variants()[current_];
}

Result<> Model::checkCall(std::span<const TenonTensor *const> inputs,
                          std::span<TenonTensor *const> outputs) const {
  TENON_TRY(checkTensors("input", inputs, infos_.inputs()));
  for (size_t index = 0; index < inputs.size(); ++index)
    if (!inputs[index]->tensor.type.isValid())
      return fail("input '{}' is a tensor that no run has written", infos_.inputs()[index]->name);
  return checkTensors("output", outputs, infos_.outputs());
}

Result<> Model::run(std::span<const TenonTensor *const> inputs,
                    std::span<TenonTensor *const> outputs) {
  std::vector<Tensor> results = tensorsOf(outputs);
  TENON_TRY(run(tensorsOf(inputs), results));
  for (size_t index = 0; index < outputs.size(); ++index)
    outputs[index]->tensor.type = std::move(results[index].type);
  return {};
}

Result<> Model::run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs) {
  if (runner_)
    return runCompiling(inputs, outputs);
  TENON_TRY_ASSIGN(const size_t variant, selector_->run(inputs, outputs));
  current_ = variant;
  noteFallbacks(selector_->variants()[variant]);
  return {};
}

Result<> Model::runCompiling(std::span<const Tensor> inputs, std::vector<Tensor> &outputs) {
  TENON_TRY_ASSIGN(const std::shared_ptr<const Program> program, runner_->prepare(inputs));
  noteFallbacks(*program);
  return runner_->run(inputs, outputs);
}

void Model::noteFallbacks(const Program &program) {
  if (hasWarnedOfFallback_ ||
      std::ranges::none_of(program.refusals, &Program::Refusal::isFallback) ||
      hasWarnedOfFallback_.exchange(true))
    return;
  const std::vector<Fallback> fallbacks = fallbacksOf(program);
  const auto &[node, reason] = fallbacks.front();
  warn_(fmt::format("{} of the model's nodes fell back to the host, first {} '{}': {}",
                    fallbacks.size(), node.op, node.name, reason));
}

} // namespace tenon::hal::api
