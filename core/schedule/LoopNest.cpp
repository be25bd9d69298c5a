#include "core/schedule/LoopNest.h"

#include "core/exec/Ops.h"
#include "core/tn/Constants.h"

#include <mlir/Dialect/Affine/IR/AffineOps.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>

using namespace mlir;

namespace tenon {
namespace {

/// Where the elements of a tensor lie in one of the kernel's buffers.
struct Placement {
  unsigned buffer = 0;
  int64_t offset = 0;
  SmallVector<int64_t> strides;

  static Placement dense(unsigned buffer, Type type) {
    return {buffer, 0, computeStrides(cast<ShapedType>(type).getShape())};
  }

  Placement sliced(OffsetSizeAndStrideOpInterface slice) const {
    Placement result = *this;
    result.offset += linearize(slice.getStaticOffsets(), strides);
    result.strides = computeElementwiseMul(strides, slice.getStaticStrides());
    return result;
  }

  AffineExpr positionOf(MLIRContext *context, ArrayRef<AffineExpr> indices) const {
    AffineExpr position = getAffineConstantExpr(offset, context);
    for (auto [index, stride] : llvm::zip_equal(indices, strides))
      position = position + index * stride;
    return position;
  }
};

Placement placementOf(Value tensor) {
  if (auto slice = tensor.getDefiningOp<tensor::ExtractSliceOp>())
    return placementOf(slice.getSource()).sliced(slice);
  if (auto pad = tensor.getDefiningOp<tensor::PadOp>()) {
    Placement padded = placementOf(pad.getSource());
    padded.offset -= linearize(pad.getStaticLow(), padded.strides);
    return padded;
  }
  return Placement::dense(cast<BlockArgument>(tensor).getArgNumber(), tensor.getType());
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

/// All the vectors that say how far each loop moves something.
SmallVector<SmallVector<int64_t> *> loopStepsOf(LoopNest &nest) {
  SmallVector<SmallVector<int64_t> *> steps = {&nest.write.strides, &nest.row.strides};
  for (auto &[value, access] : nest.reads) {
    steps.push_back(&access.strides);
    for (Window &border : access.borders)
      steps.push_back(&border.steps);
  }
  return steps;
}

class NestBuilder {
public:
  NestBuilder(func::FuncOp kernel, Statement root, const Placement &destination) : kernel_(kernel) {
    nest_.root = root;
    addLoops(root, 0);
    nest_.parallelCount = root.getNumParallelLoops();
    nest_.stored = yieldedValue(root);

    const AffineMap rootLoops =
        AffineMap::getMultiDimIdentityMap(root.getNumLoops(), root.getContext());
    if (isReduction(root))
      addReduction(root, nest_.stored);
    addLeaves(root, rootLoops.getResults());
    nest_.write = accessOf(destination, rootLoops.getResults().take_front(nest_.parallelCount));
    // The anchor may have added its loops after some of the reads.
    for (SmallVector<int64_t> *steps : loopStepsOf(nest_))
      steps->resize(nest_.loopCount(), 0);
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
    return getAffineDimExpr(loop, nest_.root->getContext());
  }

  void addRead(BlockArgument element, Value tensor, ArrayRef<AffineExpr> indices) {
    Access access = accessOf(placementOf(tensor), indices);
    if (auto pad = tensor.getDefiningOp<tensor::PadOp>()) {
      addBorders(access, pad, indices);
    } else if (element.getOwner()->getParentOp() != anchor_) {
      const AffineExpr position = placementOf(tensor).positionOf(element.getContext(), indices);
      auto [earlier, isNew] = epilogueReads_.try_emplace({*access.buffer, position}, element);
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
    for (auto [index, low, size, padded, stride] :
         llvm::zip_equal(indices, pad.getStaticLow(), pad.getSourceType().getShape(),
                         pad.getResultType().getShape(), placementOf(pad).strides)) {
      const Access along = accessAt(index - low);
      if (size != padded)
        access.borders.push_back({along.strides, stride, along.offset, size});
    }
  }

  /// `loops` gives each of the statement's loops in terms of the nest's.
  void addLeaves(Statement statement, ArrayRef<AffineExpr> loops) {
    for (OpOperand *operand : statement.getDpsInputOperands()) {
      const BlockArgument element = statement.getMatchingBlockArgument(operand);
      auto indices =
          llvm::map_to_vector(statement.getMatchingIndexingMap(operand).getResults(),
                              [&](AffineExpr index) { return index.replaceDims(loops); });
      if (auto producer = operand->get().getDefiningOp<Statement>())
        addProducer(producer, element, indices);
      else if (const TypedAttr splat = tn::splatValue(operand->get()))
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
    for (auto [index, stride] : llvm::zip_equal(extract.getIndices(), table.strides)) {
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
    func::FuncOp kernel = kernel_;
    Access access = accessAt(placement.positionOf(kernel.getContext(), indices));
    access.buffer = placement.buffer;
    access.isPacked = placement.buffer < kernel.getNumArguments() &&
                      kernel.getArgAttr(placement.buffer, exec::kPackedAttr);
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

  func::FuncOp kernel_;
  LoopNest nest_;
  Statement anchor_;
  DenseSet<Operation *> stitched_;
  DenseMap<std::pair<unsigned, AffineExpr>, BlockArgument> epilogueReads_;
};

/// Drops the loops of one iteration, and merges each loop that continues the one inside it.
void simplifyLoops(LoopNest &nest) {
  const SmallVector<SmallVector<int64_t> *> allSteps = loopStepsOf(nest);
  auto erase = [&](unsigned loop) {
    nest.parallelCount -= nest.isParallel(loop) ? 1 : 0;
    nest.extents.erase(nest.extents.begin() + loop);
    nest.boundedExtents.erase(nest.boundedExtents.begin() + loop);
    for (SmallVector<int64_t> *steps : allSteps)
      steps->erase(steps->begin() + loop);
  };
  for (const unsigned loop : llvm::reverse(llvm::seq(nest.loopCount())))
    if (nest.extents[loop] == 1 && !nest.boundedExtents[loop])
      erase(loop);

  for (unsigned inner = nest.loopCount(); inner-- > 1;) {
    const unsigned outer = inner - 1;
    auto continues = [&](const SmallVector<int64_t> *steps) {
      return (*steps)[outer] == (*steps)[inner] * nest.extents[inner];
    };
    if (nest.isParallel(outer) == nest.isParallel(inner) && !nest.boundedExtents[inner] &&
        llvm::all_of(allSteps, continues)) {
      if (const AffineExpr extent = nest.boundedExtents[outer])
        nest.boundedExtents[inner] = extent * nest.extents[inner];
      nest.extents[inner] *= nest.extents[outer];
      erase(outer);
    }
  }

  if (nest.parallelCount > 0)
    return;
  nest.parallelCount = 1;
  nest.extents.insert(nest.extents.begin(), 1);
  nest.boundedExtents.insert(nest.boundedExtents.begin(), AffineExpr());
  for (SmallVector<int64_t> *steps : allSteps)
    steps->insert(steps->begin(), 0);
}

bool isReductionResult(const LoopNest &nest, Value value) {
  return nest.reduction && value == nest.reduction->result;
}

void collectExpression(const LoopNest &nest, Value value, SetVector<Value> &values) {
  if (values.contains(value))
    return;
  if (nest.reads.contains(value)) {
    for (auto [index, stride] : nest.read(value).indirections)
      collectExpression(nest, index, values);
  } else if (const Value stitched = nest.stitches.lookup(value)) {
    collectExpression(nest, stitched, values);
  } else if (nest.rowReductions.contains(value)) {
    collectExpression(nest, value.getDefiningOp()->getOperand(1), values);
  } else if (!nest.constants.contains(value) && !isReductionResult(nest, value)) {
    for (const Value input : value.getDefiningOp<tn::MapOp>().getInputs())
      collectExpression(nest, input, values);
  }
  values.insert(value);
}

} // namespace

SmallVector<Value> LoopNest::expression(Value value) const {
  SetVector<Value> values;
  collectExpression(*this, value, values);
  return values.takeVector();
}

bool LoopNest::varies(Value value, unsigned loop) const {
  return llvm::any_of(expression(value), [&](Value leaf) {
    return isReductionResult(*this, leaf) ? isParallel(loop)
                                          : reads.contains(leaf) && read(leaf).uses(loop);
  });
}

bool LoopNest::gathersAlong(const Access &access, unsigned loop) const {
  return llvm::any_of(llvm::make_first_range(access.indirections),
                      [&](Value index) { return varies(index, loop); });
}

func::FuncOp statementsOf(ModuleOp kernel) {
  for (auto function : kernel.getOps<func::FuncOp>())
    if (!function.getOps<Statement>().empty())
      return function;
  return {};
}

SmallVector<LoopNest, 1> loopNestsOf(func::FuncOp kernel) {
  Value result = kernel.front().getTerminator()->getOperand(0);
  const Placement whole = Placement::dense(kernel.getNumArguments(), result.getType());
  SmallVector<LoopNest, 1> nests;
  if (auto root = result.getDefiningOp<Statement>())
    nests.push_back(NestBuilder(kernel, root, whole).take());
  for (auto piece : kernel.getOps<tensor::InsertSliceOp>()) {
    auto root = piece.getSource().getDefiningOp<Statement>();
    nests.push_back(NestBuilder(kernel, root, whole.sliced(piece)).take());
  }
  llvm::for_each(nests, simplifyLoops);
  return nests;
}

SmallVector<ShapedType> bufferTypesOf(func::FuncOp kernel) {
  SmallVector<ShapedType> types;
  for (const Type type :
       llvm::concat<const Type>(kernel.getArgumentTypes(), kernel.getResultTypes()))
    types.push_back(cast<ShapedType>(type));
  return types;
}

int64_t tileVolume(ArrayRef<int64_t> sizes, ArrayRef<unsigned> loops) {
  int64_t volume = 1;
  for (const unsigned loop : loops)
    volume *= sizes[loop];
  return volume;
}

int64_t elementsTouched(const Access &access, ArrayRef<int64_t> sizes) {
  int64_t visits = 1;
  int64_t span = 1;
  for (auto [stride, size] : llvm::zip_equal(access.strides, sizes)) {
    visits *= stride == 0 ? 1 : size;
    span += std::abs(stride) * (size - 1);
  }
  // Overlapping windows visit an element more than once.
  return std::min(visits, span);
}

bool isSlow(tn::MapKind kind) {
  using enum tn::MapKind;
  return llvm::is_contained({Div, Rem, Pow, Exp, Log, Sqrt, Tanh, Erf, Sin, Cos}, kind);
}

} // namespace tenon
