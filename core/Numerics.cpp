#include "core/Numerics.h"

#include "core/graph/Expressions.h"

#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace tenon {
namespace {

/// Whether `machine` has `type`, and its matrix engine too if it has one.
bool multiplies(const sdk::Machine &machine, TenonElementType type) {
  const sdk::Engine *matrix = machine.findEngine(TENON_ENGINE_MATRIX);
  return machine.hasType(type) && (!matrix || matrix->findIntrinsic(type));
}

bool isOnRequestedTarget(TenonElementType type, const PipelineSettings &settings) {
  return llvm::any_of(llvm::seq(settings.requestedCount), [&](unsigned device) {
    return multiplies(settings.backends[device].machine(), type);
  });
}

bool multipliesFloats(func::FuncOp main) {
  return llvm::any_of(graph::productsUnder(main), [](Operation *product) {
    return getElementTypeOrSelf(product->getResult(0)).isFloat();
  });
}

} // namespace

GraphOptions graphOptionsFor(const PipelineSettings &settings) {
  GraphOptions options;
  if (settings.precision != hal::Precision::Fp32)
    options.precision = {.bfloat = settings.precision == hal::Precision::Bf16};
  options.inFixedPoint = settings.requestedCount > 0 &&
                         settings.backends[0].machine().hasFlags(TENON_MACHINE_REQUANTIZES);
  options.mergesProducts =
      settings.requestedCount > 0 && settings.backends[0].machine().level == TENON_LEVEL_TILE;
  return options;
}

LogicalResult checkFloats(func::FuncOp main, const PipelineSettings &settings) {
  if (settings.requestedCount == 0)
    return success();
  const Location nowhere = UnknownLoc::get(main.getContext());
  const std::string target = settings.backends[0].name();
  auto isOffered = [&](TenonElementType type) { return isOnRequestedTarget(type, settings); };

  const std::array floats = {TENON_TYPE_F16, TENON_TYPE_BF16, TENON_TYPE_F32, TENON_TYPE_F64};
  if (llvm::none_of(floats, isOffered) && multipliesFloats(main)) {
    const bool hasFallback = settings.backends.size() > settings.requestedCount;
    (hasFallback ? emitWarning(nowhere) : emitError(nowhere))
        << target << " cannot multiply floats, so it needs a quantized model; "
        << "docs/quantize-a-model.md shows how to make one";
    return success(hasFallback);
  }
  const TenonElementType narrow =
      settings.precision == hal::Precision::Fp16 ? TENON_TYPE_F16 : TENON_TYPE_BF16;
  if (settings.precision != hal::Precision::Fp32 && !isOffered(narrow))
    return emitError(nowhere) << target << " cannot multiply "
                              << StringRef(hal::elementName(narrow))
                              << "; choose another precision";
  return success();
}

} // namespace tenon
