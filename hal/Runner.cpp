#include "hal/Runner.h"

#include "hal/Arguments.h"
#include "hal/Declarations.h"

#include <algorithm>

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

} // namespace

bool takeBoundedShapes(std::span<const Target> targets) {
  return std::ranges::all_of(targets, [](const Target &target) {
    return target.machine.hasFlags(TENON_MACHINE_BOUNDED_SHAPES);
  });
}

Runner::Runner(const Compiler &compiler, CompileRequest request, std::vector<DeclaredTensor> inputs,
               Registry registry, const sdk::DeviceOptions &options)
    : compiler_(&compiler), request_(std::move(request)), policy_(std::move(inputs)),
      registry_(std::move(registry)), options_(options) {}

Result<> Runner::prepare(std::span<const Tensor> inputs) {
  if (select(inputs, /*mayBeGuess=*/true))
    return {};
  TENON_TRY(policy_.check(inputs));
  if (!takeBoundedShapes(request_.targets))
    return compile(policy_.specialize(inputs), /*isGuess=*/false);

  const auto judge = [this](const ShapePolicy::Bindings &bindings) {
    request_.inputs = bindings;
    return compiler_->canImport(request_);
  };
  TENON_TRY_ASSIGN(ShapePolicy::Choice choice, policy_.choose(inputs, judge));
  warnings_.insert(warnings_.end(), choice.notes.begin(), choice.notes.end());
  Result<> outcome = compile(std::move(choice.bindings), choice.isGuess);
  return !outcome && choice.isGuess ? specialize(inputs, outcome.error()) : outcome;
}

Result<> Runner::run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs) {
  TENON_TRY(prepare(inputs));
  Result<> outcome = runFront(inputs, outputs);
  if (outcome || !variants_.front().isGuess)
    return outcome;
  // Bounds can fail a call that the model allows: they rule out some ways to broadcast, for one.
  TENON_TRY(specialize(inputs, outcome.error()));
  return runFront(inputs, outputs);
}

bool Runner::select(std::span<const Tensor> inputs, bool mayBeGuess) {
  const auto found = std::ranges::find_if(variants_, [&](const Variant &variant) {
    return (mayBeGuess || !variant.isGuess) && checkInputs(variant.program, inputs);
  });
  if (found == variants_.end())
    return false;
  variants_.splice(variants_.begin(), variants_, found);
  return true;
}

Result<> Runner::compile(ShapePolicy::Bindings bindings, bool isGuess) {
  request_.inputs = std::move(bindings);
  TENON_TRY_ASSIGN(Compilation compilation, compiler_->compile(request_));
  ++compilations_;
  warnings_.insert(warnings_.end(), compilation.warnings.begin(), compilation.warnings.end());
  variants_.remove_if(
      [&](const Variant &variant) { return covers(compilation.program, variant.program); });
  if (variants_.size() == kMostVariants)
    variants_.pop_back();
  variants_.push_front({std::move(compilation.program), isGuess});
  return {};
}

Result<> Runner::specialize(std::span<const Tensor> inputs, const Error &cause) {
  if (select(inputs, /*mayBeGuess=*/false))
    return {};
  warnings_.push_back("compiling for the sizes of this call alone, since bounded ones failed: " +
                      cause.message);
  return compile(policy_.specialize(inputs), /*isGuess=*/false);
}

Result<> Runner::runFront(std::span<const Tensor> inputs, std::vector<Tensor> &outputs) {
  Variant &variant = variants_.front();
  if (!variant.executor) {
    TENON_TRY_ASSIGN(variant.executor, Executor::create(variant.program, registry_, options_));
  }
  return variant.executor->run(inputs, outputs);
}

} // namespace tenon::hal
