// Batch normalization after a convolution is a constant scale and shift of each output channel.
// Here (conv(x, w) + b) * s + t becomes conv(x, w * s) + (b * s + t), which rounds differently.
#include "core/evaluate/HostTensor.h"
#include "core/graph/Expressions.h"
#include "core/graph/Passes.h"
#include "core/tn/Ops.h"

#include <mlir/IR/TypeUtilities.h>

#include <cmath>

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_FOLDSCALES
#include "core/graph/Passes.h.inc"

namespace {

using tn::MapKind;

/// The finite constant that `value` repeats along all axes but the last; otherwise null.
tn::ConstantOp perChannelConstant(Value value) {
  auto broadcast = value.getDefiningOp<tn::BroadcastOp>();
  auto constant = broadcast ? broadcast.getInput().getDefiningOp<tn::ConstantOp>() : nullptr;
  if (!constant)
    return nullptr;
  for (auto [size, axis] : llvm::zip(constant.getType().getShape(), broadcast.getDimensions()))
    if (size != 1 && axis != broadcast.getType().getRank() - 1)
      return nullptr;
  auto isFinite = [](double element) { return std::isfinite(element); };
  return llvm::all_of(HostTensor(constant.getValue()).values<double>(), isFinite) ? constant
                                                                                  : nullptr;
}

/// The per-channel constant that `op` applies, if it is a map of `kind`; otherwise null.
tn::ConstantOp channelOperand(Operation *op, MapKind kind) {
  auto map = dyn_cast<tn::MapOp>(op);
  if (!map || map.getKind() != kind)
    return nullptr;
  tn::ConstantOp first = perChannelConstant(map.getInputs().front());
  return first ? first : perChannelConstant(map.getInputs().back());
}

/// Rewrites a convolution and the scales and shifts that follow it. The new filter and bias are
/// expressions of constants, which the next folding evaluates.
class ScaleFolder {
public:
  explicit ScaleFolder(tn::ConvolveOp convolve)
      : convolve_(convolve), rewriter_(convolve), location_(convolve.getLoc()),
        filter_(convolve.getFilter()) {}

  void run() {
    Value last = convolve_;
    while (last.hasOneUse() && absorb(*last.user_begin()))
      last = last.user_begin()->getResult(0);
    if (filter_ == convolve_.getFilter())
      return;

    rewriter_.setInsertionPointAfterValue(last);
    Value result = tn::ConvolveOp::create(rewriter_, location_, convolve_.getInput(), filter_,
                                          convolve_.getStrides(), convolve_.getDilations(),
                                          convolve_.getGroups());
    if (bias_)
      result = combine(MapKind::Add, result, bias_);
    rewriter_.replaceAllUsesWith(last, result);
  }

private:
  bool absorb(Operation *user) {
    tn::ConstantOp scale = channelOperand(user, MapKind::Mul);
    tn::ConstantOp shift = channelOperand(user, MapKind::Add);
    if (!scale && !shift)
      return false;
    rewriter_.setInsertionPoint(user);
    location_ = rewriter_.getFusedLoc({location_, user->getLoc()});
    if (scale) {
      filter_ = combine(MapKind::Mul, filter_, scale);
      bias_ = bias_ ? combine(MapKind::Mul, bias_, scale) : nullptr;
    } else {
      auto rowType =
          tn::tensorOf({convolve_.getType().getShape().back()}, getElementTypeOrSelf(filter_));
      bias_ = bias_ ? combine(MapKind::Add, bias_, shift) : spread(shift, rowType);
    }
    return true;
  }

  Value combine(MapKind kind, Value x, Value channels) {
    Value repeated = spread(channels, cast<RankedTensorType>(x.getType()));
    return tn::MapOp::create(rewriter_, location_, kind, ValueRange{x, repeated});
  }

  /// Repeats `channels`, which has one element or one for each channel, to fill `type`.
  Value spread(Value channels, RankedTensorType type) {
    int64_t count = cast<ShapedType>(channels.getType()).getNumElements();
    auto rowType = RankedTensorType::get(count, type.getElementType());
    Value row = tn::ReshapeOp::create(rewriter_, location_, rowType, channels);
    return tn::BroadcastOp::create(rewriter_, location_, type, row,
                                   ArrayRef<int64_t>(type.getRank() - 1));
  }

  tn::ConvolveOp convolve_;
  IRRewriter rewriter_;
  Location location_;
  Value filter_;
  Value bias_;
};

bool canScaleFilter(tn::ConvolveOp op) {
  // Scaling a filter takes two more of its size in memory, which a huge one is not worth.
  constexpr int64_t kMostElements = 1 << 26;
  if (op.getFilter().getType().getNumElements() > kMostElements)
    return false;
  // A narrower float could overflow or vanish when scaled.
  return op.getFilter().getDefiningOp<tn::ConstantOp>() &&
         isa<Float32Type, Float64Type>(op.getType().getElementType());
}

struct FoldScales : impl::FoldScalesBase<FoldScales> {
  void runOnOperation() override {
    const auto convolutions = graph::opsUnder<tn::ConvolveOp>(getOperation());
    for (tn::ConvolveOp op : llvm::make_filter_range(convolutions, canScaleFilter))
      ScaleFolder(op).run();
    graph::eraseUnused(getOperation());
  }
};

} // namespace
} // namespace tenon
