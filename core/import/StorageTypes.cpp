#include "core/import/StorageTypes.h"

#include <cmath>
#include <limits>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Type codeType(Builder &b) {
  return b.ops().getIntegerType(8, /*isSigned=*/false);
}

double powerOfTwo(int exponent) {
  return std::ldexp(1, exponent);
}

double codeOf(const APFloat &number) {
  return static_cast<double>(number.bitcastToAPInt().getZExtValue());
}

/// The bits of a float, as a signed integer.
Value bitsOf(Builder &b, Value x) {
  return bitcast(b, x, b.ops().getIntegerType(elementTypeOf(x).getIntOrFloatBitWidth()));
}

NamedAttribute formatParameter(Builder &b, Type type) {
  return {"format", b.ops().getStringAttr(describe(type))};
}

/// Moves the code to the top of its byte and back, which extends its sign if it has one.
Value decodeInteger(Builder &b, Value x) {
  double shift = powerOfTwo(8 - static_cast<int>(elementTypeOf(x).getIntOrFloatBitWidth()));
  return b.map(Div, {b.map(Mul, {bitcast(b, x, decodedType(elementTypeOf(x))), shift}), shift});
}

Value decodeFloat(Builder &b, Value codes, FloatType type) {
  auto numbers = llvm::map_to_vector(llvm::seq(1U << type.getWidth()), [&](unsigned code) {
    APFloat number(type.getFloatSemantics(), APInt(type.getWidth(), code));
    // APFloat converts float8e8m0's NaN, which has no fraction, to an infinity.
    return number.isNaN() ? std::numeric_limits<double>::quiet_NaN() : number.convertToDouble();
  });
  return b.gather(b.reals(decodedType(type), numbers), b.cast(codes, b.ops().getI32Type()), 0);
}

Value encodeInteger(Builder &b, Value x, unsigned width) {
  if (isFloat(x))
    x = b.cast(b.map(Round, {x}), b.ops().getI32Type());
  return b.map(And, {b.cast(x, codeType(b)), powerOfTwo(static_cast<int>(width)) - 1});
}

/// The code of `magnitude` in `format`, were that to have no largest exponent. Codes count the
/// format's numbers upwards, and those between two powers of 2 are evenly spaced.
Value roundMagnitude(Builder &b, Value magnitude, const llvm::fltSemantics &format) {
  auto type = cast<FloatType>(elementTypeOf(magnitude));
  int precision = static_cast<int>(APFloat::semanticsPrecision(format));
  Value leastNormal = b.scalar(type, powerOfTwo(APFloat::semanticsMinExponent(format)));
  Value exponentMask = bitsOf(b, b.scalar(type, kInfinity));
  Value power = b.map(And, {bitsOf(b, b.map(Max, {magnitude, leastNormal})), exponentMask});

  double droppedBits = powerOfTwo(static_cast<int>(type.getFPMantissaWidth()) - precision);
  Value before = b.map(Div, {b.map(Sub, {power, bitsOf(b, leastNormal)}), droppedBits});
  Value significand = b.map(Div, {magnitude, bitcast(b, power, type)});
  Value steps = b.map(Round, {b.map(Mul, {significand, powerOfTwo(precision - 1)})});
  return b.map(Add, {before, b.cast(steps, elementTypeOf(before))});
}

Value encodeFloat(Builder &b, Value x, FloatType type, bool saturates) {
  const llvm::fltSemantics &format = type.getFloatSemantics();
  bool hasNaN = APFloat::semanticsHasNaN(format);
  double largest = codeOf(APFloat::getLargest(format));
  double notANumber = hasNaN ? codeOf(APFloat::getNaN(format)) : 0;
  // In a format with NaN but no infinity, APFloat gives the first for the second.
  double overflow = saturates || !hasNaN ? largest : codeOf(APFloat::getInf(format));

  Value code = roundMagnitude(b, b.map(Abs, {x}), format);
  code = b.map(Select, {b.map(Gt, {code, largest}), overflow, code});
  code = b.map(Select, {b.isNaN(x), notANumber, code});
  Value isNegative = b.map(Lt, {bitsOf(b, x), 0.0});
  if (!APFloat::getZero(format, /*Negative=*/true).isNegative())
    isNegative = b.map(And, {isNegative, b.map(Ne, {code, 0.0})});
  Value negated = b.map(Or, {code, powerOfTwo(static_cast<int>(type.getWidth()) - 1)});
  return b.cast(b.map(Select, {isNegative, negated, code}), codeType(b));
}

/// In float8e8m0, code c stands for 2^(c - 127), and the last for NaN.
Value encodePowerOfTwo(Builder &b, Value x, Encoding encoding) {
  constexpr int kBias = 127;
  constexpr double kNaN = 255;
  // The least power is not a normal f32.
  Value magnitude = b.map(Abs, {b.cast(x, b.ops().getF64Type())});
  Value inRange = b.clamp(magnitude, powerOfTwo(-kBias), powerOfTwo(kBias));

  double unit = powerOfTwo(std::numeric_limits<double>::digits - 1);
  double carry = encoding.rounding == "up" ? unit - 1 : encoding.rounding == "down" ? 0 : unit / 2;
  Value least = bitsOf(b, b.scalar(elementTypeOf(inRange), powerOfTwo(-kBias)));
  Value code = b.map(Div, {b.map(Add, {b.map(Sub, {bitsOf(b, inRange), least}), carry}), unit});
  Value hasCode = b.map(Eq, {inRange, encoding.saturates ? inRange : magnitude});
  return b.cast(b.map(Select, {hasCode, code, kNaN}), codeType(b));
}

} // namespace

bool takesStorageTypes(StringRef op) {
  op.consume_front("com.microsoft.");
  bool decodes = llvm::is_contained({"BitCast", "Cast", "CastLike", "DequantizeLinear", "IsInf",
                                     "IsNaN", "QLinearMatMul", "QuantizeLinear"},
                                    op);
  return decodes ||
         llvm::is_contained({"Concat",        "Dropout", "Expand",    "Flatten",   "Gather",
                             "Identity",      "Loop",    "Pad",       "Reshape",   "Scan",
                             "Shape",         "Size",    "Slice",     "Split",     "Squeeze",
                             "TensorScatter", "Tile",    "Transpose", "Unsqueeze", "Where"},
                            op);
}

Value bitcast(Builder &b, Value x, Type type) {
  if (elementTypeOf(x) == type)
    return x;
  return b.finish(
      tn::MapOp::create(b.ops(), b.location(), tn::withElementType(x.getType(), type), Bitcast, x));
}

Type decodedType(Type type) {
  if (!tn::isStorageType(type))
    return type;
  if (auto integer = dyn_cast<IntegerType>(type))
    return IntegerType::get(type.getContext(), 8, integer.getSignedness());
  return Float32Type::get(type.getContext());
}

Value decode(Builder &b, Value x) {
  if (!x || !tn::isStorageType(elementTypeOf(x)))
    return x;
  auto type = dyn_cast<FloatType>(elementTypeOf(x));
  if (!type)
    return decodeInteger(b, x);
  return b.composite("decode", bitcast(b, x, codeType(b)), formatParameter(b, type),
                     [&](ValueRange codes) { return decodeFloat(b, codes.front(), type); });
}

Value encode(Builder &b, Value x, Type type, Encoding encoding) {
  auto format = dyn_cast<FloatType>(type);
  if (!format)
    return bitcast(b, encodeInteger(b, x, type.getIntOrFloatBitWidth()), type);

  bool isPowerOfTwo = isa<Float8E8M0FNUType>(type);
  auto decompose = [&](ValueRange inputs) {
    if (isPowerOfTwo)
      return encodePowerOfTwo(b, inputs.front(), encoding);
    // An integer that f32 must round is out of range anyway.
    Type wide = elementTypeOf(x).isF64() ? elementTypeOf(x) : b.ops().getF32Type();
    return encodeFloat(b, b.cast(inputs.front(), wide), format, encoding.saturates);
  };
  StringRef rounding = isPowerOfTwo ? encoding.rounding : "half_even";
  Value codes = b.composite("encode", x,
                            {formatParameter(b, type),
                             {"rounding", b.ops().getStringAttr(rounding)},
                             {"saturate", b.ops().getBoolAttr(encoding.saturates)}},
                            decompose);
  return bitcast(b, codes, type);
}

} // namespace tenon::importer
