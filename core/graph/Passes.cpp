#include "core/graph/Passes.h"

#include <mlir/Transforms/Passes.h>

namespace tenon {
namespace {
#define GEN_PASS_REGISTRATION
#include "core/graph/Passes.h.inc"
} // namespace

void buildGraphPipeline(mlir::OpPassManager &passes) {
  passes.addPass(createEraseStorageTypes());
  passes.addPass(createHoistInvariants());
  // Before folding, which would dequantize small weights and biases.
  passes.addPass(createFormIntegerProducts());
  passes.addPass(createFoldConstants());
  // Before simplifying, which turns some transposes into reshapes that no longer cancel.
  passes.addPass(createSinkTransposes());
  passes.addPass(createSimplifyViews());
  passes.addPass(createFoldConstants());
  passes.addPass(createSimplifyArithmetic());
  passes.addPass(createFoldScales());
  // Arithmetic that went away may have left views side by side.
  passes.addPass(createSimplifyViews());
  passes.addPass(createFoldConstants());
  passes.addPass(mlir::createCSEPass());
}

void registerGraphPasses() {
  registerTnPasses();
}

} // namespace tenon
