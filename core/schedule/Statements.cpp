#include "core/schedule/Statements.h"

#include "core/exec/Ops.h"
#include "core/tn/Constants.h"
#include "core/tn/Ops.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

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

tensor::InsertSliceOp insertionOf(Value tensor) {
  return tensor.hasOneUse() ? dyn_cast<tensor::InsertSliceOp>(*tensor.user_begin()) : nullptr;
}

void collectReaders(Value tensor, bool isAffine, SmallVector<Reader> &readers) {
  for (Operation *user : tensor.getUsers()) {
    if (isa<tensor::ExtractSliceOp, tensor::PadOp, tn::ReshapeOp>(user))
      collectReaders(user->getResult(0), isAffine && !isa<tn::ReshapeOp>(user), readers);
    else if (isa<tensor::ExtractOp>(user))
      readers.push_back({user->getParentOp(), false});
    else
      readers.push_back({user, isAffine && isa<Statement>(user)});
  }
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

bool isPiece(Statement statement) {
  return insertionOf(statement.getResult(0));
}

Value storedTensorOf(Statement statement) {
  Value tensor = statement.getResult(0);
  while (tensor::InsertSliceOp insertion = insertionOf(tensor))
    tensor = insertion;
  return tensor;
}

SmallVector<Reader> readersOf(Value tensor) {
  SmallVector<Reader> readers;
  collectReaders(tensor, /*isAffine=*/true, readers);
  return readers;
}

TypedAttr inlinedValueOf(OpOperand &operand) {
  auto statement = cast<Statement>(operand.getOwner());
  const bool isFactor = statement.isDpsInput(&operand) && contractionFactors(statement);
  return isFactor ? TypedAttr() : tn::splatValue(operand.get());
}

bool isConstant(Value tensor) {
  auto argument = dyn_cast<BlockArgument>(tensor);
  if (!argument)
    return exec::storageOf(tensor).getDefiningOp<tn::ConstantOp>();
  auto function = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
  return function && function.getArgAttr(argument.getArgNumber(), exec::kConstantAttr);
}

bool isSlow(tn::MapKind kind) {
  using enum tn::MapKind;
  return llvm::is_contained({Div, Rem, Pow, Exp, Log, Sqrt, Tanh, Erf, Sin, Cos}, kind);
}

} // namespace tenon
