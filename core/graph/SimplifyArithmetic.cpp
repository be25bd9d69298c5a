// Algebra that holds for every value, including NaN, infinities and negative zero.
#include "core/graph/Passes.h"
#include "core/graph/Rewrites.h"
#include "core/tn/Constants.h"

#include <limits>

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_SIMPLIFYARITHMETIC
#include "core/graph/Passes.h.inc"

namespace {

using tn::MapKind;

/// Whether every element of `value` is `number`. For floats, the sign of a zero counts.
bool isAll(Value value, double number) {
  TypedAttr scalar = tn::splatValue(value);
  if (auto real = dyn_cast_if_present<FloatAttr>(scalar))
    return real.getValue().isExactlyValue(number);
  auto integer = dyn_cast_if_present<IntegerAttr>(scalar);
  return integer && integer.getValue().roundToDouble() == number;
}

bool isIdentityOf(tn::ReduceKind kind, Value value) {
  TypedAttr scalar = tn::splatValue(value);
  return scalar && scalar == tn::identityOf(kind, scalar.getType());
}

/// Whether `to` holds every value of `from`.
bool isWidening(Type from, Type to) {
  if (from.isInteger(1))
    return true;
  return isa<FloatType>(from) == isa<FloatType>(to) &&
         (from.isUnsignedInteger() || !to.isUnsignedInteger()) &&
         from.getIntOrFloatBitWidth() < to.getIntOrFloatBitWidth();
}

/// The input of the map that `op` undoes; otherwise null.
Value undoneBy(tn::MapOp op) {
  auto inner = op.getOperand(0).getDefiningOp<tn::MapOp>();
  if (!inner || inner.getKind() != op.getKind() || inner.getOperand(0).getType() != op.getType())
    return nullptr;
  const bool losesNothing = op.getKind() == MapKind::Not ||
                            isWidening(getElementTypeOrSelf(op), getElementTypeOrSelf(inner));
  return losesNothing ? inner.getOperand(0) : nullptr;
}

/// The operand that `op` returns unchanged; otherwise null.
Value passedThrough(tn::MapOp op) {
  Value x = op.getInputs().front();
  Value y = op.getInputs().back();
  switch (op.getKind()) {
  case MapKind::Add:
    return isAll(y, -0.0) ? x : isAll(x, -0.0) ? y : nullptr;
  case MapKind::Sub:
    return isAll(y, 0.0) ? x : nullptr;
  case MapKind::Mul:
    return isAll(y, 1) ? x : isAll(x, 1) ? y : nullptr;
  case MapKind::Div:
  case MapKind::Pow:
    return isAll(y, 1) ? x : nullptr;
  case MapKind::Max:
    return isIdentityOf(tn::ReduceKind::Max, y) ? x : nullptr;
  case MapKind::Min:
    return isIdentityOf(tn::ReduceKind::Min, y) ? x : nullptr;
  case MapKind::Select:
    return isAll(x, 1) ? op.getInputs()[1] : isAll(x, 0) ? y : nullptr;
  case MapKind::Cast:
    return x.getType() == op.getType() ? x : undoneBy(op);
  case MapKind::Not:
    return undoneBy(op);
  case MapKind::And:
    if (!getElementTypeOrSelf(op).isInteger(1))
      return nullptr;
    return isAll(y, 1) ? x : isAll(x, 1) ? y : nullptr;
  default:
    return nullptr;
  }
}

LogicalResult dropIdentity(tn::MapOp op, PatternRewriter &rewriter) {
  Value operand = passedThrough(op);
  if (!operand)
    return failure();
  rewriter.replaceOp(op, operand);
  return success();
}

LogicalResult mergeCasts(tn::MapOp op, PatternRewriter &rewriter) {
  auto inner = op.getInputs().front().getDefiningOp<tn::MapOp>();
  if (op.getKind() != MapKind::Cast || !inner || inner.getKind() != MapKind::Cast ||
      !isWidening(getElementTypeOrSelf(inner.getInputs().front()), getElementTypeOrSelf(inner)))
    return failure();
  rewriter.replaceOpWithNewOp<tn::MapOp>(op, op.getType(), MapKind::Cast, inner.getInputs());
  return success();
}

LogicalResult expandPower(tn::MapOp op, PatternRewriter &rewriter) {
  auto type = dyn_cast<RankedTensorType>(op.getType());
  if (op.getKind() != MapKind::Pow || !type)
    return failure();
  Value x = op.getInputs().front();
  Value exponent = op.getInputs().back();
  auto map = [&](MapKind kind, std::initializer_list<Value> inputs) -> Value {
    return tn::MapOp::create(rewriter, op.getLoc(), kind, inputs);
  };

  if (isAll(exponent, 2)) {
    rewriter.replaceOp(op, map(MapKind::Mul, {x, x}));
  } else if (isAll(exponent, 3)) {
    rewriter.replaceOp(op, map(MapKind::Mul, {map(MapKind::Mul, {x, x}), x}));
  } else if (isAll(exponent, 0.5)) {
    // Unlike sqrt, pow gives +0 for -0 and +inf for -inf.
    auto lowest = FloatAttr::get(type.getElementType(), -std::numeric_limits<double>::infinity());
    Value isLowest = map(MapKind::Eq, {x, graph::createSplat(rewriter, op.getLoc(), type, lowest)});
    Value root = map(MapKind::Select, {isLowest, x, map(MapKind::Sqrt, {x})});
    rewriter.replaceOp(op, map(MapKind::Abs, {root}));
  } else {
    return failure();
  }
  return success();
}

struct SimplifyArithmetic : impl::SimplifyArithmeticBase<SimplifyArithmetic> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    graph::addIdentities(patterns);
    patterns.add(mergeCasts);
    patterns.add(expandPower);
    if (failed(graph::applyPatterns(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};

} // namespace

void graph::addIdentities(RewritePatternSet &patterns) {
  patterns.add(dropIdentity);
}

} // namespace tenon
