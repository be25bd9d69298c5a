// The tenon_model functions.

#include "hal/api/Flags.h"
#include "hal/api/Model.h"
#include "hal/api/Status.h"
#include "hal/api/Workers.h"

using namespace tenon::hal;
using namespace tenon::hal::api;

namespace {

TenonStatus make(decltype(Model::load) &open, const TenonRuntime *runtime, const char *path,
                 const char *const *options, TenonModel **model) {
  return guard([&]() -> Result<> {
    TENON_TRY(require({{"runtime", runtime}, {"path", path}, {"model", model}}));
    TENON_TRY_ASSIGN(const CompileOptions parsed, parseCompileFlags(options));
    TENON_TRY_ASSIGN(std::shared_ptr<Model> made, open(*runtime, path, parsed));
    *model = new TenonModel{std::move(made)};
    return {};
  });
}

/// `body` takes the model, and returns a Result<>.
template <typename Body>
TenonStatus withModel(const TenonModel *model, Body body) {
  return guard([&]() -> Result<> {
    TENON_TRY(require({{"model", model}}));
    return body(*model->model);
  });
}

struct AsyncCall {
  std::shared_ptr<Model> model;
  std::vector<const TenonTensor *> inputs;
  std::vector<TenonTensor *> outputs;
  TenonCompletion completion;
  void *context;

  void operator()() {
    const TenonStatus status = guard([&] { return model->run(inputs, outputs); });
    // The caller may exit as soon as it is told, so nothing must be left to tear down.
    model.reset();
    const std::string message = status == TENON_OK ? "" : tenon_last_error();
    completion(context, status, status == TENON_OK ? nullptr : message.c_str());
  }
};

} // namespace

TenonStatus tenon_model_load(TenonRuntime *runtime, const char *path, const char *const *options,
                             TenonModel **model) {
  return make(Model::load, runtime, path, options, model);
}

TenonStatus tenon_model_compile(TenonRuntime *runtime, const char *path, const char *const *options,
                                TenonModel **model) {
  return make(Model::compile, runtime, path, options, model);
}

TenonStatus tenon_model_save(const TenonModel *model, const char *path) {
  return withModel(model, [&](const Model &saved) -> Result<> {
    TENON_TRY(require({{"path", path}}));
    return saved.save(path);
  });
}

void tenon_model_release(TenonModel *model) {
  delete model;
}

size_t tenon_model_input_count(const TenonModel *model) {
  return model ? model->model->infos().inputs().size() : 0;
}

const TenonTensorInfo *tenon_model_input(const TenonModel *model, size_t index) {
  return index < tenon_model_input_count(model) ? model->model->infos().inputs()[index] : nullptr;
}

size_t tenon_model_output_count(const TenonModel *model) {
  return model ? model->model->infos().outputs().size() : 0;
}

const TenonTensorInfo *tenon_model_output(const TenonModel *model, size_t index) {
  return index < tenon_model_output_count(model) ? model->model->infos().outputs()[index] : nullptr;
}

size_t tenon_model_variant_count(const TenonModel *model) {
  return model ? model->model->infos().variants().size() : 0;
}

const TenonVariantInfo *tenon_model_variant(const TenonModel *model, size_t index) {
  return index < tenon_model_variant_count(model) ? &model->model->infos().variants()[index]
                                                  : nullptr;
}

TenonStatus tenon_model_check_variant(TenonModel *model, size_t index) {
  return withModel(model, [&](Model &checked) { return checked.checkVariant(index); });
}

TenonStatus tenon_model_choose_variant(TenonModel *model, size_t index) {
  return withModel(model, [&](Model &chooser) { return chooser.chooseVariant(index); });
}

size_t tenon_model_current_variant(const TenonModel *model) {
  return model ? model->model->currentVariant() : TENON_NO_VARIANT;
}

const char *tenon_model_why_passed_over(TenonModel *model, size_t index) {
  thread_local std::string reason;
  const TenonStatus status = withModel(model, [&](Model &asked) -> Result<> {
    TENON_TRY_ASSIGN(reason, asked.whyPassedOver(index));
    return {};
  });
  if (status != TENON_OK)
    return tenon_last_error();
  return reason.empty() ? nullptr : reason.c_str();
}

// NOLINTBEGIN(readability-identifier-naming): the parameters have the C header's names.
TenonStatus tenon_model_run(TenonModel *model, const TenonTensor *const *inputs, size_t input_count,
                            TenonTensor *const *outputs, size_t output_count) {
  return withModel(model, [&](Model &called) -> Result<> {
    TENON_TRY(called.checkCall({inputs, input_count}, {outputs, output_count}));
    return called.run({inputs, input_count}, {outputs, output_count});
  });
}

TenonStatus tenon_model_run_async(TenonModel *model, const TenonTensor *const *inputs,
                                  size_t input_count, TenonTensor *const *outputs,
                                  size_t output_count, TenonCompletion completion, void *context) {
  return withModel(model, [&](const Model &called) -> Result<> {
    if (!completion)
      return fail("'completion' is null");
    TENON_TRY(called.checkCall({inputs, input_count}, {outputs, output_count}));
    startJob(AsyncCall{model->model,
                       {inputs, inputs + input_count},
                       {outputs, outputs + output_count},
                       completion,
                       context});
    return {};
  });
}
// NOLINTEND(readability-identifier-naming)
