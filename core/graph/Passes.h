// The graph stage: rewrites of `tn` that pay on every target.
#pragma once

#include <mlir/IR/BuiltinOps.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassManager.h>

namespace tenon {

#define GEN_PASS_DECL
#include "core/graph/Passes.h.inc"

/// What the stage does differently for different targets.
struct GraphOptions {
  /// Without these, f32 stays f32.
  std::optional<ReducePrecisionOptions> precision;
  /// Whether quantized layers compute without floats.
  bool inFixedPoint = false;
  /// Whether a kernel costs so much to start that products should be few and wide.
  bool mergesProducts = false;
  /// Without these, attention takes all its keys at once.
  std::optional<ChunkAttentionOptions> chunks;
};

/// Adds the whole stage to `passes`, which runs on a module.
void buildGraphPipeline(mlir::OpPassManager &passes, const GraphOptions &options);

/// Makes each pass of the stage available by name.
void registerGraphPasses();

} // namespace tenon
