#include "core/exec/Ops.h"
#include "core/schedule/LoopNest.h"
#include "core/tn/Constants.h"

#include <mlir/Dialect/Affine/IR/AffineOps.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>

using namespace mlir;

namespace tenon {
namespace {

/// Where the elements of a view lie in the tensor that stores them.
struct Placement {
  Value tensor;
  /// For each dimension.
  SmallVector<int64_t> starts;
  SmallVector<int64_t> steps;

  explicit Placement(Value whole)
      : tensor(whole), starts(shape().size(), 0), steps(shape().size(), 1) {}

  ArrayRef<int64_t> shape() const { return cast<ShapedType>(tensor.getType()).getShape(); }

  SmallVector<int64_t> strides() const {
    return computeElementwiseMul(computeStrides(shape()), steps);
  }

  Placement sliced(OffsetSizeAndStrideOpInterface slice) const {
    Placement result = *this;
    for (auto [start, step, offset, stride] : llvm::zip_equal(
             result.starts, result.steps, slice.getStaticOffsets(), slice.getStaticStrides())) {
      start += offset * step;
      step *= stride;
    }
    return result;
  }

  AffineExpr positionOf(ArrayRef<AffineExpr> indices) const {
    AffineExpr position =
        getAffineConstantExpr(linearize(starts, computeStrides(shape())), tensor.getContext());
    for (auto [index, stride] : llvm::zip_equal(indices, strides()))
      position = position + index * stride;
    return position;
  }
};

Placement placementOf(Value tensor) {
  if (auto slice = tensor.getDefiningOp<tensor::ExtractSliceOp>())
    return placementOf(slice.getSource()).sliced(slice);
  auto pad = tensor.getDefiningOp<tensor::PadOp>();
  if (!pad)
    return Placement(tensor);
  Placement padded = placementOf(pad.getSource());
  for (auto [start, step, low] : llvm::zip_equal(padded.starts, padded.steps, pad.getStaticLow()))
    start -= low * step;
  return padded;
}

/// A body's `index` value in terms of its statement's loops; null if it depends on data.
AffineExpr indexExpression(Value index) {
  if (auto loop = index.getDefiningOp<linalg::IndexOp>())
    return getAffineDimExpr(loop.getDim(), index.getContext());
  auto apply = index.getDefiningOp<affine::AffineApplyOp>();
  if (!apply)
    return {};
  return apply.getMap().getResult(0).replaceDims(
      llvm::map_to_vector(apply.getMapOperands(), indexExpression));
}

class NestBuilder {
public:
  NestBuilder(const Group &group, const StatementSet &kernel) : kernel_(kernel) {
    Statement root = group.back();
    nest_.group = group;
    addLoops(root, 0);
    nest_.parallelCount = root.getNumParallelLoops();
    nest_.stored = yieldedValue(root);

    const AffineMap rootLoops =
        AffineMap::getMultiDimIdentityMap(root.getNumLoops(), root.getContext());
    if (isReduction(root))
      addReduction(root, nest_.stored);
    addLeaves(root, rootLoops.getResults());
    addWrites(root, rootLoops.getResults().take_front(nest_.parallelCount));
    // The anchor may have added its loops after some of the reads.
    for (SmallVector<int64_t> *steps : nest_.loopSteps())
      steps->resize(nest_.loopCount(), 0);
    nest_.shortExtents = nest_.extents;
  }

  LoopNest take() { return std::move(nest_); }

private:
  /// Appends the statement's loops from `first` on.
  void addLoops(Statement statement, unsigned first) {
    auto extents = statement->getAttrOfType<AffineMapAttr>(exec::kExtentsAttr);
    if (extents)
      nest_.symbolCount = extents.getValue().getNumSymbols();
    const SmallVector<int64_t> bounds = statement.getStaticLoopRanges();
    for (const unsigned loop : llvm::seq(first, statement.getNumLoops())) {
      const AffineExpr extent = extents ? extents.getValue().getResult(loop) : AffineExpr();
      nest_.extents.push_back(bounds[loop]);
      nest_.boundedExtents.push_back(isa_and_present<AffineConstantExpr>(extent) ? AffineExpr()
                                                                                 : extent);
    }
  }

  void addReduction(Statement statement, Value result) {
    auto combine = yieldedValue(statement).getDefiningOp<tn::MapOp>();
    nest_.reduction = {combine.getKind(), tn::splatValue(statement.getDpsInits().front()),
                       combine.getInputs()[1], result, contractionFactors(statement)};
  }

  /// Makes `element` the result of `producer`, whose parallel loops are `loops`.
  void addProducer(Statement producer, Value element, SmallVector<AffineExpr> loops) {
    const Loops missing = llvm::filter_to_vector(nest_.parallelLoops(), [&](unsigned loop) {
      return nest_.extents[loop] > 1 && !llvm::is_contained(loops, loopIndex(loop));
    });
    if (isReduction(producer) && missing.empty())
      return addAnchor(producer, element, loops);

    const Value result = nest_.stitches[element] = yieldedValue(producer);
    if (!stitched_.insert(producer).second)
      return;
    if (isReduction(producer)) {
      nest_.rowReductions.insert(result);
      AffineExpr position = getAffineConstantExpr(0, producer.getContext());
      for (const unsigned loop : missing)
        position = position * nest_.extents[loop] + loops.emplace_back(loopIndex(loop));
      nest_.row = accessAt(position);
    }
    addLeaves(producer, loops);
  }

  void addAnchor(Statement anchor, Value result, SmallVector<AffineExpr> loops) {
    const unsigned firstAdded = nest_.loopCount();
    addLoops(anchor, loops.size());
    for (const unsigned loop : llvm::seq(firstAdded, nest_.loopCount()))
      loops.push_back(loopIndex(loop));
    addReduction(anchor, result);
    anchor_ = anchor;
    addLeaves(anchor, loops);
  }

  AffineExpr loopIndex(unsigned loop) const {
    return getAffineDimExpr(loop, nest_.stored.getContext());
  }

  void addWrites(Statement root, ArrayRef<AffineExpr> indices) {
    Placement destination(storedTensorOf(root));
    if (isPiece(root))
      destination = destination.sliced(cast<tensor::InsertSliceOp>(*root->user_begin()));
    const SmallVector<Reader> readers = readersOf(destination.tensor);
    auto isInKernel = [&](const Reader &reader) { return kernel_.contains(reader.op); };
    if (llvm::any_of(readers, isInKernel))
      nest_.writes.push_back(localAccessOf(destination, indices));
    if (readers.empty() || !llvm::all_of(readers, isInKernel))
      nest_.writes.push_back(accessOf(destination, indices));
  }

  void addRead(BlockArgument element, Value tensor, ArrayRef<AffineExpr> indices) {
    const Placement source = placementOf(tensor);
    Access access = kernel_.contains(source.tensor.getDefiningOp()) ? localAccessOf(source, indices)
                                                                    : accessOf(source, indices);
    if (auto pad = tensor.getDefiningOp<tensor::PadOp>()) {
      addBorders(access, pad, indices);
    } else if (element.getOwner()->getParentOp() != anchor_) {
      auto [earlier, isNew] =
          epilogueReads_.try_emplace({source.tensor, source.positionOf(indices)}, element);
      if (earlier->second.getOwner() != element.getOwner()) {
        nest_.stitches[element] = earlier->second;
        return;
      }
    }
    nest_.reads[element] = std::move(access);
  }

  void addBorders(Access &access, tensor::PadOp pad, ArrayRef<AffineExpr> indices) const {
    access.borderValue =
        pad.getConstantPaddingValue().getDefiningOp<arith::ConstantOp>().getValue();
    for (auto [dimension, index, low, size, padded, stride] :
         llvm::enumerate(indices, pad.getStaticLow(), pad.getSourceType().getShape(),
                         pad.getResultType().getShape(), placementOf(pad).strides())) {
      const Access along = accessAt(index - low);
      if (size != padded)
        access.borders.push_back({along.strides, stride, along.offset, size, dimension});
    }
  }

  /// `loops` gives each of the statement's loops in terms of the nest's.
  void addLeaves(Statement statement, ArrayRef<AffineExpr> loops) {
    for (OpOperand *operand : statement.getDpsInputOperands()) {
      const BlockArgument element = statement.getMatchingBlockArgument(operand);
      auto indices =
          llvm::map_to_vector(statement.getMatchingIndexingMap(operand).getResults(),
                              [&](AffineExpr index) { return index.replaceDims(loops); });
      auto producer = operand->get().getDefiningOp<Statement>();
      if (llvm::is_contained(nest_.group, producer))
        addProducer(producer, element, indices);
      else if (const TypedAttr splat = inlinedValueOf(*operand))
        nest_.constants[element] = splat;
      else if (!element.use_empty())
        addRead(element, operand->get(), indices);
    }
    for (Operation &op : *statement.getBody()) {
      if (auto constant = dyn_cast<arith::ConstantOp>(op))
        nest_.constants[constant] = constant.getValue();
      else if (auto extract = dyn_cast<tensor::ExtractOp>(op))
        nest_.reads[extract] = gatherOf(extract, loops);
      else if (auto cast = dyn_cast<arith::IndexCastOp>(op); cast && !cast.getType().isIndex())
        nest_.reads[cast] = accessAt(indexExpression(cast.getIn()).replaceDims(loops));
    }
  }

  Access gatherOf(tensor::ExtractOp extract, ArrayRef<AffineExpr> loops) const {
    const Placement table = placementOf(extract.getTensor());
    SmallVector<AffineExpr> indices;
    decltype(Access::indirections) indirections;
    for (auto [index, stride] : llvm::zip_equal(extract.getIndices(), table.strides())) {
      const AffineExpr expression = indexExpression(index);
      indices.push_back(expression ? expression.replaceDims(loops)
                                   : getAffineConstantExpr(0, extract.getContext()));
      if (!expression)
        indirections.emplace_back(index.getDefiningOp<arith::IndexCastOp>().getIn(), stride);
    }
    Access access = accessOf(table, indices);
    access.indirections = std::move(indirections);
    return access;
  }

  Access accessOf(const Placement &placement, ArrayRef<AffineExpr> indices) const {
    Access access = accessAt(placement.positionOf(indices));
    access.tensor = placement.tensor;
    return access;
  }

  Access localAccessOf(const Placement &placement, ArrayRef<AffineExpr> indices) const {
    Access access = accessOf(placement, indices);
    access.isLocal = true;
    for (auto [index, start, step] : llvm::zip_equal(indices, placement.starts, placement.steps)) {
      const Access along = accessAt(index * step + start);
      access.subscripts.push_back({.steps = along.strides, .start = along.offset});
    }
    return access;
  }

  /// `position` is linear, so its values at the origin and the unit vectors define it.
  Access accessAt(AffineExpr position) const {
    const AffineMap map = AffineMap::get(nest_.loopCount(), 0, position);
    SmallVector<int64_t> point(nest_.loopCount(), 0);
    Access access;
    access.offset = map.compose(point).front();
    for (int64_t &coordinate : point) {
      coordinate = 1;
      access.strides.push_back(map.compose(point).front() - access.offset);
      coordinate = 0;
    }
    return access;
  }

  const StatementSet &kernel_;
  LoopNest nest_;
  Statement anchor_;
  DenseSet<Operation *> stitched_;
  DenseMap<std::pair<Value, AffineExpr>, BlockArgument> epilogueReads_;
};

} // namespace

LoopNest buildNest(const Group &group, const StatementSet &kernel) {
  LoopNest nest = NestBuilder(group, kernel).take();
  nest.simplifyLoops();
  return nest;
}

} // namespace tenon
