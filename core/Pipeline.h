// The way of a model from imported `tn` to a plan: the stages, in order.
#pragma once

#include "core/legalize/KernelCache.h"
#include "core/place/Wishes.h"
#include "core/schedule/Scheduler.h"
#include "hal/Compiler.h"

#include <mlir/Pass/PassManager.h>

namespace tenon {

/// What the stages share. It must outlive their passes.
struct PipelineSettings {
  Backends backends;
  /// One for each backend.
  std::vector<Scheduler> schedulers;
  Wishes wishes;
  hal::FusionLevel fusion = hal::FusionLevel::All;
  hal::Search search = hal::Search::Quick;
  hal::Precision precision = hal::Precision::Fp32;
  std::optional<KernelCache> cache;

  /// Takes the request's options, and loads a backend for each of its targets, its fallback and its
  /// pins.
  mlir::LogicalResult load(mlir::MLIRContext &context, const hal::CompileRequest &request);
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
