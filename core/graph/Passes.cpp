#include "core/graph/Passes.h"

#include <mlir/Transforms/Passes.h>

namespace tenon {
namespace {
#define GEN_PASS_REGISTRATION
#include "core/graph/Passes.h.inc"
} // namespace

void buildGraphPipeline(mlir::OpPassManager &passes, const GraphOptions &options) {
  passes.addPass(createEraseStorageTypes());
  passes.addPass(createHoistInvariants());
  // Before folding, which would dequantize small weights and biases.
  passes.addPass(createHoistQuantization());
  passes.addPass(createFormIntegerProducts({options.inFixedPoint}));
  passes.addPass(createFoldConstants());
  // Before simplifying, which turns some transposes into reshapes that no longer cancel.
  passes.addPass(createSinkTransposes());
  // After the transposes, which stop at composites.
  if (options.inFixedPoint)
    passes.addPass(createFormIntegerLayers());
  passes.addPass(createSimplifyViews());
  passes.addPass(createFoldConstants());
  passes.addPass(createSimplifyArithmetic());
  passes.addPass(createFoldScales());
  if (options.mergesProducts)
    passes.addPass(createMergeSiblingProducts());
  // Arithmetic that went away may have left views side by side.
  passes.addPass(createSimplifyViews());
  passes.addPass(createFoldConstants());
  passes.addPass(mlir::createCSEPass());
  // After the transposes, which stop at composites, and once each formula has few spellings.
  passes.addPass(createRecognizeComposites());
  // After the scales, so that each weight is rounded once.
  if (options.precision) {
    passes.addPass(createReducePrecision(*options.precision));
    passes.addPass(createFoldConstants());
  }
  // After the precision, which is decided on the plain form.
  if (options.chunks)
    passes.addPass(createChunkAttention(*options.chunks));
  // After the last folding, which would widen the weights.
  passes.addPass(createWidenProducts());
}

void registerGraphPasses() {
  registerTnPasses();
}

} // namespace tenon
