// Softmax, layer norm and RMS norm: each divides a tensor by a statistic of its rows.
#include "core/graph/Fragment.h"
#include "core/graph/Matching.h"
#include "core/graph/Recognition.h"

#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace tenon::graph {
namespace {

using enum tn::MapKind;
using tn::ReduceKind;

/// `dividend / repeat(divisor)`.
struct Quotient {
  Value dividend;
  Value divisor;
  tn::BroadcastOp repeat;
};

/// A product with a repeated reciprocal counts too.
std::optional<Quotient> asQuotient(tn::MapOp op) {
  if (!getElementTypeOrSelf(op).isFloat())
    return std::nullopt;
  if (op.getKind() == Div)
    if (auto repeat = op.getOperand(1).getDefiningOp<tn::BroadcastOp>())
      return Quotient{op.getOperand(0), repeat.getInput(), repeat};
  if (op.getKind() != Mul)
    return std::nullopt;
  for (const unsigned index : {1, 0}) {
    auto repeat = op.getOperand(index).getDefiningOp<tn::BroadcastOp>();
    tn::MapOp reciprocal = repeat ? mapOf(repeat.getInput(), Div) : nullptr;
    if (reciprocal && splatNumber(reciprocal.getOperand(0)) == 1)
      return Quotient{op.getOperand(1 - index), reciprocal.getOperand(1), repeat};
  }
  return std::nullopt;
}

tn::ReduceOp reductionOf(Value value, ReduceKind kind) {
  auto reduce = unshaped(value).getDefiningOp<tn::ReduceOp>();
  return reduce && reduce.getKind() == kind ? reduce : nullptr;
}

/// The sum that `value` divides by the number of its terms.
tn::ReduceOp sumOfMean(Value value) {
  const std::optional<WithNumber> scaled = asScaled(value);
  tn::ReduceOp sum = scaled ? reductionOf(scaled->tensor, ReduceKind::Sum) : nullptr;
  const std::optional<int64_t> count =
      sum ? staticCount(sum.getInput(), sum.getAxes()) : std::nullopt;
  return count > 0 && isRoundingOf(scaled->number, 1.0 / *count, value) ? sum : nullptr;
}

/// Whether `repeat` gives each element of the input of `reduce` the statistic of its own row.
bool restoresRows(tn::BroadcastOp repeat, tn::ReduceOp reduce) {
  if (!reduce || extentsOf(repeat) != extentsOf(reduce.getInput()))
    return false;
  Axes kept = wideAxes(repeat);
  llvm::erase_if(kept, [&](int64_t axis) { return llvm::is_contained(reduce.getAxes(), axis); });
  return varyingAxes(repeat) == kept;
}

/// The repeated subtrahend of `difference`, which may be null.
tn::BroadcastOp offsetOf(tn::MapOp difference) {
  return difference ? difference.getOperand(1).getDefiningOp<tn::BroadcastOp>() : nullptr;
}

/// Whether `difference` takes from each element what `statistic` found of its row, and `like`
/// reduces the same rows.
bool centersRows(tn::MapOp difference, tn::ReduceOp statistic, tn::ReduceOp like) {
  return restoresRows(offsetOf(difference), statistic) && statistic.getAxes() == like.getAxes() &&
         extentsOf(statistic.getInput()) == extentsOf(like.getInput()) &&
         unshaped(statistic.getInput()) == unshaped(difference.getOperand(0));
}

bool isSquareOf(Value value, Value x) {
  tn::MapOp square = mapOf(value, Mul);
  return square && llvm::all_of(square.getInputs(),
                                [&](Value factor) { return unshaped(factor) == unshaped(x); });
}

/// A normalization, as far as it is matched.
struct Normalization {
  Value x;
  /// Null if the model has none.
  Value scale;
  Value bias;
  Value result;
  Axes axes;
  bool isCentered = false;

  SmallVector<int64_t> rowShape() const {
    return SmallVector<int64_t>(typeOf(x).getShape().take_back(axes.size()));
  }

  std::optional<Fragment> fragment() const { return Fragment::between({x, scale, bias}, result); }
};

tn::MapOp onlyReader(Value value, tn::MapKind kind) {
  auto map = value.hasOneUse() ? dyn_cast<tn::MapOp>(*value.user_begin()) : nullptr;
  return map && map.getKind() == kind ? map : nullptr;
}

/// If all that reads `value` is a map of `kind` with one row for all, ends the normalization with
/// that map, and returns the row.
Value takeRow(Normalization &norm, Value value, tn::MapKind kind) {
  tn::MapOp map = onlyReader(value, kind);
  if (!map || map->getBlock() != value.getParentBlock())
    return {};
  auto repeat = map.getOperand(map.getOperand(0) == value ? 1 : 0).getDefiningOp<tn::BroadcastOp>();
  Axes along = wideAxes(value);
  llvm::erase_if(along, [&](int64_t axis) { return axis < norm.axes.front(); });
  if (!repeat || varyingAxes(repeat) != along)
    return {};
  norm.result = map;
  return repeat.getInput();
}

void takeScaleAndBias(Normalization &norm) {
  // An RMS norm has the type of its scale.
  tn::MapOp cast = norm.isCentered ? nullptr : onlyReader(norm.result, Cast);
  const bool converts = cast && getElementTypeOrSelf(cast).isFloat();
  norm.scale = takeRow(norm, converts ? cast : norm.result, Mul);
  if (norm.isCentered)
    norm.bias = takeRow(norm, norm.result, Add);
}

void replace(const Normalization &norm, double epsilon) {
  const std::optional<Fragment> fragment = norm.fragment();
  if (!fragment)
    return;
  OpBuilder builder(norm.result.getDefiningOp());
  Expressions e(builder, norm.result.getLoc());
  const auto row = RankedTensorType::get(norm.rowShape(), getElementTypeOrSelf(norm.result));
  SmallVector<Value> inputs = {e.reshape(norm.x, norm.result.getType())};
  if (norm.scale) {
    inputs.push_back(e.reshape(norm.scale, row));
  } else {
    const Attribute one = builder.getFloatAttr(row.getElementType(), 1);
    inputs.push_back(e.create<tn::ConstantOp>(DenseElementsAttr::get(row, one)));
  }
  if (norm.bias)
    inputs.push_back(e.reshape(norm.bias, row));
  fragment->replaceByComposite(norm.isCentered ? "layer_norm" : "rms_norm", inputs,
                               {{"axes", builder.getDenseI64ArrayAttr(norm.axes)},
                                {"epsilon", builder.getF32FloatAttr(static_cast<float>(epsilon))}});
}

} // namespace

void recognizeSoftmax(tn::MapOp op) {
  const std::optional<Quotient> quotient = asQuotient(op);
  if (!quotient)
    return;
  tn::MapOp powers = mapOf(quotient->dividend, Exp);
  tn::ReduceOp sum = reductionOf(quotient->divisor, ReduceKind::Sum);
  if (!powers || !restoresRows(quotient->repeat, sum) || unshaped(sum.getInput()) != powers)
    return;
  tn::MapOp shifted = mapOf(powers.getOperand(0), Sub);
  tn::BroadcastOp offset = offsetOf(shifted);
  if (!offset || !centersRows(shifted, reductionOf(offset.getInput(), ReduceKind::Max), sum))
    return;
  const Value x = shifted.getOperand(0);
  if (const std::optional<Fragment> fragment = Fragment::between(x, op))
    fragment->replaceByComposite("softmax", x, {{"axes", sum.getAxesAttr()}});
}

void recognizeNormalization(tn::MapOp op) {
  const std::optional<Quotient> quotient = asQuotient(op);
  tn::MapOp root = quotient ? mapOf(quotient->divisor, Sqrt) : nullptr;
  const std::optional<WithNumber> variance = root ? asShifted(root.getOperand(0)) : std::nullopt;
  if (!variance || !(variance->number >= 0))
    return;
  tn::ReduceOp squares = sumOfMean(variance->tensor);
  if (!restoresRows(quotient->repeat, squares) ||
      !isSquareOf(squares.getInput(), quotient->dividend))
    return;
  Normalization norm = {.x = quotient->dividend, .result = op, .axes = Axes(squares.getAxes())};
  // The composites normalize the last axes.
  if (norm.axes.empty() || norm.axes.front() + std::ssize(norm.axes) != typeOf(op).getRank())
    return;

  tn::MapOp centered = mapOf(norm.x, Sub);
  tn::BroadcastOp offset = offsetOf(centered);
  if (tn::ReduceOp sum = offset ? sumOfMean(offset.getInput()) : nullptr) {
    if (!centersRows(centered, sum, squares))
      return;
    norm.x = centered.getOperand(0);
    norm.isCentered = true;
  }
  takeScaleAndBias(norm);
  replace(norm, variance->number);
}

} // namespace tenon::graph
