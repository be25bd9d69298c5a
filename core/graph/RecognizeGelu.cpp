// GELU is `x/2 * (1 + curve(p(x)))`. Exporters group its sums and products in many ways, so both
// parts are compared as polynomials.
#include "core/graph/Fragment.h"
#include "core/graph/Matching.h"
#include "core/graph/Recognition.h"

#include <map>
#include <numbers>

using namespace mlir;

namespace tenon::graph {
namespace {

using enum tn::MapKind;

/// How many ops may lie between x and the curve, or between either and the result.
constexpr int kDeepest = 5;

/// The coefficient for each power of x and power of the curve.
using Polynomial = std::map<std::pair<int, int>, double>;

Polynomial sumOf(Polynomial first, const Polynomial &second) {
  for (const auto &[powers, coefficient] : second)
    first[powers] += coefficient;
  return first;
}

Polynomial productOf(const Polynomial &first, const Polynomial &second) {
  Polynomial product;
  for (const auto &[left, a] : first)
    for (const auto &[right, b] : second)
      product[{left.first + right.first, left.second + right.second}] += a * b;
  return product;
}

/// Only positive numbers count, so that no terms cancel in the polynomial but not in floats.
std::optional<Polynomial> expand(Value value, Value x, Value curve, int depth = kDeepest) {
  if (value == x || value == curve)
    return Polynomial{{{value == x, value == curve}, 1}};
  if (const std::optional<double> number = splatNumber(value))
    return *number > 0 ? std::optional(Polynomial{{{0, 0}, *number}}) : std::nullopt;
  auto op = value.getDefiningOp<tn::MapOp>();
  if (!op || depth == 0 || !llvm::is_contained({Add, Mul, Div}, op.getKind()))
    return std::nullopt;
  const std::optional<Polynomial> first = expand(op.getOperand(0), x, curve, depth - 1);
  const std::optional<Polynomial> second = expand(op.getOperand(1), x, curve, depth - 1);
  if (!first || !second)
    return std::nullopt;
  if (op.getKind() != Div)
    return op.getKind() == Add ? sumOf(*first, *second) : productOf(*first, *second);
  const std::optional<double> divisor = splatNumber(op.getOperand(1));
  return divisor ? std::optional(productOf(*first, {{{0, 0}, 1 / *divisor}})) : std::nullopt;
}

bool computes(Value value, Value x, Value curve, const Polynomial &wanted) {
  const std::optional<Polynomial> actual = expand(value, x, curve);
  return actual && std::ranges::equal(*actual, wanted, [&](const auto &term, const auto &exact) {
           return term.first == exact.first && isRoundingOf(term.second, exact.second, value);
         });
}

/// The x for which the curve's operand is GELU's, among `candidate` and what that is computed from.
Value findArgument(tn::MapOp curve, Value candidate, int depth = kDeepest) {
  const double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Polynomial wanted = curve.getKind() == Erf
                                ? Polynomial{{{1, 0}, 1 / std::numbers::sqrt2}}
                                : Polynomial{{{1, 0}, slope}, {{3, 0}, slope * 0.044715}};
  if (computes(curve.getOperand(0), candidate, curve, wanted))
    return candidate;
  if (auto op = candidate.getDefiningOp<tn::MapOp>(); op && depth > 0)
    for (const Value operand : op.getInputs())
      if (const Value x = findArgument(curve, operand, depth - 1))
        return x;
  return {};
}

Value findResult(Value curve, Value x) {
  const Polynomial wanted = {{{1, 0}, 0.5}, {{1, 1}, 0.5}};
  Value value = curve;
  for (int depth = 0; depth < kDeepest && value.hasOneUse(); ++depth) {
    auto reader = dyn_cast<tn::MapOp>(*value.user_begin());
    if (!reader)
      break;
    value = reader;
    if (computes(value, x, curve, wanted))
      return value;
  }
  return {};
}

} // namespace

void recognizeGelu(tn::MapOp curve) {
  if (curve.getKind() != Erf && curve.getKind() != Tanh)
    return;
  const Value x = findArgument(curve, curve.getOperand(0));
  const Value result = x ? findResult(curve, x) : Value();
  if (!result)
    return;
  auto form = StringAttr::get(x.getContext(), curve.getKind() == Erf ? "none" : "tanh");
  if (const std::optional<Fragment> fragment = Fragment::between(x, result))
    fragment->replaceByComposite("gelu", x, {{"approximate", form}});
}

} // namespace tenon::graph
