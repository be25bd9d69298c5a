// `arith` and `math` as maps. Their integers have no sign, and `tn` takes such ones as signed.

#include "core/import/mlir/Raiser.h"
#include "core/tn/Constants.h"

#include <mlir/Dialect/Index/IR/IndexOps.h>
#include <mlir/Dialect/Math/IR/Math.h>

#include <numbers>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

unsigned bitsOf(Value x) {
  return elementTypeOf(x).getIntOrFloatBitWidth();
}

/// What `entryFor` gives for each `n`, which is less than the number of bits.
Value tabulate(Builder &b, Value n, function_ref<uint64_t(unsigned)> entryFor) {
  const Sizes entries = llvm::map_to_vector(
      llvm::seq(bitsOf(n)), [&](unsigned each) { return static_cast<int64_t>(entryFor(each)); });
  const Value index = bitsOf(n) < 32 ? b.cast(n, b.ops().getI32Type()) : n;
  return b.gather(b.cast(b.integers(entries), elementTypeOf(n)), index, 0);
}

Value powerOfTwo(Builder &b, Value n) {
  return tabulate(b, n, [](unsigned exponent) { return uint64_t{1} << exponent; });
}

Value onUnsigned(Builder &b, tn::MapKind kind, Value x, Value y) {
  const Value result = b.map(kind, {asUnsigned(b, x), asUnsigned(b, y)});
  return tn::isComparison(kind) ? result : b.cast(result, elementTypeOf(x));
}

/// The complement of a negative number is not, and the largest power of 2 exceeds either.
Value shiftRight(Builder &b, Value x, Value n) {
  const Value isNegative = b.map(Lt, {x, 0.0});
  auto complementIfNegative = [&](Value y) {
    return b.map(Select, {isNegative, b.map(Sub, {-1.0, y}), y});
  };
  return complementIfNegative(b.map(Div, {complementIfNegative(x), powerOfTwo(b, n)}));
}

/// It needs no unsigned type, which a small chip may lack.
Value shiftZerosIn(Builder &b, Value x, Value n) {
  auto maskFor = [&](unsigned shift) {
    return llvm::maskTrailingOnes<uint64_t>(bitsOf(x) - shift);
  };
  return b.map(And, {shiftRight(b, x, n), tabulate(b, n, maskFor)});
}

Value countLeadingZeros(Builder &b, Value x) {
  const int bits = static_cast<int>(bitsOf(x));
  Value count = b.cast(b.map(Eq, {x, 0.0}), elementTypeOf(x));
  for (int half = bits / 2; half > 0; half /= 2) {
    const Value isShort = b.map(Eq, {b.map(And, {x, -std::ldexp(1.0, bits - half)}), 0.0});
    count = b.map(Select, {isShort, b.map(Add, {count, static_cast<double>(half)}), count});
    x = b.map(Select, {isShort, b.map(Mul, {x, std::ldexp(1.0, half)}), x});
  }
  return count;
}

Value copySign(Builder &b, Value magnitude, Value sign) {
  const Value isNegative = b.map(Lt, {b.map(Add, {sign, b.map(Div, {1.0, sign})}), 0.0});
  const Value positive = b.map(Abs, {magnitude});
  return b.map(Select, {isNegative, b.map(Neg, {positive}), positive});
}

Value truncate(Builder &b, Value x) {
  return b.map(Select, {b.map(Lt, {x, 0.0}), b.map(Ceil, {x}), b.map(Floor, {x})});
}

Value roundAway(Builder &b, Value x) {
  const Value whole = truncate(b, x);
  const Value isHalf = b.map(Eq, {b.map(Abs, {b.map(Sub, {x, whole})}), 0.5});
  return b.map(Select, {isHalf, b.map(Sub, {b.map(Add, {x, x}), whole}), b.map(Round, {x})});
}

/// Dividing by what was really added to 1 cancels the rounding of that sum.
Value logOnePlus(Builder &b, Value x) {
  const Value sum = b.map(Add, {x, 1.0});
  const Value added = b.map(Sub, {sum, 1.0});
  const Value log = b.map(Log, {sum});
  const Value corrected =
      b.map(Select, {b.map(Eq, {added, x}), log, b.map(Mul, {log, b.map(Div, {x, added})})});
  return b.map(Select, {b.map(Eq, {added, 0.0}), x, corrected});
}

Value expMinusOne(Builder &b, Value x) {
  const Value t = b.map(Tanh, {b.map(Mul, {x, 0.5})});
  const Value nearZero = b.map(Div, {b.map(Add, {t, t}), b.map(Sub, {1.0, t})});
  return b.map(Select, {b.map(Lt, {x, 1.0}), nearZero, b.map(Sub, {b.map(Exp, {x}), 1.0})});
}

Value ignoringNaN(Builder &b, tn::MapKind kind, Value x, Value y) {
  return b.map(Select, {b.isNaN(x), y, b.map(Select, {b.isNaN(y), x, b.map(kind, {x, y})})});
}

Value compareFloats(Builder &b, arith::CmpFPredicate predicate, Value x, Value y) {
  using enum arith::CmpFPredicate;
  // clang-format off
  switch (predicate) {
  case OEQ: return b.map(Eq, {x, y});
  case UNE: return b.map(Ne, {x, y});
  case OGT: return b.map(Gt, {x, y});
  case OGE: return b.map(Ge, {x, y});
  case OLT: return b.map(Lt, {x, y});
  case OLE: return b.map(Le, {x, y});
  case UGT: return b.map(Not, {b.map(Le, {x, y})});
  case UGE: return b.map(Not, {b.map(Lt, {x, y})});
  case ULT: return b.map(Not, {b.map(Ge, {x, y})});
  case ULE: return b.map(Not, {b.map(Gt, {x, y})});
  case ONE: return b.map(Or, {b.map(Lt, {x, y}), b.map(Gt, {x, y})});
  case UEQ: return b.map(Not, {compareFloats(b, ONE, x, y)});
  case UNO: return b.map(Or, {b.isNaN(x), b.isNaN(y)});
  case ORD: return b.map(Not, {compareFloats(b, UNO, x, y)});
  default:  return b.broadcastTo(b.scalar(b.ops().getI1Type(), predicate == AlwaysTrue), shapeOf(x));
  }
  // clang-format on
}

Value compareIntegers(Builder &b, arith::CmpIPredicate predicate, Value x, Value y) {
  constexpr std::array kKinds = {Eq, Ne, Lt, Le, Gt, Ge, Lt, Le, Gt, Ge};
  const tn::MapKind kind = kKinds[static_cast<size_t>(predicate)];
  return predicate >= arith::CmpIPredicate::ult ? onUnsigned(b, kind, x, y) : b.map(kind, {x, y});
}

/// As a signed integer, a true i1 is -1.
Value castSigned(Builder &b, Value x, Type type) {
  if (type.isInteger(1))
    return b.cast(b.map(And, {isFloat(x) ? b.cast(x, b.ops().getI32Type()) : x, 1.0}), type);
  return bitsOf(x) == 1 ? b.map(Sub, {0.0, b.cast(x, type)}) : b.cast(x, type);
}

Value raiseConstant(Builder &b, TypedAttr value) {
  auto elements = dyn_cast<ElementsAttr>(value);
  if (!elements)
    elements = DenseElementsAttr::get(RankedTensorType::get({}, value.getType()), Attribute(value));
  auto type =
      cast<RankedTensorType>(elements.getShapedType().clone(raisedElementType(value.getType())));
  if (auto dense = dyn_cast<DenseElementsAttr>(elements)) {
    if (dense.getType() != type)
      dense = DenseElementsAttr::getFromRawBuffer(type, dense.getRawData());
    if (dense.isSplat())
      return b.broadcastTo(b.constant(dense.resizeSplat(type.clone(ArrayRef<int64_t>()))),
                           type.getShape());
    return b.constant(dense);
  }
  auto resource = dyn_cast<DenseResourceElementsAttr>(elements);
  if (!resource || std::ssize(resource.getData()) != tn::tensorBytes(type)) {
    (void)b.refuse("the file does not hold all the elements of this constant, densely");
    return b.scalar(type.getElementType(), 0);
  }
  return b.constant(DenseResourceElementsAttr::get(type, resource.getRawHandle()));
}

/// The ops that are one map.
std::optional<tn::MapKind> kindOf(StringRef name) {
  static const llvm::StringMap<tn::MapKind> kinds = {
      {"arith.addf", Add},      {"arith.addi", Add},       {"arith.subf", Sub},
      {"arith.subi", Sub},      {"arith.mulf", Mul},       {"arith.muli", Mul},
      {"arith.divf", Div},      {"arith.divsi", Div},      {"arith.remf", Rem},
      {"arith.remsi", Rem},     {"arith.negf", Neg},       {"arith.maximumf", Max},
      {"arith.maxsi", Max},     {"arith.minimumf", Min},   {"arith.minsi", Min},
      {"arith.andi", And},      {"arith.ori", Or},         {"arith.xori", Xor},
      {"arith.select", Select}, {"math.absf", Abs},        {"math.absi", Abs},
      {"math.powf", Pow},       {"math.exp", Exp},         {"math.log", Log},
      {"math.sqrt", Sqrt},      {"math.tanh", Tanh},       {"math.erf", Erf},
      {"math.sin", Sin},        {"math.cos", Cos},         {"math.floor", Floor},
      {"math.ceil", Ceil},      {"math.roundeven", Round}, {"index.mul", Mul}};
  const auto found = kinds.find(name);
  return found == kinds.end() ? std::nullopt : std::optional(found->second);
}

Value raiseCast(Builder &b, Operation &op, Value x, Type type) {
  using namespace arith;
  if (isa<ExtFOp, TruncFOp>(op))
    return b.cast(x, type);
  if (isa<ExtSIOp, TruncIOp, SIToFPOp, FPToSIOp, IndexCastOp>(op))
    return castSigned(b, x, type);
  if (isa<ExtUIOp, UIToFPOp, IndexCastUIOp>(op))
    return b.cast(asUnsigned(b, x), type);
  if (isa<FPToUIOp>(op))
    return b.cast(b.cast(x, elementTypeOf(asUnsigned(b, b.scalar(type, 0)))), type);
  if (isa<BitcastOp>(op))
    return b.finish(
        tn::MapOp::create(b.ops(), b.location(), tn::tensorOf(shapeOf(x), type), Bitcast, x));
  return {};
}

Value raiseFormula(Builder &b, Operation &op, Value x, Value y, Value z) {
  using namespace arith;
  using namespace math;
  using std::numbers::ln10;
  using std::numbers::ln2;
  // clang-format off
  return TypeSwitch<Operation *, Value>(&op)
      .Case([&](CmpFOp compare) { return compareFloats(b, compare.getPredicate(), x, y); })
      .Case([&](CmpIOp compare) { return compareIntegers(b, compare.getPredicate(), x, y); })
      .Case([&](MaxNumFOp)    { return ignoringNaN(b, Max, x, y); })
      .Case([&](MinNumFOp)    { return ignoringNaN(b, Min, x, y); })
      .Case([&](MaxUIOp)      { return onUnsigned(b, Max, x, y); })
      .Case([&](MinUIOp)      { return onUnsigned(b, Min, x, y); })
      .Case([&](DivUIOp)      { return onUnsigned(b, Div, x, y); })
      .Case([&](RemUIOp)      { return onUnsigned(b, Rem, x, y); })
      .Case([&](index::RemUOp) { return onUnsigned(b, Rem, x, y); })
      .Case([&](FloorDivSIOp) { return floorDivide(b, x, y); })
      .Case([&](CeilDivSIOp)  { return ceilDivide(b, x, y); })
      .Case([&](ShLIOp)       { return b.map(Mul, {x, powerOfTwo(b, y)}); })
      .Case([&](ShRUIOp)      { return shiftZerosIn(b, x, y); })
      .Case([&](ShRSIOp)      { return shiftRight(b, x, y); })
      .Case([&](CountLeadingZerosOp) { return countLeadingZeros(b, x); })
      .Case([&](FmaOp)        { return b.map(Add, {b.map(Mul, {x, y}), z}); })
      .Case([&](RsqrtOp)      { return b.map(Div, {1.0, b.map(Sqrt, {x})}); })
      .Case([&](FPowIOp)      { return b.map(Pow, {x, b.cast(y, elementTypeOf(x))}); })
      .Case([&](Exp2Op)       { return b.map(Pow, {2.0, x}); })
      .Case([&](ExpM1Op)      { return expMinusOne(b, x); })
      .Case([&](Log1pOp)      { return logOnePlus(b, x); })
      .Case([&](Log2Op)       { return b.map(Div, {b.map(Log, {x}), ln2}); })
      .Case([&](Log10Op)      { return b.map(Div, {b.map(Log, {x}), ln10}); })
      .Case([&](TanOp)        { return b.map(Div, {b.map(Sin, {x}), b.map(Cos, {x})}); })
      .Case([&](TruncOp)      { return truncate(b, x); })
      .Case([&](RoundOp)      { return roundAway(b, x); })
      .Case([&](CopySignOp)   { return copySign(b, x, y); })
      .Case([&](IsNaNOp)      { return b.isNaN(x); })
      .Case([&](IsInfOp)      { return b.map(Eq, {b.map(Abs, {x}), HUGE_VAL}); })
      .Default(Value());
  // clang-format on
}

} // namespace

Value floorDivide(Builder &b, Value x, Value y) {
  const Value remainder = b.map(Rem, {x, y});
  const Value hasOtherSign = b.map(Ne, {b.map(Lt, {remainder, 0.0}), b.map(Lt, {y, 0.0})});
  const Value isRoundedUp = b.map(And, {b.map(Ne, {remainder, 0.0}), hasOtherSign});
  return b.map(Sub, {b.map(Div, {x, y}), b.cast(isRoundedUp, elementTypeOf(x))});
}

Value ceilDivide(Builder &b, Value x, Value y) {
  const Value isInexact = b.map(Ne, {b.map(Rem, {x, y}), 0.0});
  return b.map(Add, {floorDivide(b, x, y), b.cast(isInexact, elementTypeOf(x))});
}

Value asUnsigned(Builder &b, Value x) {
  return b.cast(x, b.ops().getIntegerType(std::max(bitsOf(x), 8U), /*isSigned=*/false));
}

Values raiseArithmetic(Builder &b, Operation &op, ValueRange operands) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return {raiseConstant(b, constant.getValue())};
  for (auto [type, operand] : llvm::zip_equal(op.getOperandTypes(), operands))
    if (isa<TensorType>(type) && op.hasTrait<OpTrait::Elementwise>() &&
        shapeOf(operand) != shapeOf(operands.back()))
      (void)b.refuse("the operands must have one shape, but are {0} and {1}",
                     describe(operand.getType()), describe(operands.back().getType()));
  if (const std::optional<tn::MapKind> kind = kindOf(op.getName().getStringRef()))
    return {b.map(*kind, llvm::to_vector_of<Operand>(operands))};
  if (operands.empty() || op.getNumResults() != 1)
    return {};
  const Value result =
      isa<CastOpInterface>(op)
          ? raiseCast(b, op, operands.front(), raisedElementType(op.getResultTypes().front()))
          : raiseFormula(b, op, operands.front(), operands[operands.size() / 2], operands.back());
  return result ? Values{result} : Values();
}

} // namespace tenon::importer
