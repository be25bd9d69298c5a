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
    for (OpOperand *operand : root.getDpsInputOperands())
      if (auto anchor = operand->get().getDefiningOp<Statement>())
        addAnchor(anchor, *operand);
    addLeaves(root, rootLoops.getResults());
    nest_.write = accessOf(destination, rootLoops.getResults().take_front(nest_.parallelCount));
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

  /// The anchor's parallel loops are the indices at which its epilogue reads it.
  void addAnchor(Statement anchor, OpOperand &use) {
    SmallVector<AffineExpr> loops(nest_.root.getMatchingIndexingMap(&use).getResults());
    const unsigned firstAdded = nest_.loopCount();
    addLoops(anchor, loops.size());
    for (const unsigned loop : llvm::seq(firstAdded, nest_.loopCount()))
      loops.push_back(getAffineDimExpr(loop, anchor.getContext()));
    addReduction(anchor, nest_.root.getMatchingBlockArgument(&use));
    addLeaves(anchor, loops);
  }

  /// `loops` gives each of the statement's loops in terms of the nest's.
  void addLeaves(Statement statement, ArrayRef<AffineExpr> loops) {
    for (OpOperand *operand : statement.getDpsInputOperands()) {
      const Value element = statement.getMatchingBlockArgument(operand);
      if (element.use_empty() || operand->get().getDefiningOp<Statement>())
        continue;
      if (const TypedAttr splat = tn::splatValue(operand->get())) {
        nest_.constants[element] = splat;
        continue;
      }
      auto indices =
          llvm::map_to_vector(statement.getMatchingIndexingMap(operand).getResults(),
                              [&](AffineExpr index) { return index.replaceDims(loops); });
      nest_.reads[element] = accessOf(placementOf(operand->get()), indices);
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
};

/// Drops the loops of one iteration, and merges each loop that continues the one inside it.
void simplifyLoops(LoopNest &nest) {
  SmallVector<Access *> accesses = {&nest.write};
  for (auto &[value, access] : nest.reads)
    accesses.push_back(&access);

  auto erase = [&](unsigned loop) {
    nest.parallelCount -= nest.isParallel(loop) ? 1 : 0;
    nest.extents.erase(nest.extents.begin() + loop);
    nest.boundedExtents.erase(nest.boundedExtents.begin() + loop);
    for (Access *access : accesses)
      access->strides.erase(access->strides.begin() + loop);
  };
  for (const unsigned loop : llvm::reverse(llvm::seq(nest.loopCount())))
    if (nest.extents[loop] == 1 && !nest.boundedExtents[loop])
      erase(loop);

  for (unsigned inner = nest.loopCount(); inner-- > 1;) {
    const unsigned outer = inner - 1;
    auto continues = [&](const Access *access) {
      return access->strides[outer] == access->strides[inner] * nest.extents[inner];
    };
    if (nest.isParallel(outer) == nest.isParallel(inner) && !nest.boundedExtents[inner] &&
        llvm::all_of(accesses, continues)) {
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
  for (Access *access : accesses)
    access->strides.insert(access->strides.begin(), 0);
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
