#include "core/lower/VectorArithmetic.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include <cmath>

using namespace mlir;
using namespace mlir::arith;

namespace tenon {
namespace {

using OpsBuilder = ImplicitLocOpBuilder;
using enum tn::MapKind;

bool isNarrowFloat(Type element) {
  return element.isF16() || element.isBF16();
}

bool isUnsigned(Type element) {
  return element.isUnsignedInteger() || element.isInteger(1);
}

int64_t lengthOf(Value vector) {
  return cast<VectorType>(vector.getType()).getNumElements();
}

VectorType vectorLike(Value vector, Type element) {
  return cast<VectorType>(vector.getType()).clone(element);
}

Value splatLike(OpsBuilder &builder, Value vector, const APInt &value) {
  const VectorType type = vectorLike(vector, builder.getIntegerType(value.getBitWidth()));
  return ConstantOp::create(builder, DenseElementsAttr::get(type, value));
}

Value integerLike(OpsBuilder &builder, Value vector, int64_t value) {
  const unsigned bits = getElementTypeOrSelf(vector).getIntOrFloatBitWidth();
  return splatLike(builder, vector, APInt(64, value).trunc(bits));
}

Value floatLike(OpsBuilder &builder, Value vector, double value) {
  const Attribute scalar = builder.getFloatAttr(getElementTypeOrSelf(vector), value);
  return ConstantOp::create(builder,
                            DenseElementsAttr::get(cast<VectorType>(vector.getType()), scalar));
}

Value resizeFloat(OpsBuilder &builder, Value vector, Type element) {
  const unsigned from = getElementTypeOrSelf(vector).getIntOrFloatBitWidth();
  if (from == element.getIntOrFloatBitWidth())
    return vector;
  if (from < element.getIntOrFloatBitWidth())
    return ExtFOp::create(builder, vectorLike(vector, element), vector);
  return TruncFOp::create(builder, vectorLike(vector, element), vector);
}

/// Rounds an f32 or f64 vector to the values of `element`.
Value roundTo(OpsBuilder &builder, Value vector, Type element) {
  return resizeFloat(builder, resizeFloat(builder, vector, element), registerTypeOf(element));
}

/// A float holds the limits of a short integer exactly, so it is clamped before the conversion.
Value clampingCast(OpsBuilder &builder, Value vector, Type element) {
  const unsigned bits = element.getIntOrFloatBitWidth();
  auto replace = [&](CmpFPredicate predicate, const APSInt &value) {
    const Value limit = floatLike(builder, vector, static_cast<double>(value.getExtValue()));
    vector =
        SelectOp::create(builder, CmpFOp::create(builder, predicate, vector, limit), limit, vector);
  };
  replace(CmpFPredicate::UNO, APSInt::get(0));
  replace(CmpFPredicate::OGT, APSInt::getMaxValue(bits, isUnsigned(element)));
  replace(CmpFPredicate::OLT, APSInt::getMinValue(bits, isUnsigned(element)));
  const Value whole = FPToSIOp::create(builder, vectorLike(vector, builder.getI32Type()), vector);
  return TruncIOp::create(builder, vectorLike(vector, registerTypeOf(element)), whole);
}

/// The conversion itself is undefined out of range, so selects replace those lanes.
Value saturatingCast(OpsBuilder &builder, Value vector, Type element) {
  const unsigned bits = element.getIntOrFloatBitWidth();
  const bool asUnsigned = isUnsigned(element);
  const VectorType type = vectorLike(vector, registerTypeOf(element));
  Value result = asUnsigned ? FPToUIOp::create(builder, type, vector).getResult()
                            : FPToSIOp::create(builder, type, vector).getResult();
  auto replace = [&](CmpFPredicate predicate, double limit, const APInt &value) {
    const Value applies =
        CmpFOp::create(builder, predicate, vector, floatLike(builder, vector, limit));
    result = SelectOp::create(builder, applies, splatLike(builder, vector, value), result);
  };
  const double range = std::ldexp(1.0, static_cast<int>(asUnsigned ? bits : bits - 1));
  replace(CmpFPredicate::OGE, range, APSInt::getMaxValue(bits, asUnsigned));
  replace(CmpFPredicate::OLE, asUnsigned ? 0 : -range, APSInt::getMinValue(bits, asUnsigned));
  replace(CmpFPredicate::UNO, 0, APInt::getZero(bits));
  return result;
}

Value castFloat(OpsBuilder &builder, Value vector, Type to) {
  if (to.isInteger(1))
    return CmpFOp::create(builder, CmpFPredicate::UNE, vector, floatLike(builder, vector, 0));
  if (!to.isInteger())
    return roundTo(builder, vector, to);
  return (to.getIntOrFloatBitWidth() <= 16 ? clampingCast : saturatingCast)(builder, vector, to);
}

Value castInteger(OpsBuilder &builder, Value vector, Type from, Type to) {
  if (to.isInteger(1))
    return CmpIOp::create(builder, CmpIPredicate::ne, vector, integerLike(builder, vector, 0));
  const VectorType type = vectorLike(vector, registerTypeOf(to));
  if (to.isFloat())
    return roundTo(builder,
                   isUnsigned(from) ? UIToFPOp::create(builder, type, vector).getResult()
                                    : SIToFPOp::create(builder, type, vector).getResult(),
                   to);
  if (type == vector.getType())
    return vector;
  if (to.getIntOrFloatBitWidth() < from.getIntOrFloatBitWidth())
    return TruncIOp::create(builder, type, vector);
  return isUnsigned(from) ? ExtUIOp::create(builder, type, vector).getResult()
                          : ExtSIOp::create(builder, type, vector).getResult();
}

/// Picks `lhs` if it wins or is NaN. Against a constant this is one instruction, unlike IEEE's
/// maximum, which also orders the two zeros.
Value floatExtremum(OpsBuilder &builder, CmpFPredicate wins, Value lhs, Value rhs) {
  const Value isNaN = CmpFOp::create(builder, CmpFPredicate::UNO, lhs, lhs);
  const Value isBetter = CmpFOp::create(builder, wins, lhs, rhs);
  return SelectOp::create(builder, OrIOp::create(builder, isBetter, isNaN), lhs, rhs);
}

Value mapFloats(OpsBuilder &builder, tn::MapKind kind, Value x, Value y) {
  // clang-format off
  switch (kind) {
  case Add:   return AddFOp::create(builder, x, y);
  case Sub:   return SubFOp::create(builder, x, y);
  case Mul:   return MulFOp::create(builder, x, y);
  case Div:   return DivFOp::create(builder, x, y);
  case Rem:   return RemFOp::create(builder, x, y);
  case Max:   return floatExtremum(builder, CmpFPredicate::OGT, x, y);
  case Min:   return floatExtremum(builder, CmpFPredicate::OLT, x, y);
  case Pow:   return math::PowFOp::create(builder, x, y);
  case Neg:   return NegFOp::create(builder, x);
  case Abs:   return math::AbsFOp::create(builder, x);
  case Exp:   return math::ExpOp::create(builder, x);
  case Log:   return math::LogOp::create(builder, x);
  case Sqrt:  return math::SqrtOp::create(builder, x);
  case Tanh:  return math::TanhOp::create(builder, x);
  case Erf:   return math::ErfOp::create(builder, x);
  case Sin:   return math::SinOp::create(builder, x);
  case Cos:   return math::CosOp::create(builder, x);
  case Floor: return math::FloorOp::create(builder, x);
  case Ceil:  return math::CeilOp::create(builder, x);
  case Round: return math::RoundEvenOp::create(builder, x);
  case Eq:    return CmpFOp::create(builder, CmpFPredicate::OEQ, x, y);
  case Ne:    return CmpFOp::create(builder, CmpFPredicate::UNE, x, y);
  case Lt:    return CmpFOp::create(builder, CmpFPredicate::OLT, x, y);
  case Le:    return CmpFOp::create(builder, CmpFPredicate::OLE, x, y);
  case Gt:    return CmpFOp::create(builder, CmpFPredicate::OGT, x, y);
  case Ge:    return CmpFOp::create(builder, CmpFPredicate::OGE, x, y);
  default:    llvm_unreachable("tn.map's verifier rejects this kind on floats");
  }
  // clang-format on
}

/// Hardware traps on a divisor of 0, and on the least integer over -1. Those lanes divide by 1.
template <typename DivideOp>
Value guardedDivision(OpsBuilder &builder, Value x, Value y) {
  auto equals = [&](int64_t value) -> Value {
    return CmpIOp::create(builder, CmpIPredicate::eq, y, integerLike(builder, y, value));
  };
  const Value zero = integerLike(builder, y, 0);
  const Value one = integerLike(builder, y, 1);
  if constexpr (llvm::is_one_of<DivideOp, DivSIOp, RemSIOp>::value) {
    x = SelectOp::create(builder, equals(-1), SubIOp::create(builder, zero, x), x);
    y = SelectOp::create(builder, equals(-1), one, y);
  }
  const Value isByZero = equals(0);
  const Value result = DivideOp::create(builder, x, SelectOp::create(builder, isByZero, one, y));
  return SelectOp::create(builder, isByZero, zero, result);
}

Value mapUnsigned(OpsBuilder &builder, tn::MapKind kind, Value x, Value y) {
  // clang-format off
  switch (kind) {
  case Div: return guardedDivision<DivUIOp>(builder, x, y);
  case Rem: return guardedDivision<RemUIOp>(builder, x, y);
  case Max: return MaxUIOp::create(builder, x, y);
  case Min: return MinUIOp::create(builder, x, y);
  case Abs: return x;
  case Lt:  return CmpIOp::create(builder, CmpIPredicate::ult, x, y);
  case Le:  return CmpIOp::create(builder, CmpIPredicate::ule, x, y);
  case Gt:  return CmpIOp::create(builder, CmpIPredicate::ugt, x, y);
  case Ge:  return CmpIOp::create(builder, CmpIPredicate::uge, x, y);
  default:  llvm_unreachable("tn.map's verifier rejects this kind on integers");
  }
  // clang-format on
}

Value mapSigned(OpsBuilder &builder, tn::MapKind kind, Value x, Value y) {
  // clang-format off
  switch (kind) {
  case Div: return guardedDivision<DivSIOp>(builder, x, y);
  case Rem: return guardedDivision<RemSIOp>(builder, x, y);
  case Max: return MaxSIOp::create(builder, x, y);
  case Min: return MinSIOp::create(builder, x, y);
  case Abs: return math::AbsIOp::create(builder, x);
  case Lt:  return CmpIOp::create(builder, CmpIPredicate::slt, x, y);
  case Le:  return CmpIOp::create(builder, CmpIPredicate::sle, x, y);
  case Gt:  return CmpIOp::create(builder, CmpIPredicate::sgt, x, y);
  case Ge:  return CmpIOp::create(builder, CmpIPredicate::sge, x, y);
  default:  llvm_unreachable("tn.map's verifier rejects this kind on integers");
  }
  // clang-format on
}

Value mapIntegers(OpsBuilder &builder, tn::MapKind kind, Value x, Value y, Type element) {
  // clang-format off
  switch (kind) {
  case Add: return AddIOp::create(builder, x, y);
  case Sub: return SubIOp::create(builder, x, y);
  case Mul: return MulIOp::create(builder, x, y);
  case Neg: return SubIOp::create(builder, integerLike(builder, x, 0), x);
  case And: return AndIOp::create(builder, x, y);
  case Or:  return OrIOp::create(builder, x, y);
  case Xor: return XOrIOp::create(builder, x, y);
  case Not: return XOrIOp::create(builder, x, integerLike(builder, x, -1));
  case Eq:  return CmpIOp::create(builder, CmpIPredicate::eq, x, y);
  case Ne:  return CmpIOp::create(builder, CmpIPredicate::ne, x, y);
  default:  return (isUnsigned(element) ? mapUnsigned : mapSigned)(builder, kind, x, y);
  }
  // clang-format on
}

Value clampSigned(OpsBuilder &builder, Value x, int64_t least, int64_t most) {
  const Value raised = MaxSIOp::create(builder, x, integerLike(builder, x, least));
  return MinSIOp::create(builder, raised, integerLike(builder, x, most));
}

/// Adds just under a half before shifting, or a whole half if the quotient is odd.
Value shiftRoundingToEven(OpsBuilder &builder, Value x, Value shift) {
  const Value one = integerLike(builder, x, 1);
  const Value fraction = SubIOp::create(builder, ShLIOp::create(builder, one, shift), one);
  const Value parity = AndIOp::create(builder, ShRSIOp::create(builder, x, shift), one);
  const Value nudge = ShRUIOp::create(builder, AddIOp::create(builder, fraction, parity), one);
  return ShRSIOp::create(builder, AddIOp::create(builder, x, nudge), shift);
}

Value requantize(OpsBuilder &builder, ValueRange inputs, Type element) {
  auto wide = llvm::map_to_vector(inputs, [&](Value input) -> Value {
    return ExtSIOp::create(builder, vectorLike(input, builder.getI64Type()), input);
  });
  const Value scaled = shiftRoundingToEven(builder, MulIOp::create(builder, wide[0], wide[1]),
                                           clampSigned(builder, wide[2], 0, tn::kLargestShift));
  const unsigned bits = element.getIntOrFloatBitWidth();
  const Value result = clampSigned(builder, AddIOp::create(builder, scaled, wide[3]),
                                   llvm::minIntN(bits), llvm::maxIntN(bits));
  return TruncIOp::create(builder, inputs.back().getType(), result);
}

vector::CombiningKind combiningKindOf(tn::MapKind combiner, Type element) {
  using enum vector::CombiningKind;
  if (combiner == Add || combiner == Mul)
    return combiner == Add ? ADD : MUL;
  if (element.isFloat())
    return combiner == Max ? MAXIMUMF : MINIMUMF;
  if (isUnsigned(element))
    return combiner == Max ? MAXUI : MINUI;
  return combiner == Max ? MAXSI : MINSI;
}

} // namespace

Type storageTypeOf(Type element) {
  if (element.isFloat())
    return element;
  return IntegerType::get(element.getContext(), std::max(8U, element.getIntOrFloatBitWidth()));
}

Type registerTypeOf(Type element) {
  if (element.isInteger())
    return IntegerType::get(element.getContext(), element.getIntOrFloatBitWidth());
  return isNarrowFloat(element) ? Float32Type::get(element.getContext()) : element;
}

Value fromStorage(OpsBuilder &builder, Value stored, Type element) {
  if (element.isFloat())
    return resizeFloat(builder, stored, registerTypeOf(element));
  return castInteger(builder, stored, storageTypeOf(element), element);
}

Value toStorage(OpsBuilder &builder, Value vector, Type element) {
  if (element.isFloat())
    return resizeFloat(builder, vector, element);
  return castInteger(builder, vector, element, storageTypeOf(element));
}

Value splatVector(OpsBuilder &builder, TypedAttr value, int64_t width) {
  const Type element = registerTypeOf(value.getType());
  Attribute scalar;
  if (auto integer = dyn_cast<IntegerAttr>(value))
    scalar = builder.getIntegerAttr(element, integer.getValue());
  else
    scalar = builder.getFloatAttr(element, cast<FloatAttr>(value).getValueAsDouble());
  return ConstantOp::create(builder,
                            DenseElementsAttr::get(VectorType::get(width, element), scalar));
}

Value mapVectors(OpsBuilder &builder, tn::MapKind kind, ValueRange inputs, Type operandElement,
                 Type resultElement) {
  const Value x = inputs.front();
  const Value y = inputs.back();
  if (kind == Select)
    return SelectOp::create(builder, x, inputs[1], y);
  if (kind == Requantize)
    return requantize(builder, inputs, resultElement);
  if (kind == Cast)
    return operandElement.isFloat() ? castFloat(builder, x, resultElement)
                                    : castInteger(builder, x, operandElement, resultElement);
  if (kind == Bitcast) {
    const Value stored = toStorage(builder, x, operandElement);
    const Type type = cast<VectorType>(stored.getType()).clone(storageTypeOf(resultElement));
    return fromStorage(builder, BitcastOp::create(builder, type, stored), resultElement);
  }
  if (operandElement.isInteger())
    return mapIntegers(builder, kind, x, y, operandElement);
  const Value result = mapFloats(builder, kind, x, y);
  return resultElement.isFloat() ? roundTo(builder, result, resultElement) : result;
}

/// A shuffle of two vectors of one length is the form that back ends make free.
Value joinVectors(OpsBuilder &builder, ValueRange vectors) {
  if (vectors.size() == 1)
    return vectors.front();
  const size_t half = llvm::PowerOf2Ceil(vectors.size()) / 2;
  const Value low = joinVectors(builder, vectors.take_front(half));
  const Value high = joinVectors(builder, vectors.drop_front(half));
  SmallVector<int64_t> padding = llvm::to_vector(llvm::seq(lengthOf(high)));
  padding.resize(lengthOf(low), vector::ShuffleOp::kPoisonIndex);
  const Value padded = vector::ShuffleOp::create(builder, high, high, padding);
  return vector::ShuffleOp::create(builder, low, padded,
                                   llvm::to_vector(llvm::seq(lengthOf(low) + lengthOf(high))));
}

Value dotProducts(OpsBuilder &builder, Value vectors, Value scalars, Value total) {
  const Type wider =
      std::max(getElementTypeOrSelf(vectors), getElementTypeOrSelf(scalars), [](Type a, Type b) {
        return a.getIntOrFloatBitWidth() < b.getIntOrFloatBitWidth();
      });
  vectors = castInteger(builder, vectors, getElementTypeOrSelf(vectors), wider);
  scalars = castInteger(builder, scalars, getElementTypeOrSelf(scalars), wider);
  const Value rows = vector::ShapeCastOp::create(
      builder, VectorType::get({lengthOf(total), lengthOf(scalars)}, wider), vectors);
  const AffineExpr lane = builder.getAffineDimExpr(0);
  const AffineExpr term = builder.getAffineDimExpr(1);
  return vector::ContractionOp::create(
      builder, rows, scalars, total, ArrayRef<ArrayRef<AffineExpr>>{{lane, term}, {term}, {lane}},
      ArrayRef{vector::IteratorType::parallel, vector::IteratorType::reduction});
}

Value reduceVector(OpsBuilder &builder, tn::MapKind combiner, Value vector, Type element) {
  const Value scalar = vector::ReductionOp::create(builder, combiningKindOf(combiner, element),
                                                   vector, FastMathFlags::reassoc);
  return vector::BroadcastOp::create(builder, VectorType::get(1, scalar.getType()), scalar);
}

} // namespace tenon
