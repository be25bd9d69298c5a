#include "core/graph/Matching.h"

#include "core/tn/Constants.h"

#include <cmath>

using namespace mlir;

namespace tenon::graph {
namespace {

std::optional<WithNumber> commutedOperands(tn::MapOp op) {
  if (!op)
    return std::nullopt;
  for (const unsigned index : {1, 0})
    if (const std::optional<double> number = splatNumber(op.getOperand(index)))
      return WithNumber{op.getOperand(1 - index), *number};
  return std::nullopt;
}

} // namespace

Axes wideAxes(Value tensor) {
  const Extents extents = extentsOf(tensor);
  return llvm::filter_to_vector(llvm::seq<int64_t>(extents.size()),
                                [&](int64_t axis) { return extents[axis] != 1; });
}

Extents wideSizes(Value tensor) {
  return llvm::filter_to_vector(extentsOf(tensor), [](tn::Extent size) { return size != 1; });
}

bool onlyReshapes(Operation *op) {
  if (!isa_and_present<tn::ReshapeOp, tn::BroadcastOp>(op))
    return false;
  // The reshape of a bounded tensor may change which of its elements count.
  return (isa<tn::ReshapeOp>(op) && !tn::isBounded(op)) ||
         wideSizes(op->getOperand(0)) == wideSizes(op->getResult(0));
}

Value unshaped(Value value) {
  while (onlyReshapes(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

Axes varyingAxes(tn::BroadcastOp broadcast) {
  return llvm::map_to_vector(wideAxes(broadcast.getInput()),
                             [&](int64_t axis) { return broadcast.getDimensions()[axis]; });
}

std::optional<double> splatNumber(Value value) {
  auto number = dyn_cast_if_present<FloatAttr>(tn::splatValue(value));
  return number ? std::optional(number.getValueAsDouble()) : std::nullopt;
}

tn::MapOp mapOf(Value value, tn::MapKind kind) {
  auto map = unshaped(value).getDefiningOp<tn::MapOp>();
  return map && map.getKind() == kind ? map : nullptr;
}

std::optional<WithNumber> asShifted(Value value) {
  return commutedOperands(mapOf(value, tn::MapKind::Add));
}

std::optional<WithNumber> asScaled(Value value) {
  if (tn::MapOp division = mapOf(value, tn::MapKind::Div))
    if (const std::optional<double> divisor = splatNumber(division.getOperand(1)))
      return WithNumber{division.getOperand(0), 1 / *divisor};
  return commutedOperands(mapOf(value, tn::MapKind::Mul));
}

bool isRoundingOf(double actual, double exact, Value like) {
  constexpr int kBitsOfF32 = 24;
  const int bits = cast<FloatType>(typeOf(like).getElementType()).getFPMantissaWidth();
  return std::abs(actual - exact) <= std::ldexp(std::abs(exact), 1 - std::min(bits, kBitsOfF32));
}

} // namespace tenon::graph
