// The way of a model from imported `tn` to a plan: the stages, in order.
#pragma once

#include "core/legalize/KernelCache.h"
#include "core/schedule/Scheduler.h"
#include "hal/Compiler.h"

#include <mlir/Pass/PassManager.h>

namespace tenon {

/// What the stages share. It must outlive their passes.
struct PipelineSettings {
  Backends backends;
  /// One for each backend.
  std::vector<Scheduler> schedulers;
  /// How many of the backends the user asked for. One more is the fallback.
  unsigned requestedCount = 0;
  hal::FusionLevel fusion = hal::FusionLevel::All;
  bool isInfluenced = true;
  hal::Search search = hal::Search::Quick;
  hal::Precision precision = hal::Precision::Fp32;
  std::optional<KernelCache> cache;

  /// Loads a backend for each of `targets`, and for `fallback` unless it is among them. The
  /// options above must be set by then.
  mlir::LogicalResult loadBackends(mlir::MLIRContext &context, llvm::ArrayRef<hal::Target> targets,
                                   const std::optional<hal::Target> &fallback);
};

struct Stage {
  llvm::StringLiteral name;
  llvm::StringLiteral summary;
  /// Adds the stage to passes that run on the model's module.
  void (*build)(mlir::OpPassManager &, const PipelineSettings &);
};

llvm::ArrayRef<Stage> pipelineStages();

/// Loads the dialects that the stages read or make, but for those of plugins.
void loadCoreDialects(mlir::MLIRContext &context);

/// Prints IR without the bytes of its weights.
mlir::OpPrintingFlags dumpFlags();

} // namespace tenon
