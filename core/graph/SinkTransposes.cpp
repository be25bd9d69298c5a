// The importer wraps each convolution in transposes to and from channels-last. Moving every
// transpose past the ops that work in any layout makes those of neighbouring convolutions cancel.
#include "core/graph/Passes.h"
#include "core/graph/Quantization.h"
#include "core/graph/Rewrites.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>
#include <mlir/Dialect/Utils/ReshapeOpsUtils.h>

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_SINKTRANSPOSES
#include "core/graph/Passes.h.inc"

namespace {

using graph::Axes;

/// Replaces each of the distinct `values` by its position in their sorted order.
Axes ranksOf(ArrayRef<int64_t> values) {
  return llvm::map_to_vector(values, [&](int64_t value) -> int64_t {
    return llvm::count_if(values, [&](int64_t other) { return other < value; });
  });
}

/// Reorders values given for each result dimension of `transpose` to suit its input.
Axes beforeTranspose(ArrayRef<int64_t> values, tn::TransposeOp transpose) {
  return applyPermutation(values, invertPermutationVector(transpose.getPermutation()));
}

/// Replaces `op` by `transpose` applied to `value`.
LogicalResult replaceTransposed(PatternRewriter &rewriter, Operation *op, Value value,
                                tn::TransposeOp transpose) {
  rewriter.replaceOp(
      op, tn::TransposeOp::create(rewriter, transpose.getLoc(), value, transpose.getPermutation()));
  return success();
}

/// A transpose among `operands` that can be undone on all of them at no cost; otherwise null.
tn::TransposeOp commonTranspose(ValueRange operands) {
  tn::TransposeOp common;
  for (Value operand : operands) {
    if (isa_and_present<tn::ConstantOp, tn::BroadcastOp>(operand.getDefiningOp()))
      continue;
    auto transpose = operand.getDefiningOp<tn::TransposeOp>();
    if (!transpose || (common && transpose.getPermutation() != common.getPermutation()))
      return nullptr;
    common = transpose;
  }
  return common;
}

SmallVector<Value> undoTranspose(PatternRewriter &rewriter, ValueRange operands,
                                 tn::TransposeOp common) {
  Axes inverse = invertPermutationVector(common.getPermutation());
  return llvm::map_to_vector(operands, [&](Value operand) -> Value {
    if (auto transpose = operand.getDefiningOp<tn::TransposeOp>())
      return transpose.getInput();
    return tn::TransposeOp::create(rewriter, operand.getLoc(), operand, inverse);
  });
}

LogicalResult mergeTransposes(tn::TransposeOp op, PatternRewriter &rewriter) {
  if (isIdentityPermutation(op.getPermutation())) {
    rewriter.replaceOp(op, op.getInput());
    return success();
  }
  auto inner = op.getInput().getDefiningOp<tn::TransposeOp>();
  if (!inner)
    return failure();
  rewriter.replaceOpWithNewOp<tn::TransposeOp>(
      op, inner.getInput(), applyPermutation(inner.getPermutation(), op.getPermutation()));
  return success();
}

/// Lets two transposes meet, if the reshape between them only joins axes.
LogicalResult transposeBeforeJoin(tn::TransposeOp op, PatternRewriter &rewriter) {
  auto join = op.getInput().getDefiningOp<tn::ReshapeOp>();
  if (!join || tn::isBounded(join) || !join.getInput().getDefiningOp<tn::TransposeOp>())
    return failure();
  const auto groups = getReassociationIndicesForCollapse(join.getInput().getType().getShape(),
                                                         join.getType().getShape());
  if (!groups || groups->empty())
    return failure();
  Axes permutation;
  for (const int64_t axis : op.getPermutation())
    permutation.append((*groups)[axis]);
  const Value moved = tn::TransposeOp::create(rewriter, op.getLoc(), join.getInput(), permutation);
  rewriter.replaceOpWithNewOp<tn::ReshapeOp>(op, op.getType(), moved);
  return success();
}

/// The one rewrite that moves a transpose up, to where it has fewer elements or none to reorder.
LogicalResult mergeIntoBroadcast(tn::TransposeOp op, PatternRewriter &rewriter) {
  auto broadcast = op.getInput().getDefiningOp<tn::BroadcastOp>();
  if (!broadcast)
    return failure();
  Axes inverse = invertPermutationVector(op.getPermutation());
  Axes dimensions =
      llvm::map_to_vector(broadcast.getDimensions(), [&](int64_t axis) { return inverse[axis]; });
  Value input = tn::TransposeOp::create(rewriter, broadcast.getLoc(), broadcast.getInput(),
                                        invertPermutationVector(ranksOf(dimensions)));
  llvm::sort(dimensions);
  rewriter.replaceOp(
      op, tn::BroadcastOp::create(rewriter, broadcast.getLoc(), op.getType(), input, dimensions));
  return success();
}

LogicalResult sinkThroughMap(tn::MapOp op, PatternRewriter &rewriter) {
  tn::TransposeOp transpose = commonTranspose(op.getInputs());
  if (!transpose)
    return failure();
  Type type = tn::withElementType(transpose.getInput().getType(), getElementTypeOrSelf(op));
  Value map = tn::MapOp::create(rewriter, op.getLoc(), type, op.getKind(),
                                undoTranspose(rewriter, op.getInputs(), transpose));
  return replaceTransposed(rewriter, op, map, transpose);
}

LogicalResult sinkThroughQuantization(tn::CompositeOp op, PatternRewriter &rewriter) {
  bool quantizes = op.getName() == graph::kQuantize;
  std::optional<graph::Scaled> operand =
      graph::scaledOperand(op, quantizes ? graph::kQuantize : graph::kDequantize);
  auto transpose = operand ? operand->values.getDefiningOp<tn::TransposeOp>() : nullptr;
  if (!operand || !transpose)
    return failure();
  graph::Expressions e(rewriter, op.getLoc());
  graph::Scaled before =
      graph::transposed(e, *operand, invertPermutationVector(transpose.getPermutation()));
  before.values = transpose.getInput();
  Value result = quantizes ? graph::quantize(e, before) : graph::dequantize(e, before);
  return replaceTransposed(rewriter, op, result, transpose);
}

LogicalResult sinkThroughConcat(tn::ConcatOp op, PatternRewriter &rewriter) {
  tn::TransposeOp transpose = commonTranspose(op.getInputs());
  if (!transpose)
    return failure();
  Value concat = tn::ConcatOp::create(rewriter, op.getLoc(),
                                      undoTranspose(rewriter, op.getInputs(), transpose),
                                      transpose.getPermutation()[op.getAxis()]);
  return replaceTransposed(rewriter, op, concat, transpose);
}

LogicalResult sinkThroughPad(tn::PadOp op, PatternRewriter &rewriter) {
  auto transpose = op.getInput().getDefiningOp<tn::TransposeOp>();
  if (!transpose)
    return failure();
  Value pad = tn::PadOp::create(rewriter, op.getLoc(), transpose.getInput(),
                                beforeTranspose(op.getLow(), transpose),
                                beforeTranspose(op.getHigh(), transpose), op.getValue());
  return replaceTransposed(rewriter, op, pad, transpose);
}

LogicalResult sinkThroughSlice(tn::SliceOp op, PatternRewriter &rewriter) {
  auto transpose = op.getInput().getDefiningOp<tn::TransposeOp>();
  if (!transpose)
    return failure();
  Type type = tn::tensorOf(applyPermutation(tn::extentsOf(op.getType()),
                                            invertPermutationVector(transpose.getPermutation())),
                           op.getType().getElementType());
  Value slice = tn::SliceOp::create(rewriter, op.getLoc(), type, transpose.getInput(),
                                    beforeTranspose(op.getStarts(), transpose),
                                    beforeTranspose(op.getSteps(), transpose));
  return replaceTransposed(rewriter, op, slice, transpose);
}

LogicalResult sinkThroughWindow(tn::WindowOp op, PatternRewriter &rewriter) {
  auto transpose = op.getInput().getDefiningOp<tn::TransposeOp>();
  if (!transpose)
    return failure();
  Value window = tn::WindowOp::create(rewriter, op.getLoc(), op.getKind(), transpose.getInput(),
                                      beforeTranspose(op.getSizes(), transpose),
                                      beforeTranspose(op.getStrides(), transpose),
                                      beforeTranspose(op.getDilations(), transpose));
  return replaceTransposed(rewriter, op, window, transpose);
}

LogicalResult sinkThroughReduce(tn::ReduceOp op, PatternRewriter &rewriter) {
  auto transpose = op.getInput().getDefiningOp<tn::TransposeOp>();
  if (!transpose)
    return failure();
  Axes reduced;
  Axes kept;
  for (auto [axis, source] : llvm::enumerate(transpose.getPermutation()))
    (llvm::is_contained(op.getAxes(), static_cast<int64_t>(axis)) ? reduced : kept)
        .push_back(source);
  llvm::sort(reduced);
  Value reduce =
      tn::ReduceOp::create(rewriter, op.getLoc(), op.getKind(), transpose.getInput(), reduced);
  rewriter.replaceOp(op,
                     tn::TransposeOp::create(rewriter, transpose.getLoc(), reduce, ranksOf(kept)));
  return success();
}

struct SinkTransposes : impl::SinkTransposesBase<SinkTransposes> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    graph::addTransposeMerges(patterns);
    patterns.add(transposeBeforeJoin);
    patterns.add(mergeIntoBroadcast);
    patterns.add(sinkThroughMap);
    patterns.add(sinkThroughQuantization);
    patterns.add(sinkThroughConcat);
    patterns.add(sinkThroughPad);
    patterns.add(sinkThroughWindow);
    patterns.add(sinkThroughReduce);
    if (failed(graph::applyPatterns(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};

} // namespace

void graph::addTransposeMerges(RewritePatternSet &patterns) {
  patterns.add(mergeTransposes);
  patterns.add(sinkThroughSlice);
}

} // namespace tenon
