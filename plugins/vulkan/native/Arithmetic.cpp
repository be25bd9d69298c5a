#include "Functions.h"
#include "Shader.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/Math/Transforms/Passes.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Utils/StructuredOpsUtils.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

using namespace mlir;
using namespace mlir::arith;

namespace tenon::vulkan {
namespace {

/// Replaces each op of a kind by what `emit` builds in its place, unless that is null.
template <typename Op>
void replaceEach(func::FuncOp kernel, function_ref<Value(ImplicitLocOpBuilder &, Op)> emit) {
  kernel.walk([&](Op op) {
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    if (const Value replacement = emit(builder, op))
      IRRewriter(op).replaceOp(op, replacement);
  });
}

/// Upstream's conversion has the wrong sign for the least integer.
Value emitSignedRemainder(ImplicitLocOpBuilder &builder, RemSIOp op) {
  const Value quotient = DivSIOp::create(builder, op.getLhs(), op.getRhs());
  return SubIOp::create(builder, op.getLhs(), MulIOp::create(builder, quotient, op.getRhs()));
}

/// Mesa 22.3 gets the comparison of a sign extension with a constant wrong. This form hides the
/// extension from it. Products and conversions keep the short one.
Value emitSignExtension(ImplicitLocOpBuilder &builder, ExtSIOp op) {
  if (llvm::all_of(op->getUsers(), llvm::IsaPred<MulIOp, SIToFPOp>))
    return {};
  auto type = cast<VectorType>(op.getType());
  const APInt sign = APInt::getOneBitSet(
      type.getElementTypeBitWidth(), getElementTypeOrSelf(op.getIn()).getIntOrFloatBitWidth() - 1);
  const Value signs = ConstantOp::create(builder, DenseElementsAttr::get(type, sign));
  const Value biased = XOrIOp::create(builder, ExtUIOp::create(builder, type, op.getIn()), signs);
  return SubIOp::create(builder, biased, signs);
}

/// Upstream's conversion leaves the results of a loop undefined if it never runs.
void defineEmptyLoop(scf::ForOp loop) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop->getNextNode());
  const Value isEmpty =
      CmpIOp::create(builder, CmpIPredicate::sge, loop.getLowerBound(), loop.getUpperBound());
  for (auto [result, initial] : llvm::zip_equal(loop.getResults(), loop.getInitArgs())) {
    auto choice = SelectOp::create(builder, isEmpty, initial, result);
    result.replaceAllUsesExcept(choice, choice);
  }
}

/// SPIR-V has no vectors of one, and upstream's conversion of unsigned ops refuses to change a
/// type.
struct ScalarizeSingleLane : OpTraitRewritePattern<OpTrait::Scalarizable> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    auto type = dyn_cast<VectorType>(op->getResult(0).getType());
    if (!type || type.getNumElements() != 1 || isa<vector::FMAOp>(op))
      return failure();
    auto scalarOf = [&](Value value) -> Value {
      return isa<VectorType>(value.getType())
                 ? vector::ExtractOp::create(rewriter, op->getLoc(), value, 0)
                 : value;
    };
    const SmallVector<Type> types(op->getNumResults(), type.getElementType());
    Operation *scalar =
        clone(rewriter, op, types, llvm::map_to_vector(op->getOperands(), scalarOf));
    rewriter.replaceOp(op, llvm::map_to_vector(scalar->getResults(), [&](Value result) -> Value {
                         return vector::BroadcastOp::create(rewriter, op->getLoc(), type, result);
                       }));
    return success();
  }
};

} // namespace

LogicalResult prepareArithmetic(func::FuncOp kernel) {
  kernel.walk(defineEmptyLoop);
  replaceEach<RemSIOp>(kernel, emitSignedRemainder);
  replaceEach<ExtSIOp>(kernel, emitSignExtension);
  replaceEach<RemFOp>(kernel, [](auto &builder, auto op) {
    return emitRemainder(builder, op.getLhs(), op.getRhs());
  });
  replaceEach<math::PowFOp>(
      kernel, [](auto &builder, auto op) { return emitPower(builder, op.getLhs(), op.getRhs()); });
  replaceEach<math::SqrtOp>(
      kernel, [](auto &builder, auto op) { return emitRoot(builder, op.getOperand()); });
  replaceEach<math::SinOp>(
      kernel, [](auto &builder, auto op) { return emitSine(builder, op.getOperand()); });
  replaceEach<math::CosOp>(
      kernel, [](auto &builder, auto op) { return emitCosine(builder, op.getOperand()); });

  // GLSL has no erf, and promises no digit of a small tanh or log.
  RewritePatternSet patterns(kernel.getContext());
  populateMathPolynomialApproximationPatterns(patterns, [](StringRef name) {
    return name == "math.erf" || name == "math.tanh" || name == "math.log";
  });
  patterns.add<ScalarizeSingleLane>(kernel.getContext());
  return applyPatternsGreedily(kernel, std::move(patterns));
}

} // namespace tenon::vulkan
