// A sample, compiled for the target under test and ready to run.
#pragma once

#include "hal/Compiler.h"
#include "hal/Executor.h"
#include "tools/tenon/conformance/Check.h"
#include "tools/tenon/conformance/Sample.h"

namespace tenon::cli::conformance {

/// It keeps its model and inputs in the examiner's case folder, as `tenon check` reads them.
class Trial {
public:
  /// A plugin that is at fault fails the check.
  Trial(Examiner &examiner, const Family &family, TenonElementType type, int64_t size);

  /// Why the target runs none of it. If there is a reason, nothing else may be called.
  const Exemption &exemption() const { return exemption_; }
  const hal::Program &program() const { return program_; }

  /// Empty if the output is right, and otherwise what is wrong with it.
  std::string judge();
  /// What the target's launches take together, at the best of a few runs.
  double measureNanoseconds();
  double predictedNanoseconds() const;

private:
  bool isOnTarget(const hal::Program::Step &step) const;
  Exemption compile(bool mayFallBack);
  void save(const std::string &name, const hal::Tensor &tensor) const;
  double allowedError(const hal::Tensor &expected) const;

  Examiner &examiner_;
  Sample sample_;
  const hal::Compiler *compiler_;
  hal::CompileRequest request_;
  hal::Program program_;
  std::optional<hal::Executor> executor_;
  Exemption exemption_;
};

} // namespace tenon::cli::conformance
