// A model of the C API: variants to select from, or a source that is compiled as calls need.
#pragma once

#include "hal/CompileOptions.h"
#include "hal/Runner.h"
#include "hal/Selector.h"
#include "hal/api/Handles.h"
#include "hal/api/Infos.h"

namespace tenon::hal::api {

/// <tenon/runtime.h> states the contracts.
class Model {
public:
  using Made = Result<std::shared_ptr<Model>>;

  static Made load(const TenonRuntime &runtime, const std::filesystem::path &file,
                   const CompileOptions &options);
  static Made compile(const TenonRuntime &runtime, const std::filesystem::path &file,
                      const CompileOptions &options);

  Model(std::unique_ptr<Selector> selector, Warn warn);
  Model(std::unique_ptr<Runner> runner, const Signature &signature, Warn warn);

  const Infos &infos() const { return infos_; }
  size_t currentVariant() const { return current_; }

  Result<> save(const std::filesystem::path &file) const;
  Result<> checkVariant(size_t index);
  Result<> chooseVariant(size_t index);
  Result<std::string> whyPassedOver(size_t index);

  /// The program that serves such inputs, which is compiled if need be. Without them: that of the
  /// last call, or the best variant.
  Result<Program> programFor(std::optional<std::span<const TenonTensor *const>> inputs);
  /// How many its calls have caused.
  size_t compilations() const { return runner_ ? runner_->compilations() : 0; }

  Result<> checkCall(std::span<const TenonTensor *const> inputs,
                     std::span<TenonTensor *const> outputs) const;
  /// For a call that was checked.
  Result<> run(std::span<const TenonTensor *const> inputs, std::span<TenonTensor *const> outputs);

private:
  Result<> checkIndex(size_t variant) const;
  Result<> run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs);
  Result<> runCompiling(std::span<const Tensor> inputs, std::vector<Tensor> &outputs);
  /// Warns of the first program with a fallback that a call gets.
  void noteFallbacks(const Program &program);

  /// One of these is null.
  std::unique_ptr<Selector> selector_;
  std::unique_ptr<Runner> runner_;
  Infos infos_;
  Warn warn_;
  std::atomic<size_t> current_ = TENON_NO_VARIANT;
  std::atomic<bool> hasWarnedOfFallback_ = false;
};

} // namespace tenon::hal::api
