// A product of dequantized 8-bit tensors becomes a product of the integers, which is scaled
// afterwards. If the result is quantized again, one composite takes in the bias and that as well.
#include "core/evaluate/HostTensor.h"
#include "core/graph/IntegerProduct.h"
#include "core/graph/Passes.h"
#include "core/graph/Rewrites.h"
#include "core/tn/Constants.h"

#include <mlir/IR/Matchers.h>
#include <mlir/Transforms/RegionUtils.h>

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

/// A tensor with the elements of `value` in their order, or with the one that it repeats.
Value withoutViews(Value value) {
  while (isa_and_present<tn::BroadcastOp, tn::ReshapeOp>(value.getDefiningOp())) {
    Value input = value.getDefiningOp()->getOperand(0);
    RankedTensorType from = staticTypeOf(input);
    if (!from ||
        (from.getNumElements() != 1 && from.getNumElements() != typeOf(value).getNumElements()))
      break;
    value = input;
  }
  return value;
}

/// The elements of the constant that `value` repeats or reshapes; otherwise none.
SmallVector<double> storedElements(Value value) {
  auto constant = withoutViews(value).getDefiningOp<tn::ConstantOp>();
  return constant ? HostTensor(constant.getValue()).values<double>() : SmallVector<double>();
}

std::optional<int64_t> uniformInteger(Value value) {
  SmallVector<double> elements = storedElements(value);
  if (elements.empty() || !llvm::all_equal(elements))
    return std::nullopt;
  return static_cast<int64_t>(elements.front());
}

/// Lowers unsigned values and their zero point by 128, so that targets have one case.
Scaled asSigned(Expressions &e, Scaled tensor) {
  Type i8 = e.ops().getI8Type();
  int64_t shift = getElementTypeOrSelf(tensor.values) == i8 ? 0 : -128;
  auto lower = [&](Value x) {
    return shift == 0 ? x : e.map(Xor, {e.cast(x, i8), e.splat(typeOf(x).clone(i8), shift)});
  };
  std::optional<int64_t> zero = uniformInteger(tensor.zero);
  tensor.zero = zero ? e.splat(typeOf(tensor.zero).clone(i8), *zero + shift) : lower(tensor.zero);
  tensor.values = lower(tensor.values);
  return tensor;
}

Value padWithZeroPoint(Expressions &e, const Scaled &tensor, tn::PadOp pad) {
  if (TypedAttr zero = tn::splatValue(tensor.zero))
    return e.create<tn::PadOp>(tensor.values, pad.getLow(), pad.getHigh(), zero);
  // A border is a constant, but flipping the zero point's bits before and after makes it that.
  auto flip = [&](Value x) {
    return e.map(Xor, {x, e.spread(tensor.zero, typeOf(x).getShape(), {})});
  };
  return flip(e.create<tn::PadOp>(flip(tensor.values), pad.getLow(), pad.getHigh(),
                                  e.ops().getI8IntegerAttr(0)));
}

/// Applies `view` to the integers instead of the numbers, if that is the same.
std::optional<Scaled> moveBefore(Expressions &e, Operation *view, Scaled tensor) {
  ArrayRef<int64_t> shape = typeOf(view->getResult(0)).getShape();
  if (auto transpose = dyn_cast<tn::TransposeOp>(view))
    return transposed(e, tensor, transpose.getPermutation());
  if (auto broadcast = dyn_cast<tn::BroadcastOp>(view)) {
    tensor.values = e.spread(tensor.values, shape, broadcast.getDimensions());
    for (int64_t &axis : tensor.axes)
      axis = broadcast.getDimensions()[axis];
    return tensor;
  }
  auto pad = dyn_cast<tn::PadOp>(view);
  if (!tensor.axes.empty() || (pad && !matchPattern(pad.getValue(), m_Zero()) &&
                               !matchPattern(pad.getValue(), m_AnyZeroFloat())))
    return std::nullopt;
  tensor.values = pad ? padWithZeroPoint(e, tensor, pad) : e.reshape(tensor.values, shape);
  return tensor;
}

/// The signed 8-bit tensor that `value` dequantizes, if any. It may leave unused ops behind.
std::optional<Scaled> integersOf(Expressions &e, Value value) {
  SmallVector<Operation *> views;
  Operation *source = value.getDefiningOp();
  while (isa_and_present<tn::BroadcastOp, tn::PadOp, tn::ReshapeOp, tn::TransposeOp>(source)) {
    views.push_back(source);
    source = source->getOperand(0).getDefiningOp();
  }
  std::optional<Scaled> tensor = scaledOperand(source, kDequantize);
  if (!tensor || !getElementTypeOrSelf(tensor->values).isInteger(8))
    return std::nullopt;
  tensor = asSigned(e, *tensor);
  for (Operation *view : llvm::reverse(views))
    tensor = tensor ? moveBefore(e, view, *tensor) : std::nullopt;
  return tensor;
}

/// Whether `scale` is that of the sums of `product`. All three are one number or one row.
bool isScaleOfSums(Value scale, const IntegerProduct &product) {
  auto map = withoutViews(scale).getDefiningOp<tn::MapOp>();
  if (map && map.getKind() == Mul)
    return withoutViews(map.getInputs()[0]) == withoutViews(product.lhs().scale) &&
           withoutViews(map.getInputs()[1]) == withoutViews(product.rhs().scale);

  SmallVector<double> given = storedElements(scale);
  SmallVector<double> lhs = storedElements(product.lhs().scale);
  SmallVector<double> rhs = storedElements(product.rhs().scale);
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
      row.getNumElements() != length || uniformInteger(bias->zero) != 0 ||
      !isScaleOfSums(bias->scale, product))
    return nullptr;
  auto fits = [&](double element) {
    return std::abs(element) <= static_cast<double>(kLargestSum - product.largestSum());
  };
  return llvm::all_of(storedElements(bias->values), fits) ? bias->values : nullptr;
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

void replaceWithEpilogue(RewriterBase &rewriter, Operation *op, const IntegerProduct &product,
                         Epilogue epilogue) {
  rewriter.setInsertionPoint(epilogue.quantize);
  Expressions e(rewriter, rewriter.getFusedLoc({op->getLoc(), epilogue.quantize->getLoc()}));
  RankedTensorType type = typeOf(op->getResult(0));
  ArrayRef<int64_t> row = type.getShape().take_back();
  auto along = [&](const Scaled &tensor) {
    return e.spread(e.cast(tensor.scale, workingType(type.getElementType())), row,
                    Axes(tensor.axes.size(), 0));
  };
  Value multiplier = e.map(
      Div, {e.map(Mul, {along(product.lhs()), along(product.rhs())}), along(epilogue.result)});
  Value bias = epilogue.bias ? e.reshape(epilogue.bias, row)
                             : e.splat(RankedTensorType::get(row, rewriter.getI32Type()), 0);
  Value result = product.requantized(e, {bias, multiplier, epilogue.result.zero});
  if (epilogue.transpose)
    result = e.create<tn::TransposeOp>(result, epilogue.transpose.getPermutation());
  rewriter.replaceAllUsesWith(epilogue.quantize->getResult(0), result);
}

Value scaledSums(Expressions &e, RankedTensorType type, const IntegerProduct &product) {
  Type working = workingType(type.getElementType());
  auto scaleOf = [&](const Scaled &factor) {
    return e.spread(e.cast(factor.scale, working), type.getShape(), factor.axes);
  };
  Value scale = e.map(Mul, {scaleOf(product.lhs()), scaleOf(product.rhs())});
  return e.cast(e.map(Mul, {e.cast(product.sums(e), working), scale}), type.getElementType());
}

void form(Operation *op) {
  RankedTensorType type = staticTypeOf(op->getResult(0));
  if (!type)
    return;
  IRRewriter rewriter(op);
  Expressions e(rewriter, op->getLoc());
  std::optional<Scaled> lhs = integersOf(e, op->getOperand(0));
  std::optional<Scaled> rhs = integersOf(e, op->getOperand(1));
  std::optional<IntegerProduct> product =
      lhs && rhs ? IntegerProduct::of(op, *lhs, *rhs) : std::nullopt;
  // Sums that are i32 in the model wrap there too.
  if (!product || (product->largestSum() > kLargestSum && !type.getElementType().isInteger(32)))
    return;
  if (std::optional<Epilogue> epilogue = epilogueOf(op, *product))
    replaceWithEpilogue(rewriter, op, *product, *epilogue);
  else
    rewriter.replaceAllUsesWith(op->getResult(0), scaledSums(e, type, *product));
}

} // namespace
} // namespace graph

namespace {

struct FormIntegerProducts : impl::FormIntegerProductsBase<FormIntegerProducts> {
  void runOnOperation() override {
    SmallVector<Operation *> products;
    getOperation().walk([&](Operation *op) {
      if (isa<tn::ContractOp, tn::ConvolveOp>(op))
        products.push_back(op);
    });
    llvm::for_each(products, graph::form);
    IRRewriter rewriter(&getContext());
    (void)runRegionDCE(rewriter, getOperation()->getRegions());
  }
};

} // namespace
} // namespace tenon
