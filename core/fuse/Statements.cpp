#include "core/fuse/Statements.h"

#include "core/tn/Ops.h"

using namespace mlir;

namespace tenon {
namespace {

tn::MapOp definingMap(Value value, tn::MapKind kind) {
  auto map = value.getDefiningOp<tn::MapOp>();
  return map && map.getKind() == kind ? map : nullptr;
}

BlockArgument widenedInput(Value value) {
  if (tn::MapOp cast = definingMap(value, tn::MapKind::Cast))
    value = cast.getInputs().front();
  return dyn_cast<BlockArgument>(value);
}

} // namespace

bool isReduction(Statement statement) {
  return statement.getNumReductionLoops() > 0;
}

bool isView(Statement statement) {
  return isa<BlockArgument>(yieldedValue(statement));
}

std::optional<std::array<BlockArgument, 2>> contractionFactors(Statement statement) {
  tn::MapOp sum = definingMap(yieldedValue(statement), tn::MapKind::Add);
  if (!isReduction(statement) || !sum)
    return std::nullopt;
  tn::MapOp product = definingMap(sum.getInputs()[1], tn::MapKind::Mul);
  if (!product)
    return std::nullopt;
  const BlockArgument lhs = widenedInput(product.getInputs()[0]);
  const BlockArgument rhs = widenedInput(product.getInputs()[1]);
  if (!lhs || !rhs || lhs == rhs)
    return std::nullopt;
  return std::array{lhs, rhs};
}

bool readsEachElementOnce(OpOperand &operand) {
  auto statement = cast<Statement>(operand.getOwner());
  const AffineMap map = statement.getMatchingIndexingMap(&operand);
  auto isLoopOrZero = [](AffineExpr index) { return isa<AffineDimExpr>(index) || index == 0; };
  const int64_t elements = cast<ShapedType>(operand.get().getType()).getNumElements();
  return llvm::all_of(map.getResults(), isLoopOrZero) &&
         llvm::product_of(statement.getStaticLoopRanges()) == elements;
}

Value yieldedValue(Statement statement) {
  return statement.getBody()->getTerminator()->getOperand(0);
}

} // namespace tenon
