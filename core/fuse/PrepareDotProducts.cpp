// A tile converts a weight's vector once for all of its rows, but would convert each scalar of the
// other factor again for every panel. So that factor is converted once, by the op that produces it.

#include "core/evaluate/Evaluator.h"
#include "core/exec/Ops.h"
#include "core/fuse/Fuse.h"
#include "core/graph/IntegerProduct.h"
#include "core/target/Types.h"

using namespace mlir;

namespace tenon {
namespace {

using enum tn::MapKind;

/// What a signed byte gains when its top bit is flipped and it is read as unsigned.
constexpr int kUnsignedOffset = 128;

/// The bytes that `factor` is widened from to i32; null if it is not.
Value bytesOf(Value factor) {
  tn::MapOp cast = tn::wideningCastOf(factor);
  const bool suits = cast && getElementTypeOrSelf(factor).isSignlessInteger(32) &&
                     getElementTypeOrSelf(cast.getOperand(0)).isSignlessInteger(8);
  return suits ? cast.getOperand(0) : Value();
}

bool multipliesBytesByWeight(Operation *product) {
  const Value input = bytesOf(product->getOperand(0));
  const Value weight = bytesOf(product->getOperand(1));
  auto convolve = dyn_cast<tn::ConvolveOp>(product);
  const bool isDepthwise = convolve && convolve.getFilter().getType().getShape().end()[-2] == 1;
  return input && weight && !isConstant(input) && isConstant(weight) && !isDepthwise &&
         llvm::is_sorted(graph::keptOfRhs(product).inFactor);
}

void eraseIfUnused(Operation *op) {
  if (op && op->use_empty())
    op->erase();
}

/// Rewrites one product so that its input is stored as `stored`, which is i16 or ui8.
class Rewriter {
public:
  Rewriter(Operation *product, IntegerType stored)
      : product_(product), builder_(product), e_(builder_, product->getLoc()), stored_(stored) {}

  void run() {
    Operation *widening = product_->getOperand(0).getDefiningOp();
    const Value bytes = widening->getOperand(0);
    product_->setOperand(0, placed(e_.cast(convert(bytes), builder_.getI32Type())));
    eraseIfUnused(widening);
    eraseIfUnused(bytes.getDefiningOp<tn::PadOp>());
    if (stored_.isUnsigned())
      takeOffsetFromSums();
  }

private:
  Value placed(Value value) {
    if (!value.getDefiningOp<tn::ConstantOp>())
      exec::setDevice(value.getDefiningOp(), exec::deviceOf(product_));
    return value;
  }

  /// A border is added afterwards, so that the producer can write into it.
  Value convert(Value bytes) {
    if (auto pad = bytes.getDefiningOp<tn::PadOp>()) {
      const int64_t border =
          cast<IntegerAttr>(pad.getValue()).getInt() + (stored_.isUnsigned() ? kUnsignedOffset : 0);
      return placed(e_.create<tn::PadOp>(convert(pad.getInput()), pad.getLow(), pad.getHigh(),
                                         builder_.getIntegerAttr(stored_, border)));
    }
    if (stored_.isUnsigned()) {
      const Value topBit = placed(e_.splat(bytes.getType(), builder_.getI8Type(), INT8_MIN));
      bytes = placed(e_.map(Xor, {bytes, topBit}));
    }
    return placed(e_.cast(bytes, stored_));
  }

  /// sum(ab) = sum((a + x)b) - x sum(b), which also holds where the sums wrap around.
  void takeOffsetFromSums() {
    builder_.setInsertionPointAfter(product_);
    Value sums = product_->getResult(0);
    const graph::KeptAxes kept = graph::keptOfRhs(product_);
    const Value excess = placed(e_.spread(excessOf(kept.inFactor), sums.getType(), kept.inResult));
    const Value exact = placed(e_.map(Sub, {sums, excess}));
    sums.replaceAllUsesExcept(exact, exact.getDefiningOp());
  }

  Value excessOf(ArrayRef<int64_t> keptAxes) {
    const Value weight = product_->getOperand(1);
    const Value sums = e_.create<tn::ReduceOp>(
        tn::ReduceKind::Sum, weight, tn::otherAxes(graph::typeOf(weight).getRank(), keptAxes));
    HostTensor excess = Evaluator({}).valueOf(sums).value();
    sums.getDefiningOp()->erase();
    for (const int64_t index : llvm::seq(excess.size()))
      excess.set(index, excess.get<int64_t>(index) * kUnsignedOffset);
    return e_.create<tn::ConstantOp>(excess.toAttribute());
  }

  Operation *product_;
  OpBuilder builder_;
  graph::Expressions e_;
  IntegerType stored_;
};

} // namespace

void prepareDotProducts(func::FuncOp main, Machines machines) {
  for (Operation *product : graph::productsUnder(main)) {
    if (!product->hasAttr(exec::kDeviceAttr) || !multipliesBytesByWeight(product))
      continue;
    const sdk::Intrinsic *dot = dotProductOf(*machines[exec::deviceOf(product)]);
    if (dot && dot->operandType != TENON_TYPE_I8)
      Rewriter(product, cast<IntegerType>(toMlirType(main.getContext(), dot->operandType))).run();
  }
}

} // namespace tenon
