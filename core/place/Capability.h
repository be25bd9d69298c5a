// Whether a backend can run a primitive. A plugin keeps no list of what it supports, which could
// disagree with its rules: the primitive is compiled by itself, and the rules decide.
#pragma once

#include "core/schedule/Scheduler.h"
#include "core/tn/Ops.h"

#include <llvm/ADT/StringMap.h>

namespace tenon {

/// The cast that widens `operand`, if that is a factor of a contraction or a convolution. The two
/// share a kernel, so a machine may take the product although it could not multiply the wide type.
tn::MapOp wideningOf(mlir::OpOperand &operand);

class Capability {
public:
  /// Why the backend declines; nothing if it accepts.
  using Refusal = std::optional<std::string>;

  explicit Capability(const Scheduler &scheduler)
      : scheduler_(scheduler), backend_(scheduler.advisor().backend()) {}

  /// Fails, with an error, only if the plugin is at fault.
  mlir::FailureOr<Refusal> refusalOf(mlir::Operation *primitive);

private:
  Refusal whyNoSchedule(mlir::ModuleOp kernel) const;
  mlir::FailureOr<Refusal> compileOnTrial(mlir::ModuleOp trial) const;

  const Scheduler &scheduler_;
  const Backend &backend_;
  /// By the text of the trial, so that a model's repeated layers are tried once.
  llvm::StringMap<Refusal> verdicts_;
};

} // namespace tenon
