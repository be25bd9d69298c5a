// Gives each rearrangement of elements one form, and keeps reshapes and broadcasts from standing
// between ops that could fuse.
#include "core/graph/Matching.h"
#include "core/graph/Passes.h"
#include "core/graph/Rewrites.h"
#include "core/tn/Constants.h"

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_SIMPLIFYVIEWS
#include "core/graph/Passes.h.inc"

namespace {

using graph::Axes;
using graph::wideAxes;
using graph::wideSizes;

Axes pick(ArrayRef<int64_t> values, ArrayRef<int64_t> axes) {
  return llvm::map_to_vector(axes, [&](int64_t axis) { return values[axis]; });
}

/// Replaces `op`, which keeps the elements of its first operand and their order.
LogicalResult replaceByReshape(PatternRewriter &rewriter, Operation *op) {
  rewriter.replaceOpWithNewOp<tn::ReshapeOp>(op, op->getResult(0).getType(), op->getOperand(0));
  return success();
}

/// For ops that change nothing unless they change the number of elements.
template <typename Op>
LogicalResult dropIfSameSize(Op op, PatternRewriter &rewriter) {
  if (wideSizes(op->getOperand(0)) != wideSizes(op))
    return failure();
  return replaceByReshape(rewriter, op);
}

/// A broadcast that only inserts axes of size 1 stays one: unlike a reshape, it is a plain index
/// map that any user can absorb.
LogicalResult dropTrivialBroadcast(tn::BroadcastOp op, PatternRewriter &rewriter) {
  if (op.getType() != op.getInput().getType())
    return failure();
  rewriter.replaceOp(op, op.getInput());
  return success();
}

LogicalResult dropWholeSlice(tn::SliceOp op, PatternRewriter &rewriter) {
  if (!llvm::all_of(op.getStarts(), [](int64_t start) { return start == 0; }))
    return failure();
  return dropIfSameSize(op, rewriter);
}

LogicalResult dropTrivialTranspose(tn::TransposeOp op, PatternRewriter &rewriter) {
  if (!llvm::is_sorted(pick(op.getPermutation(), wideAxes(op))))
    return failure();
  return replaceByReshape(rewriter, op);
}

LogicalResult dropEmptyParts(tn::ConcatOp op, PatternRewriter &rewriter) {
  auto parts = llvm::filter_to_vector(op.getInputs(), [&](Value part) {
    return cast<ShapedType>(part.getType()).getDimSize(op.getAxis()) != 0;
  });
  if (parts.size() == 1)
    rewriter.replaceOp(op, parts.front());
  else if (!parts.empty() && parts.size() < op.getInputs().size())
    rewriter.replaceOpWithNewOp<tn::ConcatOp>(op, parts, op.getAxis());
  else
    return failure();
  return success();
}

LogicalResult mergeReshapes(tn::ReshapeOp op, PatternRewriter &rewriter) {
  if (op.getType() == op.getInput().getType())
    rewriter.replaceOp(op, op.getInput());
  else if (auto inner = op.getInput().getDefiningOp<tn::ReshapeOp>())
    rewriter.replaceOpWithNewOp<tn::ReshapeOp>(op, op.getType(), inner.getInput());
  else
    return failure();
  return success();
}

LogicalResult mergeBroadcasts(tn::BroadcastOp op, PatternRewriter &rewriter) {
  auto inner = op.getInput().getDefiningOp<tn::BroadcastOp>();
  if (!inner)
    return failure();
  rewriter.replaceOpWithNewOp<tn::BroadcastOp>(op, op.getType(), inner.getInput(),
                                               pick(op.getDimensions(), inner.getDimensions()));
  return success();
}

/// Skips a reshape that only inserts axes of size 1, as one that keeps a reduction's axes does.
LogicalResult broadcastWithoutReshape(tn::BroadcastOp op, PatternRewriter &rewriter) {
  auto reshape = op.getInput().getDefiningOp<tn::ReshapeOp>();
  if (!reshape || wideSizes(reshape) != wideSizes(reshape.getInput()))
    return failure();
  Axes dimensions;
  SmallVector<tn::Extent> source = tn::extentsOf(reshape.getInput().getType());
  ArrayRef<tn::Extent> kept = source;
  for (auto [size, axis] : llvm::zip_equal(tn::extentsOf(reshape.getType()), op.getDimensions())) {
    if (!kept.empty() && kept.front() == size) {
      dimensions.push_back(axis);
      kept = kept.drop_front();
    }
  }
  if (!kept.empty())
    return failure();
  rewriter.replaceOpWithNewOp<tn::BroadcastOp>(op, op.getType(), reshape.getInput(), dimensions);
  return success();
}

LogicalResult reshapeSplat(tn::ReshapeOp op, PatternRewriter &rewriter) {
  TypedAttr scalar = tn::splatValue(op.getInput());
  if (!scalar || !op.getInput().getDefiningOp<tn::BroadcastOp>())
    return failure();
  rewriter.replaceOp(op, graph::createSplat(rewriter, op.getLoc(), op.getType(), scalar));
  return success();
}

/// Turns map(view(x), view(y), splat) into view(map(x, y, splat)). Under a broadcast the map then
/// has less to compute, and under the others it meets its producer.
template <typename View>
LogicalResult mapBeforeView(tn::MapOp op, PatternRewriter &rewriter) {
  auto varying = llvm::filter_to_vector(op.getInputs(), [](Value v) { return !tn::splatValue(v); });
  Value leader = varying.empty() ? op.getInputs().front() : varying.front();
  auto view = leader.getDefiningOp<View>();
  if (!view)
    return failure();
  RankedTensorType source = view.getInput().getType();
  auto likeSource = [&](Type element) {
    return cast<RankedTensorType>(tn::withElementType(source, element));
  };
  auto isSameView = [&](Value operand) {
    auto other = operand.getDefiningOp<View>();
    return other && tn::extentsOf(other.getInput().getType()) == tn::extentsOf(source) &&
           other->getAttrDictionary() == view->getAttrDictionary();
  };
  if (!llvm::all_of(varying, isSameView))
    return failure();

  auto inputs = llvm::map_to_vector(op.getInputs(), [&](Value operand) -> Value {
    if (TypedAttr scalar = tn::splatValue(operand))
      return graph::createSplat(rewriter, operand.getLoc(), likeSource(scalar.getType()), scalar);
    return operand.getDefiningOp<View>().getInput();
  });
  Value map = tn::MapOp::create(rewriter, op.getLoc(), likeSource(getElementTypeOrSelf(op)),
                                op.getKind(), inputs);
  rewriter.replaceOp(op, View::create(rewriter, view.getLoc(), op.getType(), map,
                                      view->getAttrDictionary().getValue()));
  return success();
}

struct SimplifyViews : impl::SimplifyViewsBase<SimplifyViews> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(dropIfSameSize<tn::PadOp>);
    patterns.add(dropIfSameSize<tn::ReduceOp>);
    patterns.add(dropIfSameSize<tn::WindowOp>);
    graph::addViewMerges(patterns);
    patterns.add(dropWholeSlice);
    patterns.add(dropTrivialTranspose);
    patterns.add(dropEmptyParts);
    patterns.add(reshapeSplat);
    patterns.add(mapBeforeView<tn::BroadcastOp>);
    patterns.add(mapBeforeView<tn::ReshapeOp>);
    patterns.add(mapBeforeView<tn::TransposeOp>);
    if (failed(graph::applyPatterns(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};

} // namespace

void graph::addViewMerges(RewritePatternSet &patterns) {
  patterns.add(dropTrivialBroadcast);
  patterns.add(mergeReshapes);
  patterns.add(mergeBroadcasts);
  patterns.add(broadcastWithoutReshape);
}

} // namespace tenon
