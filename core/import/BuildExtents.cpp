// The builder's arithmetic on sizes. What the symbols' ranges do not decide is left to the run: a
// result becomes a new symbol, and a requirement a check.
#include "core/import/Builder.h"

using namespace mlir;

namespace tenon::importer {

using enum tn::MapKind;

int64_t Builder::fixed(Extent size) {
  if (!size.isStatic())
    (void)refuse("this op needs a fixed size where it has one of {0} to {1}", least(size),
                 most(size));
  return size.bound();
}

Sizes Builder::fixed(const Shape &shape) {
  return llvm::map_to_vector(shape, [&](Extent size) { return fixed(size); });
}

Extent Builder::bind(Value value, int64_t least, int64_t most) {
  Value scalar = cast(reshape(value, {}), ops_.getI64Type());
  if (hasFailed_)
    return most;
  tn::BindOp::create(ops_, location_, scalar, ranges_.size());
  ranges_.push_back({least, most});
  return tighten({ops_.getAffineSymbolExpr(ranges_.size() - 1), most});
}

Value Builder::valueOf(Extent size) {
  return valueOf(size.expression(ops_.getContext()));
}

Value Builder::valueOf(AffineExpr expression) {
  Type i64 = ops_.getI64Type();
  if (auto number = dyn_cast<AffineConstantExpr>(expression))
    return constant(DenseElementsAttr::get(RankedTensorType::get({}, i64), number.getValue()));
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return create<tn::ExtentOp>({}, i64, symbol.getPosition());

  auto binary = llvm::cast<AffineBinaryOpExpr>(expression);
  Value lhs = valueOf(binary.getLHS());
  Value rhs = valueOf(binary.getRHS());
  if (binary.getKind() == AffineExprKind::Add || binary.getKind() == AffineExprKind::Mul)
    return map(binary.getKind() == AffineExprKind::Add ? Add : Mul, {lhs, rhs});
  // `rem` and `div` truncate, and an expression rounds down.
  Value rest = map(Rem, {lhs, rhs});
  if (rangeOf(binary.getLHS()).least < 0)
    rest = map(Rem, {map(Add, {rest, rhs}), rhs});
  return binary.getKind() == AffineExprKind::Mod ? rest : map(Div, {map(Sub, {lhs, rest}), rhs});
}

Value Builder::valuesOf(const Shape &shape) {
  if (shape.isStatic())
    return integers(shape.bounds());
  return concat(llvm::map_to_vector(shape, [&](Extent size) { return reshape(valueOf(size), 1); }),
                0);
}

/// Static extents serve as numbers whose arithmetic saturates.
Builder::Range Builder::rangeOf(AffineExpr expression) const {
  if (auto number = dyn_cast<AffineConstantExpr>(expression))
    return {number.getValue(), number.getValue()};
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return ranges_[symbol.getPosition()];

  auto binary = llvm::cast<AffineBinaryOpExpr>(expression);
  auto [lhsLeast, lhsMost] = rangeOf(binary.getLHS());
  auto [rhsLeast, rhsMost] = rangeOf(binary.getRHS());
  if (binary.getKind() == AffineExprKind::Add)
    return {(Extent(lhsLeast) + rhsLeast).bound(), (Extent(lhsMost) + rhsMost).bound()};
  if (binary.getKind() == AffineExprKind::Mod)
    return {0, rhsMost - 1};
  if (binary.getKind() == AffineExprKind::FloorDiv)
    return {llvm::divideFloorSigned(lhsLeast, rhsMost), llvm::divideFloorSigned(lhsMost, rhsMost)};
  Shape corners = {Extent(lhsLeast) * rhsLeast, Extent(lhsLeast) * rhsMost,
                   Extent(lhsMost) * rhsLeast, Extent(lhsMost) * rhsMost};
  auto [least, most] = std::ranges::minmax(corners.bounds());
  return {least, most};
}

int64_t Builder::least(Extent size) const {
  return size.isStatic() ? size.bound() : rangeOf(size.expression(ops_.getContext())).least;
}

int64_t Builder::most(Extent size) const {
  return size.isStatic() ? size.bound() : rangeOf(size.expression(ops_.getContext())).most;
}

Extent Builder::tighten(Extent size) const {
  if (least(size) == most(size))
    return most(size);
  return {size.expression(ops_.getContext()), most(size)};
}

std::optional<bool> Builder::isAtMost(Extent lhs, Extent rhs) const {
  if (most(lhs) <= least(rhs) || most(lhs - rhs) <= 0)
    return true;
  if (least(lhs) > most(rhs) || least(lhs - rhs) > 0)
    return false;
  return std::nullopt;
}

Builder::Relation Builder::relationOf(tn::MapKind kind, Extent lhs, Extent rhs) const {
  return {kind, lhs.expression(ops_.getContext()), rhs.expression(ops_.getContext())};
}

/// Asked again, it gives the same symbol, so that the sizes are seen to be equal.
Extent Builder::bindResult(tn::MapKind kind, Extent lhs, Extent rhs, Range range) {
  auto [entry, isNew] = relations_.try_emplace(relationOf(kind, lhs, rhs));
  if (!isNew)
    return entry->second;
  Extent result = bind(map(kind, {valueOf(lhs), valueOf(rhs)}), range.least, range.most);
  return relations_[relationOf(kind, lhs, rhs)] = result;
}

Extent Builder::min(Extent lhs, Extent rhs) {
  if (isAtMost(lhs, rhs) == true)
    return tighten(lhs);
  if (isAtMost(rhs, lhs) == true)
    return tighten(rhs);
  return bindResult(Min, lhs, rhs,
                    {std::min(least(lhs), least(rhs)), std::min(most(lhs), most(rhs))});
}

Extent Builder::max(Extent lhs, Extent rhs) {
  if (isAtMost(rhs, lhs) == true)
    return tighten(lhs);
  if (isAtMost(lhs, rhs) == true)
    return tighten(rhs);
  return bindResult(Max, lhs, rhs,
                    {std::max(least(lhs), least(rhs)), std::max(most(lhs), most(rhs))});
}

Extent Builder::divide(Extent dividend, Extent divisor) {
  if (divisor.isStatic())
    return divisor.bound() > 0 ? tighten(dividend.floorDiv(divisor.bound())) : 0;
  if (std::optional<Extent> quotient = dividend.exactDiv(divisor); quotient && least(divisor) > 0)
    return tighten(*quotient);
  return bindResult(Div, dividend, divisor,
                    {0, most(dividend) / std::max<int64_t>(least(divisor), 1)});
}

void Builder::checkOnce(tn::MapKind kind, Extent lhs, Extent rhs, StringRef relation) {
  auto words = [&](Extent size) {
    return size.isStatic() ? std::to_string(size.bound())
                           : llvm::formatv("a size of {0} to {1}", least(size), most(size)).str();
  };
  if (relations_.try_emplace(relationOf(kind, lhs, rhs)).second)
    check(map(kind, {valueOf(lhs), valueOf(rhs)}),
          "the sizes do not fit: " + words(lhs) + " must " + relation + " " + words(rhs));
}

bool Builder::requireAtMost(Extent lhs, Extent rhs) {
  std::optional<bool> known = isAtMost(lhs, rhs);
  if (!known)
    checkOnce(Le, lhs, rhs, "be at most");
  return known.value_or(true);
}

bool Builder::requireEqual(Extent lhs, Extent rhs) {
  std::optional<bool> below = isAtMost(lhs, rhs);
  std::optional<bool> above = isAtMost(rhs, lhs);
  if (below == false || above == false)
    return false;
  if (!below || !above)
    checkOnce(Eq, lhs, rhs, "equal");
  return true;
}

bool Builder::requireEqual(const Shape &lhs, const Shape &rhs) {
  return std::ranges::equal(lhs, rhs, [&](Extent a, Extent b) { return requireEqual(a, b); });
}

void Builder::check(Value condition, const Twine &message) {
  if (!hasFailed_)
    finish(tn::CheckOp::create(ops_, location_, condition, ops_.getStringAttr(message)));
}

} // namespace tenon::importer
