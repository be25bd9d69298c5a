// A product of dequantized 8-bit tensors becomes a product of the integers, which is scaled
// afterwards. If the result is quantized again, one composite takes in the bias and that as well.
#include "core/graph/FixedPoint.h"
#include "core/graph/IntegerProduct.h"
#include "core/graph/Passes.h"

#include <mlir/IR/TypeUtilities.h>

#include <cmath>
#include <limits>

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_FORMINTEGERPRODUCTS
#include "core/graph/Passes.h.inc"

namespace graph {
namespace {

using enum tn::MapKind;

constexpr int64_t kLargestSum = std::numeric_limits<int32_t>::max();
/// A few roundings of an f32, by which a stored scale may differ from the product that it means.
constexpr double kScaleTolerance = 5e-7;

/// Whether `scale` is that of the sums of `product`. All three are one number or one row.
bool isScaleOfSums(Value scale, const IntegerProduct &product) {
  auto map = withoutViews(scale).getDefiningOp<tn::MapOp>();
  if (map && map.getKind() == Mul &&
      withoutViews(map.getInputs()[0]) == withoutViews(product.lhs().scale) &&
      withoutViews(map.getInputs()[1]) == withoutViews(product.rhs().scale))
    return true;

  SmallVector<double> given = knownElements(scale);
  SmallVector<double> lhs = knownElements(product.lhs().scale);
  SmallVector<double> rhs = knownElements(product.rhs().scale);
  if (given.empty() || lhs.empty() || rhs.empty())
    return false;
  return llvm::all_of(llvm::seq(std::max(given.size(), rhs.size())), [&](size_t index) {
    double exact = lhs.front() * rhs[index % rhs.size()];
    return std::abs(given[index % given.size()] - exact) <= kScaleTolerance * std::abs(exact);
  });
}

/// The i32 row that `addend` dequantizes, if adding it to the sums of `product` is the same.
Value integerBias(Value addend, const IntegerProduct &product) {
  RankedTensorType type = typeOf(addend);
  if (auto broadcast = addend.getDefiningOp<tn::BroadcastOp>();
      broadcast && llvm::is_contained(broadcast.getDimensions(), type.getRank() - 1))
    addend = broadcast.getInput();
  std::optional<Scaled> bias = scaledOperand(addend.getDefiningOp(), kDequantize);
  if (!bias)
    return nullptr;
  RankedTensorType row = typeOf(bias->values);
  int64_t length = type.getShape().back();
  if (!row.getElementType().isSignlessInteger(32) || row.getShape().back() != length ||
      row.getNumElements() != length || uniformElement(bias->zero) != 0 ||
      !isScaleOfSums(bias->scale, product))
    return nullptr;
  auto fits = [&](double element) {
    return std::abs(element) <= static_cast<double>(kLargestSum - product.largestSum());
  };
  return llvm::all_of(knownElements(bias->values), fits) ? bias->values : nullptr;
}

Operation *onlyUser(Operation *op) {
  return op && op->hasOneUse() ? *op->user_begin() : nullptr;
}

/// The ops that take a product to integers again: an optional bias and transpose, and `quantize`.
struct Epilogue {
  Value bias;
  tn::TransposeOp transpose;
  Operation *quantize = nullptr;
  Scaled result;
};

std::optional<Epilogue> epilogueOf(Operation *op, const IntegerProduct &product) {
  int64_t last = typeOf(op->getResult(0)).getRank() - 1;
  if (last < 0 || !product.lhs().axes.empty() ||
      llvm::any_of(product.rhs().axes, [&](int64_t axis) { return axis != last; }))
    return std::nullopt;

  Epilogue epilogue;
  Operation *next = onlyUser(op);
  if (auto add = dyn_cast_if_present<tn::MapOp>(next); add && add.getKind() == Add) {
    bool isProductFirst = add.getInputs()[0] == op->getResult(0);
    epilogue.bias = integerBias(add.getInputs()[isProductFirst ? 1 : 0], product);
    next = epilogue.bias ? onlyUser(add) : nullptr;
  }
  epilogue.transpose = dyn_cast_if_present<tn::TransposeOp>(next);
  epilogue.quantize = epilogue.transpose ? onlyUser(next) : next;
  std::optional<Scaled> result = scaledOperand(epilogue.quantize, kQuantize);
  if (!result || !result->axes.empty())
    return std::nullopt;
  epilogue.result = *result;
  return epilogue;
}

void replaceWithEpilogue(Operation *op, const IntegerProduct &product, Epilogue epilogue,
                         bool inFixedPoint) {
  OpBuilder builder(epilogue.quantize);
  Expressions e(builder, builder.getFusedLoc({op->getLoc(), epilogue.quantize->getLoc()}));
  RankedTensorType type = typeOf(op->getResult(0));
  RankedTensorType row = tn::tensorOf(tn::extentsOf(type).back(), type.getElementType());
  auto along = [&](const Scaled &tensor) {
    return e.spread(e.cast(tensor.scale, workingType(type.getElementType())), row,
                    Axes(tensor.axes.size(), 0));
  };
  Value multiplier = e.map(
      Div, {e.map(Mul, {along(product.lhs()), along(product.rhs())}), along(epilogue.result)});
  Value bias =
      epilogue.bias ? e.reshape(epilogue.bias, row) : e.splat(row, builder.getI32Type(), 0);

  Requantization rule = {bias, multiplier, nullptr, epilogue.result.zero};
  inFixedPoint &= getElementTypeOrSelf(rule.zero).isSignlessInteger(8);
  if (std::optional<FixedPoint> factor =
          inFixedPoint ? fixedPoint(e, knownElements(multiplier), row.getShape()) : std::nullopt) {
    rule.multiplier = factor->multiplier;
    rule.shift = factor->shift;
  }
  Value result = product.requantized(e, rule);
  if (epilogue.transpose)
    result = e.create<tn::TransposeOp>(result, epilogue.transpose.getPermutation());
  epilogue.quantize->getResult(0).replaceAllUsesWith(result);
}

Value scaledSums(Expressions &e, RankedTensorType type, const IntegerProduct &product) {
  Type working = workingType(type.getElementType());
  auto scalesOver = [&](Type like, ArrayRef<int64_t> rhsAxes) {
    return e.map(Mul, {e.spread(e.cast(product.lhs().scale, working), like, product.lhs().axes),
                       e.spread(e.cast(product.rhs().scale, working), like, rhsAxes)});
  };
  // With one scale on the left, there are only as many as on the right.
  const Scaled &rhs = product.rhs();
  Value scale = product.lhs().axes.empty()
                    ? e.spread(scalesOver(rhs.scale.getType(), {}), type, rhs.axes)
                    : scalesOver(type, rhs.axes);
  return e.cast(e.map(Mul, {e.cast(product.sums(e), working), scale}), type.getElementType());
}

void form(Operation *op, bool inFixedPoint) {
  RankedTensorType type = typeOf(op->getResult(0));
  OpBuilder builder(op);
  Expressions e(builder, op->getLoc());
  std::optional<Scaled> lhs = integersOf(e, op->getOperand(0));
  std::optional<Scaled> rhs = integersOf(e, op->getOperand(1));
  std::optional<IntegerProduct> product =
      lhs && rhs ? IntegerProduct::of(op, *lhs, *rhs) : std::nullopt;
  // Sums that are i32 in the model wrap there too.
  if (!product || (product->largestSum() > kLargestSum && !type.getElementType().isInteger(32)))
    return;
  if (std::optional<Epilogue> epilogue = epilogueOf(op, *product))
    replaceWithEpilogue(op, *product, *epilogue, inFixedPoint);
  else
    op->getResult(0).replaceAllUsesWith(scaledSums(e, type, *product));
}

} // namespace
} // namespace graph

namespace {

struct FormIntegerProducts : impl::FormIntegerProductsBase<FormIntegerProducts> {
  using FormIntegerProductsBase::FormIntegerProductsBase;

  void runOnOperation() override {
    for (Operation *product : graph::productsUnder(getOperation()))
      graph::form(product, inFixedPoint);
    graph::eraseUnused(getOperation());
  }
};

} // namespace
} // namespace tenon
