#include "PrepareKernel.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Arith/Transforms/Passes.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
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

constexpr int kFractionBits = 23;
constexpr int kExponentBias = 127;
/// Adding this rounds to an integer, and leaves that integer in the low bits.
constexpr float kRounder = 3 << (kFractionBits - 1);

/// Builds arithmetic in the f32 scalar or vector type of the op that it will replace.
class FloatBuilder : public ImplicitLocOpBuilder {
public:
  explicit FloatBuilder(Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op), type_(op->getResult(0).getType()) {}

  Value real(float value) { return splat(getF32FloatAttr(value)); }
  Value integer(int32_t value) { return splat(getI32IntegerAttr(value)); }

  template <typename Op, typename... Operands>
  Value apply(Operands... operands) {
    return Op::create(*this, operands...);
  }

  Value toBits(Value x) { return apply<arith::BitcastOp>(shaped(getI32Type()), x); }
  Value fromBits(Value bits) { return apply<arith::BitcastOp>(type_, bits); }
  /// False for NaN.
  Value less(Value x, Value y) { return apply<arith::CmpFOp>(arith::CmpFPredicate::OLT, x, y); }

  /// The highest coefficient comes first.
  Value polynomial(ArrayRef<float> coefficients, Value x) {
    Value sum = real(coefficients.front());
    for (const float coefficient : coefficients.drop_front())
      sum = apply<math::FmaOp>(sum, x, real(coefficient));
    return sum;
  }

  /// For an integer in the range of normal exponents.
  Value powerOfTwo(Value exponent) {
    Value biased = apply<arith::AddIOp>(exponent, integer(kExponentBias));
    return fromBits(apply<arith::ShLIOp>(biased, integer(kFractionBits)));
  }

private:
  Type shaped(Type element) const {
    auto vector = dyn_cast<VectorType>(type_);
    return vector ? vector.clone(element) : element;
  }

  Value splat(TypedAttr scalar) {
    auto vector = dyn_cast<VectorType>(shaped(scalar.getType()));
    return apply<arith::ConstantOp>(vector ? DenseElementsAttr::get(vector, scalar) : scalar);
  }

  Type type_;
};

/// MLIR's approximation flushes subnormal results to zero. This one takes x = n log(2) + r with
/// |r| <= log(2) / 2, and multiplies the Taylor series of exp(r) by 2^n.
Value expandExp(FloatBuilder &b, Value x) {
  constexpr float kUnderflow = -104;
  constexpr float kOverflow = 89;
  // It has few bits, so that its product with n is exact.
  constexpr double kLn2High = 355.0 / 512;

  Value underflows = b.less(x, b.real(kUnderflow));
  x = b.apply<arith::SelectOp>(underflows, b.real(0), x);
  Value limit = b.real(kOverflow);
  x = b.apply<arith::SelectOp>(b.less(limit, x), limit, x);

  Value rounder = b.real(kRounder);
  Value rounded = b.apply<math::FmaOp>(x, b.real(std::numbers::log2e), rounder);
  Value n = b.apply<arith::SubFOp>(rounded, rounder);
  Value r = b.apply<math::FmaOp>(n, b.real(-kLn2High), x);
  r = b.apply<math::FmaOp>(n, b.real(kLn2High - std::numbers::ln2), r);

  Value y = b.polynomial({1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 1.0 / 2, 1, 1}, r);

  // 2^n itself may be out of range, so it is applied in two halves.
  Value bits = b.toBits(rounded);
  Value exponent = b.apply<arith::SubIOp>(bits, b.toBits(rounder));
  Value half = b.apply<arith::ShRSIOp>(exponent, b.integer(1));
  for (Value part : {half, b.apply<arith::SubIOp>(exponent, half)})
    y = b.apply<arith::MulFOp>(y, b.powerOfTwo(part));
  // Selected rather than computed, as a product that underflows is slow on many processors.
  return b.apply<arith::SelectOp>(underflows, b.real(0), y);
}

/// Takes a third of the operations of MLIR's approximation. With erfc(a) = 2^(n + r) for an integer
/// n and |r| <= 1/2, erf(a) = (1 - 2^n) - 2^n (2^r - 1), which is accurate near 0 too. Both
/// polynomials are minimax fits, for the relative error of the result.
Value expandErf(FloatBuilder &b, Value x) {
  // From here on, erf rounds to 1.
  constexpr float kLimit = 3.92;
  // Of log2(erfc(a)) / a, and of (2^r - 1) / r.
  constexpr std::array kLogarithm = {-5.87222785e-05F, 0.000549616234F, -0.00180573878F,
                                     -0.000296999875F, 0.0278755017F,   -0.148329899F,
                                     -0.918443441F,    -1.62790704F};
  constexpr std::array kPower = {0.00015403521F, 0.00133907411F, 0.00961823761F,
                                 0.0555035733F,  0.240226492F,   0.693147182F};

  Value limit = b.real(kLimit);
  Value a = b.apply<math::AbsFOp>(x);
  a = b.apply<arith::SelectOp>(b.less(limit, a), limit, a);
  Value slope = b.polynomial(kLogarithm, a);
  // This leaves the biased exponent of 2^n in the low bits.
  Value rounder = b.real(kRounder + kExponentBias);
  Value rounded = b.apply<math::FmaOp>(slope, a, rounder);
  Value r = b.apply<math::FmaOp>(slope, a, b.apply<arith::SubFOp>(rounder, rounded));
  Value scale = b.fromBits(b.apply<arith::ShLIOp>(b.toBits(rounded), b.integer(kFractionBits)));
  Value complement = b.apply<arith::SubFOp>(scale, b.real(1));
  Value negated =
      b.apply<math::FmaOp>(b.apply<arith::MulFOp>(scale, r), b.polynomial(kPower, r), complement);
  return b.apply<math::CopySignOp>(negated, x);
}

/// MLIR's approximation takes every subnormal for the smallest normal number. So for those,
/// log(x) becomes log(x * 2^23) - 23 log(2).
Value scaleLog(FloatBuilder &b, Value x) {
  Value isTiny = b.less(x, b.real(std::numeric_limits<float>::min()));
  auto ifTiny = [&](float tiny, float normal) {
    Value tinyValue = b.real(tiny);
    return b.apply<arith::SelectOp>(isTiny, tinyValue, b.real(normal));
  };
  Value log = b.apply<math::LogOp>(b.apply<arith::MulFOp>(x, ifTiny(1 << kFractionBits, 1)));
  return b.apply<arith::SubFOp>(log, ifTiny(kFractionBits * std::numbers::ln2, 0));
}

/// Replaces each `Op` on f32, once: the ops that `expand` builds are not visited.
template <typename Op>
void expandEach(ModuleOp kernel, Value (*expand)(FloatBuilder &, Value)) {
  kernel.walk([&](Op op) {
    if (!getElementTypeOrSelf(op.getType()).isF32())
      return;
    FloatBuilder builder(op);
    op.replaceAllUsesWith(expand(builder, op.getOperand()));
    op.erase();
  });
}

/// A processor with no fused instruction would otherwise call libm for each element.
LogicalResult fuseOnlyIfFast(math::FmaOp op, PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<LLVM::FMulAddOp>(op, op.getA(), op.getB(), op.getC());
  return success();
}

class PrepareKernel : public PassWrapper<PrepareKernel, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PrepareKernel)

  StringRef getArgument() const override { return "cpu-prepare-kernel"; }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry
        .insert<arith::ArithDialect, LLVM::LLVMDialect, math::MathDialect, vector::VectorDialect>();
  }

  void runOnOperation() override {
    ModuleOp kernel = getOperation();
    for (auto function : kernel.getOps<func::FuncOp>())
      function.removeArgAttrsAttr();
    expandEach<math::ExpOp>(kernel, expandExp);
    expandEach<math::ErfOp>(kernel, expandErf);
    expandEach<math::LogOp>(kernel, scaleLog);

    RewritePatternSet patterns(&getContext());
    populateMathPolynomialApproximationPatterns(
        patterns, [](StringRef op) { return llvm::is_contained({"math.log", "math.tanh"}, op); });
    patterns.add(fuseOnlyIfFast);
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
