#include "core/lower/Expression.h"

#include "core/lower/VectorArithmetic.h"
#include "core/tn/Ops.h"

#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;

namespace tenon {

Value Expression::operator()(Value value) {
  if (const Value known = vectors_.lookupOrNull(value))
    return known;
  const Value vector = compute(value);
  vectors_.map(value, vector);
  return vector;
}

Value Expression::compute(Value value) {
  if (const TypedAttr constant = nest_.constants.lookup(value))
    return splatVector(builder_, constant, width_);
  if (nest_.reads.contains(value))
    return read_(value, *this);
  auto map = value.getDefiningOp<tn::MapOp>();
  const auto inputs = llvm::map_to_vector(map.getInputs(), std::ref(*this));
  return mapVectors(builder_, map.getKind(), inputs, map.getInputs().back().getType(),
                    map.getType());
}

Value Expression::accumulate(Value total) {
  const Value term = nest_.reduction->term;
  if (!nest_.isContraction() || !term.getType().isFloat())
    return combine(builder_, nest_, total, (*this)(term));
  const auto factors = llvm::map_to_vector(term.getDefiningOp()->getOperands(), std::ref(*this));
  return vector::FMAOp::create(builder_, factors[0], factors[1], total);
}

Value combine(ImplicitLocOpBuilder &builder, const LoopNest &nest, Value total, Value term) {
  const Type type = nest.reduction->result.getType();
  return mapVectors(builder, nest.reduction->combiner, {total, term}, type, type);
}

} // namespace tenon
