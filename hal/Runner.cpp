#include "hal/Runner.h"

#include "hal/Arguments.h"
#include "hal/Declarations.h"
#include "hal/Failover.h"
#include "hal/Storage.h"

#include <algorithm>
#include <utility>

namespace tenon::hal {
namespace {

/// Each holds an arena, and perhaps its own packed weights.
constexpr size_t kMostVariants = 8;

/// Whether `wide` takes every call that `narrow` does.
bool covers(const Program &wide, const Program &narrow) {
  const auto includes = [](const Dimension &outer, const Dimension &inner) {
    const SizeRange sizes = sizesOf(inner);
    return sizesOf(outer).contains(sizes.least) && sizesOf(outer).contains(sizes.bound);
  };
  const auto coversInput = [&](const Program::Input &outer, const Program::Input &inner) {
    return (!outer.requiredValue || outer.requiredValue == inner.requiredValue) &&
           std::ranges::equal(*declare(wide, outer).shape, *declare(narrow, inner).shape, includes);
  };
  return std::ranges::equal(wide.inputs, narrow.inputs, coversInput);
}

Result<std::vector<Tensor>> copyAllToHost(std::span<const Tensor> tensors) {
  std::vector<Tensor> copies;
  for (const Tensor &tensor : tensors) {
    TENON_TRY_ASSIGN(copies.emplace_back(), copyToHost(tensor));
  }
  return copies;
}

/// The least time, for a file that is missing.
std::filesystem::file_time_type lastChangeOf(const std::filesystem::path &file) {
  std::error_code ignored;
  return std::filesystem::last_write_time(file, ignored);
}

} // namespace

Runner::Runner(const Compiler &compiler, CompileRequest request, std::vector<DeclaredTensor> inputs,
               std::shared_ptr<DevicePool> devices, Warn warn)
    : compiler_(&compiler), devices_(std::move(devices)), warn_(std::move(warn)),
      request_(std::move(request)), policy_(std::move(inputs)) {
  sources_.emplace_back(request_.model, lastChangeOf(request_.model));
  for (const std::filesystem::path &library : request_.operators)
    sources_.emplace_back(library, lastChangeOf(library));
}

Result<> Runner::checkSources() const {
  for (const auto &[file, time] : sources_)
    if (lastChangeOf(file) != time)
      return fail("these inputs need a compilation, but '{}' was changed or removed after the "
                  "model was loaded",
                  file.string());
  return {};
}

Result<std::shared_ptr<const Program>> Runner::prepare(std::span<const Tensor> inputs) {
  TENON_TRY_ASSIGN(const Shared variant, obtain(inputs));
  return std::shared_ptr<const Program>(variant, &variant->program);
}

Result<> Runner::run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs) {
  TENON_TRY_ASSIGN(Shared variant, obtain(inputs));
  TENON_TRY(checkOutputs(variant->program, outputs));
  Result<> outcome = run(*variant, inputs, outputs);
  if (outcome)
    return outcome;
  const bool hasDropped = drop(outcome.error());
  if (overwritesInput(inputs, outputs) || !(hasDropped || variant->isGuess))
    return outcome;
  if (hasDropped)
    return run(inputs, outputs);
  // Bounds can fail a call that the model allows: they rule out some ways to broadcast, for one.
  TENON_TRY_ASSIGN(variant, obtain(inputs, &outcome.error()));
  return run(*variant, inputs, outputs);
}

Warn Runner::deferWarning() {
  return [this](const std::string &warning) { warnings_.push_back(warning); };
}

bool Runner::drop(const Error &cause) {
  const std::scoped_lock lock(compiling_, mutex_);
  if (!dropCulprit(request_, cause, deferWarning()))
    return false;
  variants_.clear();
  return true;
}

Runner::Shared Runner::find(std::span<const Tensor> inputs, bool mayBeGuess) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(variants_, [&](const Shared &variant) {
    return (mayBeGuess || !variant->isGuess) && takesInputs(variant->program, inputs);
  });
  if (found == variants_.end())
    return nullptr;
  variants_.splice(variants_.begin(), variants_, found);
  return variants_.front();
}

Result<Runner::Shared> Runner::obtain(std::span<const Tensor> inputs, const Error *cause) {
  if (Shared variant = find(inputs, /*mayBeGuess=*/!cause))
    return variant;
  std::unique_lock lock(compiling_);
  // Another thread may have compiled it meanwhile.
  if (Shared variant = find(inputs, /*mayBeGuess=*/!cause))
    return variant;
  TENON_TRY(policy_.check(inputs));
  TENON_TRY(checkSources());
  TENON_TRY_ASSIGN(const std::vector<Tensor> values, copyAllToHost(inputs));
  Result<Shared> variant = cause ? specialize(values, *cause) : generalize(values);
  const std::vector<std::string> warnings = std::exchange(warnings_, {});
  lock.unlock();
  std::ranges::for_each(warnings, warn_);
  return variant;
}

Result<> Runner::run(Variant &variant, std::span<const Tensor> inputs,
                     std::vector<Tensor> &outputs) {
  std::unique_lock lock(mutex_);
  if (!variant.executors) {
    TENON_TRY_ASSIGN(variant.executors, ExecutorPool::create(variant.program, *devices_));
  }
  const std::shared_ptr<ExecutorPool> executors = variant.executors;
  lock.unlock();
  Result<> outcome = executors->run(inputs, outputs);
  if (!outcome && outcome.error().status == TENON_ERROR_DEVICE_LOST) {
    lock.lock();
    variant.executors.reset();
  }
  return outcome;
}

Result<Runner::Shared> Runner::generalize(std::span<const Tensor> inputs) {
  if (!takeBoundedShapes(request_.targets))
    return compile(policy_.specialize(inputs), /*isGuess=*/false);
  const auto judge = [this](const ShapePolicy::Bindings &bindings) {
    request_.inputs = bindings;
    return compiler_->canImport(request_);
  };
  TENON_TRY_ASSIGN(ShapePolicy::Choice choice, policy_.choose(inputs, judge));
  warnings_.insert(warnings_.end(), choice.notes.begin(), choice.notes.end());
  Result<Shared> variant = compile(std::move(choice.bindings), choice.isGuess);
  return !variant && choice.isGuess ? specialize(inputs, variant.error()) : variant;
}

Result<Runner::Shared> Runner::specialize(std::span<const Tensor> inputs, const Error &cause) {
  warnings_.push_back("compiling for the sizes of this call alone, since bounded ones failed: " +
                      cause.message);
  return compile(policy_.specialize(inputs), /*isGuess=*/false);
}

Result<Runner::Shared> Runner::compile(ShapePolicy::Bindings bindings, bool isGuess) {
  request_.inputs = std::move(bindings);
  TENON_TRY_ASSIGN(Compilation compilation, compileOrDrop(*compiler_, request_, deferWarning()));
  ++compilations_;

  const std::scoped_lock lock(mutex_);
  variants_.remove_if(
      [&](const Shared &variant) { return covers(compilation.program, variant->program); });
  if (variants_.size() == kMostVariants)
    variants_.pop_back();
  return variants_.emplace_front(
      std::make_shared<Variant>(Variant{std::move(compilation.program), isGuess}));
}

} // namespace tenon::hal
