// MLIR's own simplifier gives no normal form to products of symbols, as in `batch * sequence`.
#include "core/tn/Extent.h"

#include <llvm/ADT/APInt.h>

#include <map>

using namespace mlir;

namespace tenon::tn {
namespace {

/// Sizes this large are refused later, so their exact value does not matter.
int64_t saturatingAdd(int64_t lhs, int64_t rhs) {
  return APInt(64, lhs, true).sadd_sat(APInt(64, rhs, true)).getSExtValue();
}

int64_t saturatingMultiply(int64_t lhs, int64_t rhs) {
  return APInt(64, lhs, true).smul_sat(APInt(64, rhs, true)).getSExtValue();
}

/// An order of expressions that does not depend on their addresses.
bool comesBefore(AffineExpr lhs, AffineExpr rhs) {
  if (lhs.getKind() != rhs.getKind())
    return lhs.getKind() < rhs.getKind();
  if (auto constant = dyn_cast<AffineConstantExpr>(lhs))
    return constant.getValue() < cast<AffineConstantExpr>(rhs).getValue();
  if (auto symbol = dyn_cast<AffineSymbolExpr>(lhs))
    return symbol.getPosition() < cast<AffineSymbolExpr>(rhs).getPosition();
  auto left = cast<AffineBinaryOpExpr>(lhs);
  auto right = cast<AffineBinaryOpExpr>(rhs);
  return left.getLHS() != right.getLHS() ? comesBefore(left.getLHS(), right.getLHS())
                                         : comesBefore(left.getRHS(), right.getRHS());
}

/// Sorted factors, each a symbol, a quotient or a remainder.
using Monomial = SmallVector<AffineExpr, 2>;

struct HighestDegreeFirst {
  bool operator()(const Monomial &lhs, const Monomial &rhs) const {
    return lhs.size() != rhs.size() ? lhs.size() > rhs.size()
                                    : std::ranges::lexicographical_compare(lhs, rhs, comesBefore);
  }
};

/// No coefficient is 0.
using Polynomial = std::map<Monomial, int64_t, HighestDegreeFirst>;

void addTerm(Polynomial &sum, const Monomial &factors, int64_t coefficient) {
  int64_t &total = sum[factors];
  total = saturatingAdd(total, coefficient);
  if (total == 0)
    sum.erase(factors);
}

/// Adds `polynomial` times a term to `sum`.
void addMultiple(Polynomial &sum, const Polynomial &polynomial, const Monomial &factors,
                 int64_t coefficient) {
  for (const auto &[own, scale] : polynomial) {
    Monomial merged;
    std::ranges::merge(own, factors, std::back_inserter(merged), comesBefore);
    addTerm(sum, merged, saturatingMultiply(scale, coefficient));
  }
}

Polynomial expand(AffineExpr expression) {
  Polynomial sum;
  auto binary = dyn_cast<AffineBinaryOpExpr>(expression);
  if (auto constant = dyn_cast<AffineConstantExpr>(expression)) {
    addTerm(sum, {}, constant.getValue());
  } else if (expression.getKind() == AffineExprKind::Add) {
    sum = expand(binary.getLHS());
    addMultiple(sum, expand(binary.getRHS()), {}, 1);
  } else if (expression.getKind() == AffineExprKind::Mul) {
    const Polynomial lhs = expand(binary.getLHS());
    for (const auto &[factors, coefficient] : expand(binary.getRHS()))
      addMultiple(sum, lhs, factors, coefficient);
  } else {
    addTerm(sum, {expression}, 1);
  }
  return sum;
}

AffineExpr collect(const Polynomial &polynomial, MLIRContext *context) {
  AffineExpr sum = getAffineConstantExpr(0, context);
  for (const auto &[factors, coefficient] : polynomial)
    sum = sum + llvm::product_of(factors, getAffineConstantExpr(1, context)) * coefficient;
  return sum;
}

/// `combine(lhs, rhs)` with `bound`. `either` is an operand's expression, unless both are static.
template <typename Combine>
Extent apply(Extent lhs, Extent rhs, AffineExpr either, int64_t bound, Combine combine) {
  if (!either)
    return bound;
  MLIRContext *context = either.getContext();
  return {combine(lhs.expression(context), rhs.expression(context)), bound};
}

} // namespace

Extent::Extent(AffineExpr expression, int64_t bound) : expression_(expression), bound_(bound) {
  if (isa<AffineBinaryOpExpr>(expression))
    expression_ = collect(expand(expression), expression.getContext());
  if (auto constant = dyn_cast<AffineConstantExpr>(expression_))
    *this = Extent(constant.getValue());
}

AffineExpr Extent::expression(MLIRContext *context) const {
  return isStatic() ? getAffineConstantExpr(bound_, context) : expression_;
}

/// Whole multiples leave the quotient, so that `(n - 1) / 2 + 1` equals `(n + 1) / 2`.
Extent Extent::floorDiv(int64_t divisor) const {
  const int64_t bound = llvm::divideFloorSigned(bound_, divisor);
  if (isStatic())
    return bound;
  Polynomial whole;
  Polynomial rest;
  for (const auto &[factors, coefficient] : expand(expression_)) {
    const bool splits = factors.empty() || coefficient % divisor == 0;
    addTerm(whole, factors, splits ? llvm::divideFloorSigned(coefficient, divisor) : 0);
    addTerm(rest, factors, splits ? llvm::mod(coefficient, divisor) : coefficient);
  }
  MLIRContext *context = expression_.getContext();
  return {collect(whole, context) + collect(rest, context).floorDiv(divisor), bound};
}

std::optional<Extent> Extent::exactDiv(Extent divisor) const {
  if (divisor == 0 || (isStatic() && !divisor.isStatic()))
    return std::nullopt;
  if (isStatic())
    return bound_ % divisor.bound_ == 0 ? std::optional(bound_ / divisor.bound_) : std::nullopt;

  MLIRContext *context = expression_.getContext();
  const Polynomial by = expand(divisor.expression(context));
  const auto &[leading, scale] = *by.begin();
  Polynomial quotient;
  for (Polynomial rest = expand(expression_); !rest.empty();) {
    const auto [factors, coefficient] = *rest.begin();
    if (scale < 0 || coefficient % scale != 0 ||
        !std::ranges::includes(factors, leading, comesBefore))
      return std::nullopt;
    Monomial others;
    std::ranges::set_difference(factors, leading, std::back_inserter(others), comesBefore);
    addTerm(quotient, others, coefficient / scale);
    addMultiple(rest, by, others, saturatingMultiply(coefficient / scale, -1));
  }
  return Extent(collect(quotient, context), bound_);
}

Extent operator+(Extent lhs, Extent rhs) {
  return apply(lhs, rhs, lhs.isStatic() ? rhs.expression_ : lhs.expression_,
               saturatingAdd(lhs.bound_, rhs.bound_), std::plus());
}

Extent operator-(Extent lhs, Extent rhs) {
  const int64_t leastLoss = rhs.isStatic() ? saturatingMultiply(rhs.bound_, -1) : 0;
  return apply(lhs, rhs, lhs.isStatic() ? rhs.expression_ : lhs.expression_,
               saturatingAdd(lhs.bound_, leastLoss), std::minus());
}

Extent operator*(Extent lhs, Extent rhs) {
  return apply(lhs, rhs, lhs.isStatic() ? rhs.expression_ : lhs.expression_,
               saturatingMultiply(lhs.bound_, rhs.bound_), std::multiplies());
}

raw_ostream &operator<<(raw_ostream &stream, Extent extent) {
  return stream << (extent.isStatic() ? "" : "..") << extent.bound_;
}

} // namespace tenon::tn
