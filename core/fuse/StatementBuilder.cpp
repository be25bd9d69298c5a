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

Value StatementBuilder::reduce(tn::ReduceKind kind) {
  const size_t factorCount = inputs_.size();
  const Type element = getElementTypeOrSelf(inputs_.front());
  const Type accumulator = reductionExtents_.empty() ? element : accumulatorType(kind, element);
  auto term = [&](ImplicitLocOpBuilder &inner, ValueRange elements) {
    Value product = castTo(inner, accumulator, elements.front());
    for (const Value factor : elements.slice(1, factorCount - 1))
      product = tn::MapOp::create(inner, tn::MapKind::Mul,
                                  ValueRange{product, castTo(inner, accumulator, factor)});
    return product;
  };
  if (reductionExtents_.empty())
    return map(element, term);

  pinReductionLoops();
  const Value identity =
      createSplatConstant(builder_, boundsOf(resultExtents_), tn::identityOf(kind, accumulator));
  const Value total = create(identity, [&](ImplicitLocOpBuilder &inner, ValueRange elements) {
    return tn::MapOp::create(inner, tn::combinerOf(kind),
                             ValueRange{elements.back(), term(inner, elements)});
  });
  if (accumulator == element)
    return total;

  StatementBuilder narrow(builder_, resultExtents_);
  narrow.addInput(total, narrow.parallelLoops());
  return narrow.map(element, [&](ImplicitLocOpBuilder &inner, ValueRange elements) {
    return castTo(inner, element, elements.front());
  });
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
