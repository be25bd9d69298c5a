#include "core/graph/FixedPoint.h"

#include <cmath>

using namespace mlir;

namespace tenon::graph {

constexpr int kMultiplierBits = 31;

std::optional<FixedPoint> fixedPoint(Expressions &e, ArrayRef<double> factors,
                                     ArrayRef<int64_t> shape) {
  auto fits = [](double factor) { return std::abs(factor) < std::ldexp(1.0, kMultiplierBits); };
  if (factors.empty() || !llvm::all_of(factors, fits))
    return std::nullopt;
  SmallVector<double> multipliers;
  SmallVector<double> shifts;
  for (double factor : factors) {
    int exponent = 0;
    std::frexp(factor, &exponent);
    int shift = std::min<int>(kMultiplierBits - exponent, tn::kLargestShift);
    multipliers.push_back(std::round(std::ldexp(factor, shift)));
    shifts.push_back(shift);
  }
  if (llvm::all_equal(factors))
    shape = {};
  Type i32 = e.ops().getI32Type();
  return FixedPoint{e.constant(shape, i32, multipliers), e.constant(shape, i32, shifts)};
}

Value requantize(Expressions &e, Value x, FixedPoint factor, Value offset, ArrayRef<int64_t> axes) {
  auto spread = [&](Value parameter) {
    return e.spread(parameter, x.getType(), axes.take_front(typeOf(parameter).getRank()));
  };
  return e.map(tn::MapKind::Requantize,
               {x, spread(factor.multiplier), spread(factor.shift), spread(offset)});
}

} // namespace tenon::graph
