#include "core/fuse/StatementBuilder.h"

#include "core/exec/Ops.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace tenon {
namespace {

Value castTo(ImplicitLocOpBuilder &builder, Type type, Value value) {
  if (value.getType() == type)
    return value;
  return tn::MapOp::create(builder, type, tn::MapKind::Cast, value);
}

Type accumulatorType(tn::ReduceKind kind, Type element) {
  const bool rounds = kind == tn::ReduceKind::Sum || kind == tn::ReduceKind::Product;
  const bool isNarrow = element.isF16() || element.isBF16();
  return rounds && isNarrow ? Float32Type::get(element.getContext()) : element;
}

/// Into how many parts to cut a reduction, so that no thread loops too often and no core idles.
int64_t partsFor(const sdk::Machine &machine, int64_t results, int64_t terms) {
  // A shorter part would not repay the second launch.
  constexpr int64_t kFewestTerms = 1 << 14;
  // This leaves iterations for loops that threads do not share, and for several tiles in turn.
  constexpr int64_t kIterationsPerTerm = 8;
  // The rounding error of a running sum grows with its length.
  constexpr int64_t kMostPerThread = 1 << 16;
  if (!machine.workgroups)
    return 1;
  const sdk::Workgroups &grid = *machine.workgroups;
  const int64_t mostTerms =
      grid.threads *
      std::clamp<int64_t>(grid.maxIterations / kIterationsPerTerm, 2, kMostPerThread);
  const int64_t toFill = int64_t{machine.cores} * grid.resident / results;
  return std::max(llvm::divideCeilSigned(terms, mostTerms), std::min(toFill, terms / kFewestTerms));
}

} // namespace

Value createSplatConstant(ImplicitLocOpBuilder &builder, ArrayRef<int64_t> shape, TypedAttr value) {
  auto type = RankedTensorType::get(shape, value.getType());
  return tn::ConstantOp::create(builder, DenseElementsAttr::get(type, ArrayRef<Attribute>(value)));
}

SmallVector<int64_t> boundsOf(ArrayRef<tn::Extent> extents) {
  return llvm::map_to_vector(extents, std::mem_fn(&tn::Extent::bound));
}

StatementBuilder::StatementBuilder(ImplicitLocOpBuilder &builder,
                                   ArrayRef<tn::Extent> resultExtents)
    : builder_(builder), resultExtents_(resultExtents) {}

AffineExpr StatementBuilder::parallelLoop(unsigned dimension) const {
  return builder_.getAffineDimExpr(dimension);
}

SmallVector<AffineExpr> StatementBuilder::parallelLoops() const {
  return to_vector(builder_.getMultiDimIdentityMap(resultExtents_.size()).getResults());
}

AffineExpr StatementBuilder::addReductionLoop(tn::Extent extent) {
  if (extent == 1)
    return builder_.getAffineConstantExpr(0);
  reductionExtents_.push_back(extent);
  return builder_.getAffineDimExpr(resultExtents_.size() + reductionExtents_.size() - 1);
}

void StatementBuilder::addInput(Value tensor, ArrayRef<AffineExpr> indices) {
  inputs_.push_back(tensor);
  indices_.emplace_back(indices);
}

Value StatementBuilder::map(Type elementType, Body body) {
  const Value init = tensor::EmptyOp::create(builder_, boundsOf(resultExtents_), elementType);
  return create(init, [&](ImplicitLocOpBuilder &inner, ValueRange elements) {
    return body(inner, elements.drop_back());
  });
}

Value StatementBuilder::copy() {
  return map(getElementTypeOrSelf(inputs_.front()),
             [](ImplicitLocOpBuilder &, ValueRange elements) { return elements.front(); });
}

Value StatementBuilder::reduce(tn::ReduceKind kind, const sdk::Machine &machine) {
  const Type element = getElementTypeOrSelf(inputs_.front());
  const Type accumulator = reductionExtents_.empty() ? element : accumulatorType(kind, element);
  const Value total = accumulate(kind, accumulator, machine);
  if (accumulator == element)
    return total;

  StatementBuilder narrow(builder_, resultExtents_);
  narrow.addInput(total, narrow.parallelLoops());
  return narrow.map(element, [&](ImplicitLocOpBuilder &inner, ValueRange elements) {
    return castTo(inner, element, elements.front());
  });
}

Value StatementBuilder::accumulate(tn::ReduceKind kind, Type type, const sdk::Machine &machine) {
  const size_t factorCount = inputs_.size();
  auto term = [&](ImplicitLocOpBuilder &inner, ValueRange elements) {
    Value product = castTo(inner, type, elements.front());
    for (const Value factor : elements.slice(1, factorCount - 1))
      product = tn::MapOp::create(inner, tn::MapKind::Mul,
                                  ValueRange{product, castTo(inner, type, factor)});
    return product;
  };
  if (reductionExtents_.empty())
    return map(type, term);
  const int64_t parts = partsFor(machine, llvm::product_of(boundsOf(resultExtents_)),
                                 llvm::product_of(boundsOf(reductionExtents_)));
  if (parts > 1 && firstStaticLoop() < reductionExtents_.size())
    return accumulateInParts(kind, type, machine, parts);

  pinReductionLoops();
  const Value identity =
      createSplatConstant(builder_, boundsOf(resultExtents_), tn::identityOf(kind, type));
  return create(identity, [&](ImplicitLocOpBuilder &inner, ValueRange elements) {
    return tn::MapOp::create(inner, tn::combinerOf(kind),
                             ValueRange{elements.back(), term(inner, elements)});
  });
}

/// What the equal parts leave over is a reduction of its own, so nothing is padded or copied.
Value StatementBuilder::accumulateInParts(tn::ReduceKind kind, Type type,
                                          const sdk::Machine &machine, int64_t parts) {
  // A part of a multiple of this length can be read in aligned vectors.
  constexpr int64_t kRound = 64;
  const int64_t extent = reductionExtents_[firstStaticLoop()].bound();
  int64_t length = std::max<int64_t>(extent / parts, reductionExtents_.size() > 1 ? 1 : 2);
  length -= length > kRound ? length % kRound : 0;
  const int64_t count = extent / length;
  const Value partials = ranges(0, length, count).accumulate(kind, type, machine);

  StatementBuilder across(builder_, resultExtents_);
  SmallVector<AffineExpr> indices = across.parallelLoops();
  if (count > 1)
    indices.insert(indices.begin(), across.addReductionLoop(count));
  across.addInput(partials, indices);
  const Value total = across.accumulate(kind, type, machine);
  if (extent % length == 0)
    return total;

  const Value rest = ranges(count * length, extent % length, 1).accumulate(kind, type, machine);
  StatementBuilder both(builder_, resultExtents_);
  both.addInput(total, both.parallelLoops());
  both.addInput(rest, both.parallelLoops());
  return both.map(type, [&](ImplicitLocOpBuilder &inner, ValueRange elements) {
    return tn::MapOp::create(inner, tn::combinerOf(kind), elements);
  });
}

size_t StatementBuilder::firstStaticLoop() const {
  return std::ranges::find_if(reductionExtents_, &tn::Extent::isStatic) - reductionExtents_.begin();
}

StatementBuilder StatementBuilder::ranges(int64_t begin, int64_t length, int64_t count) const {
  SmallVector<tn::Extent> extents = resultExtents_;
  if (count > 1)
    extents.insert(extents.begin(), count);
  StatementBuilder cut(builder_, extents);
  SmallVector<AffineExpr> loops = cut.parallelLoops();
  AffineExpr start = builder_.getAffineConstantExpr(begin);
  if (count > 1) {
    start = start + loops.front() * length;
    loops.erase(loops.begin());
  }
  for (auto [loop, extent] : llvm::enumerate(reductionExtents_))
    loops.push_back(loop == firstStaticLoop() ? cut.addReductionLoop(length) + start
                                              : cut.addReductionLoop(extent));
  for (auto [input, indices] : llvm::zip_equal(inputs_, indices_))
    cut.addInput(input, llvm::map_to_vector(
                            indices, [&](AffineExpr index) { return index.replaceDims(loops); }));
  return cut;
}

/// Linalg takes a loop's extent from an operand that the loop alone indexes. A window has none, so
/// it gets an operand that only has a shape.
void StatementBuilder::pinReductionLoops() {
  SmallVector<AffineExpr> loops;
  for (const size_t loop : llvm::seq(reductionExtents_.size()))
    loops.push_back(builder_.getAffineDimExpr(resultExtents_.size() + loop));
  auto isPinned = [&](AffineExpr loop) {
    return llvm::any_of(indices_, [&](auto &indices) { return llvm::is_contained(indices, loop); });
  };
  if (!llvm::all_of(loops, isPinned))
    addInput(tensor::EmptyOp::create(builder_, boundsOf(reductionExtents_), builder_.getI1Type()),
             loops);
}

Value StatementBuilder::create(Value init, Body body) {
  SmallVector<utils::IteratorType> iterators(resultExtents_.size(), utils::IteratorType::parallel);
  iterators.append(reductionExtents_.size(), utils::IteratorType::reduction);

  indices_.push_back(parallelLoops());
  auto maps = llvm::map_to_vector(indices_, [&](ArrayRef<AffineExpr> indices) {
    return AffineMap::get(iterators.size(), 0, indices, builder_.getContext());
  });
  auto buildBody = [&](OpBuilder &nested, Location location, ValueRange elements) {
    ImplicitLocOpBuilder inner(location, nested);
    linalg::YieldOp::create(inner, body(inner, elements));
  };
  auto statement =
      Statement::create(builder_, init.getType(), inputs_, init, maps, iterators, buildBody);
  SmallVector<tn::Extent> extents = resultExtents_;
  extents.append(reductionExtents_);
  if (const AffineMapAttr map = tn::extentsMap(extents, builder_.getContext()))
    statement->setAttr(exec::kExtentsAttr, map);
  return statement.getResult(0);
}

} // namespace tenon
