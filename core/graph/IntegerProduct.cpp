// Over k terms, sum((a - x)(b - y)) = sum(ab) - x sum(b) - y (sum(a) - kx). So the one large
// product reads both factors as they are stored, which is what an integer matrix engine can do.
#include "core/graph/IntegerProduct.h"

#include "core/graph/FixedPoint.h"

#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace tenon::graph {
namespace {

using enum tn::MapKind;

/// Of two 8-bit integers, each less its zero point.
constexpr int64_t kLargestTerm = int64_t{255} * 255;

KeptAxes keptAxes(ArrayRef<int64_t> batch, ArrayRef<int64_t> free, int64_t firstFree) {
  KeptAxes kept{Axes(batch), llvm::to_vector(llvm::seq<int64_t>(std::ssize(batch)))};
  llvm::append_range(kept.inFactor, free);
  llvm::append_range(kept.inResult, llvm::seq<int64_t>(firstFree, firstFree + std::ssize(free)));
  return kept;
}

KeptAxes keptOfLhs(Operation *op) {
  auto contract = dyn_cast<tn::ContractOp>(op);
  if (!contract)
    return {{0}, {0}};
  ArrayRef<int64_t> batch = contract.getLhsBatch();
  return keptAxes(batch, contract.getLhsFree(), std::ssize(batch));
}

/// Renumbers the axes along which `factor`'s scale varies as the result's.
LogicalResult moveToResult(Scaled &factor, const KeptAxes &kept) {
  for (int64_t &axis : factor.axes) {
    const auto *found = llvm::find(kept.inFactor, axis);
    if (found == kept.inFactor.end())
      return failure();
    axis = kept.inResult[found - kept.inFactor.begin()];
  }
  return success(llvm::is_sorted(kept.inFactor));
}

Value widen(Expressions &e, Value x) {
  return e.cast(x, e.ops().getI32Type());
}

Value sumAllBut(Expressions &e, Value factor, ArrayRef<int64_t> kept) {
  return e.create<tn::ReduceOp>(tn::ReduceKind::Sum, widen(e, factor),
                                tn::otherAxes(typeOf(factor).getRank(), kept));
}

/// For each element of the result of `op`, the sum of the elements of `input` that it reads.
Value windowSums(Expressions &e, tn::ConvolveOp op, Value input) {
  ArrayRef<int64_t> filter = op.getFilter().getType().getShape();
  int64_t groupChannels = filter[filter.size() - 2];
  auto between = [](ArrayRef<int64_t> spatial, int64_t channel) {
    Axes all = {1};
    llvm::append_range(all, spatial);
    all.push_back(channel);
    return all;
  };
  Value sums = e.create<tn::WindowOp>(
      tn::ReduceKind::Sum, widen(e, input), between(filter.drop_back(2), groupChannels),
      between(op.getStrides(), groupChannels), between(op.getDilations(), 1));

  Axes axes = llvm::to_vector(llvm::seq(op.getType().getRank()));
  auto groups = static_cast<int64_t>(op.getGroups());
  if (groups == 1 || groups == filter.back())
    return e.spread(sums, op.getType(), axes);
  SmallVector<tn::Extent> byGroup = tn::extentsOf(sums.getType());
  byGroup.emplace_back(filter.back() / groups);
  return e.reshape(e.spread(sums, tn::tensorOf(byGroup, getElementTypeOrSelf(sums)), axes),
                   op.getType());
}

bool isKnownZero(Value integers) {
  return uniformElement(integers) == 0;
}

Axes summedAxes(Operation *op, Value rhs) {
  return tn::otherAxes(typeOf(rhs).getRank(), keptOfRhs(op).inFactor);
}

} // namespace

KeptAxes keptOfRhs(Operation *op) {
  int64_t rank = typeOf(op->getResult(0)).getRank();
  auto contract = dyn_cast<tn::ContractOp>(op);
  if (!contract)
    return {{rank - 1}, {rank - 1}};
  Axes free = contract.getRhsFree();
  return keptAxes(contract.getRhsBatch(), free, rank - std::ssize(free));
}

std::optional<IntegerProduct> IntegerProduct::of(Operation *op, Scaled lhs, Scaled rhs) {
  if (typeOf(rhs.values).getNumElements() == 0 || failed(moveToResult(lhs, keptOfLhs(op))) ||
      failed(moveToResult(rhs, keptOfRhs(op))))
    return std::nullopt;
  if (!staticCount(rhs.values, summedAxes(op, rhs.values)) && !isKnownZero(lhs.zero) &&
      !isKnownZero(rhs.zero))
    return std::nullopt;
  return IntegerProduct(op, std::move(lhs), std::move(rhs));
}

int64_t IntegerProduct::termCount() const {
  RankedTensorType type = typeOf(rhs_.values);
  int64_t count = 1;
  for (int64_t axis : summedAxes(op_, rhs_.values))
    count *= type.getDimSize(axis);
  return count;
}

int64_t IntegerProduct::largestSum() const {
  return termCount() * kLargestTerm;
}

std::string IntegerProduct::name(StringRef prefix) const {
  return (prefix + "_" + op_->getName().stripDialect()).str();
}

/// The sums of the right factor are an operand, so that those of a weight fold.
SmallVector<Value> IntegerProduct::operands(Value rhsSums) const {
  return {lhs_.values, rhs_.values, lhs_.zero, rhs_.zero, rhsSums};
}

SmallVector<NamedAttribute> IntegerProduct::parameters(Builder &builder) const {
  SmallVector<NamedAttribute> all(op_->getAttrDictionary().getValue());
  all.emplace_back("lhs_zero_axes", builder.getDenseI64ArrayAttr(lhs_.axes));
  all.emplace_back("rhs_zero_axes", builder.getDenseI64ArrayAttr(rhs_.axes));
  all.push_back(accumulatorParameter(builder));
  return all;
}

Value IntegerProduct::lhsSums(Expressions &e, Value lhs) const {
  if (auto convolve = dyn_cast<tn::ConvolveOp>(op_))
    return windowSums(e, convolve, lhs);
  KeptAxes kept = keptOfLhs(op_);
  return e.spread(sumAllBut(e, lhs, kept.inFactor), type(), kept.inResult);
}

Value IntegerProduct::accumulate(Expressions &e, ValueRange inputs) const {
  Value total = e.redo(op_, {widen(e, inputs[0]), widen(e, inputs[1])});
  Value lhsZero = e.spread(widen(e, inputs[2]), type(), lhs_.axes);
  if (!isKnownZero(lhs_.zero)) {
    Value rhsSums = e.spread(inputs[4], type(), keptOfRhs(op_).inResult);
    total = e.map(Sub, {total, e.map(Mul, {lhsZero, rhsSums})});
  }
  if (isKnownZero(rhs_.zero))
    return total;
  Value centered = lhsSums(e, inputs[0]);
  if (!isKnownZero(lhs_.zero)) {
    Value terms = e.splat(type(), e.ops().getI32Type(), static_cast<int32_t>(termCount()));
    centered = e.map(Sub, {centered, e.map(Mul, {lhsZero, terms})});
  }
  Value rhsZero = e.spread(widen(e, inputs[3]), type(), rhs_.axes);
  return e.map(Sub, {total, e.map(Mul, {rhsZero, centered})});
}

Value IntegerProduct::lhsCorrection(Expressions &e, Value rhsSums) const {
  Type row = rhsSums.getType();
  Value rhsZero = e.spread(widen(e, rhs_.zero), row, Axes(rhs_.axes.size(), 0));
  Value terms = e.splat(row, e.ops().getI32Type(), static_cast<int32_t>(termCount()));
  return e.map(Mul, {e.spread(widen(e, lhs_.zero), row, {}),
                     e.map(Sub, {e.map(Mul, {rhsZero, terms}), rhsSums})});
}

Value IntegerProduct::sums(Expressions &e) const {
  Value rhsSums = sumAllBut(e, rhs_.values, keptOfRhs(op_).inFactor);
  return e.composite(name("integer"), operands(rhsSums), parameters(e.ops()),
                     [&](ValueRange inputs) { return accumulate(e, inputs); });
}

Value IntegerProduct::requantized(Expressions &e, Requantization rule) const {
  int64_t last = type().getRank() - 1;
  IntegerProduct product = *this;
  Value rhsSums = sumAllBut(e, rhs_.values, keptOfRhs(op_).inFactor);
  if (keptOfRhs(op_).inResult == Axes{last}) {
    rule.bias = e.map(Add, {rule.bias, lhsCorrection(e, rhsSums)});
    product.lhs_.zero = e.constant({}, e.ops().getI8Type(), 0.0);
  }
  SmallVector<Value> all = product.operands(rhsSums);
  size_t shared = all.size();
  all.append({rule.bias, rule.zero, rule.multiplier});
  if (rule.shift)
    all.push_back(rule.shift);
  SmallVector<NamedAttribute> stated = parameters(e.ops());
  stated.push_back(roundingParameter(e.ops()));

  return e.composite(name("quantized"), all, stated, [&](ValueRange inputs) {
    ValueRange own = inputs.drop_front(shared);
    Value total = e.map(Add, {product.accumulate(e, inputs), e.spread(own[0], type(), last)});
    if (rule.shift)
      return requantize(e, total, {own[2], own[3]}, own[1], last);
    Type real = getElementTypeOrSelf(rule.multiplier);
    Value steps = e.map(Mul, {e.cast(total, real), e.spread(own[2], type(), last)});
    Value zero = e.spread(e.cast(own[1], real), type(), {});
    return e.cast(e.map(Add, {e.map(Round, {steps}), zero}), getElementTypeOrSelf(rule.zero));
  });
}

} // namespace tenon::graph
