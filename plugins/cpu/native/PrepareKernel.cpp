#include "PrepareKernel.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Arith/Transforms/Passes.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/Math/Transforms/Passes.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/TypeUtilities.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

#include <limits>
#include <numbers>

using namespace mlir;

namespace tenon::cpu {
namespace {

/// An f32 constant of a scalar or vector type.
Value constant(ImplicitLocOpBuilder &builder, Type type, float value) {
  TypedAttr scalar = builder.getF32FloatAttr(value);
  auto vector = dyn_cast<VectorType>(type);
  return arith::ConstantOp::create(builder,
                                   vector ? DenseElementsAttr::get(vector, scalar) : scalar);
}

/// MLIR's approximation takes every subnormal for the smallest normal number. So for those,
/// log(x) becomes log(x * 2^23) - 23 log(2).
void scaleSubnormals(math::LogOp log) {
  constexpr int kShift = 23;
  Type type = log.getType();
  Value x = log.getOperand();
  ImplicitLocOpBuilder builder(log.getLoc(), log);
  Value isTiny = arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT, x,
                                       constant(builder, type, std::numeric_limits<float>::min()));
  auto ifTiny = [&](float tiny, float normal) -> Value {
    Value tinyValue = constant(builder, type, tiny);
    return arith::SelectOp::create(builder, isTiny, tinyValue, constant(builder, type, normal));
  };

  Value scaled = arith::MulFOp::create(builder, x, ifTiny(1 << kShift, 1));
  Value scaledLog = math::LogOp::create(builder, scaled);
  Value excess = ifTiny(kShift * std::numbers::ln2, 0);
  log->replaceAllUsesWith(arith::SubFOp::create(builder, scaledLog, excess));
  log.erase();
}

class PrepareKernel : public PassWrapper<PrepareKernel, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PrepareKernel)

  StringRef getArgument() const override { return "cpu-prepare-kernel"; }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, math::MathDialect, vector::VectorDialect>();
  }

  void runOnOperation() override {
    ModuleOp kernel = getOperation();
    for (auto function : kernel.getOps<func::FuncOp>())
      function.removeArgAttrsAttr();
    kernel.walk([](math::LogOp log) {
      if (getElementTypeOrSelf(log.getType()).isF32())
        scaleSubnormals(log);
    });

    RewritePatternSet patterns(&getContext());
    populateMathPolynomialApproximationPatterns(patterns, [](StringRef op) {
      return llvm::is_contained({"math.exp", "math.log", "math.tanh", "math.erf"}, op);
    });
    arith::populateExpandBFloat16Patterns(patterns);
    if (failed(applyPatternsGreedily(kernel, std::move(patterns))))
      signalPassFailure();
  }
};

} // namespace

std::unique_ptr<Pass> createPrepareKernelPass() {
  return std::make_unique<PrepareKernel>();
}

} // namespace tenon::cpu
