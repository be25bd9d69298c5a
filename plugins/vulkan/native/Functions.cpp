#include "Functions.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>

#include <cmath>
#include <numbers>

using namespace mlir;
using namespace mlir::arith;

namespace tenon::vulkan {
namespace {

constexpr uint32_t kFractionBits = 23;
constexpr uint32_t kBias = 127;
constexpr uint32_t kLargestExponent = 255;
constexpr uint32_t kInfinity = kLargestExponent << kFractionBits;
constexpr uint32_t kSign = 1U << 31;

/// Builds ops on vectors of floats and of 32-bit words, all of one length.
class Lanes {
public:
  /// A finite float is `significand` times 2 to the power of `exponent` - kBias - kFractionBits.
  struct Parts {
    Value sign;
    Value magnitude;
    Value exponent;
    Value significand;
  };

  Lanes(ImplicitLocOpBuilder &builder, Value example)
      : builder_(builder), floats_(cast<VectorType>(example.getType())),
        words_(floats_.clone(builder.getI32Type())) {}

  template <typename Op, typename... Operands>
  Value apply(Operands... operands) {
    return Op::create(builder_, operands...);
  }

  template <typename Op>
  Value toFloats(Value words) {
    return apply<Op>(Type(floats_), words);
  }

  Value word(uint32_t value) {
    return ConstantOp::create(builder_, DenseElementsAttr::get(words_, value));
  }

  Value number(double value) {
    return ConstantOp::create(builder_, DenseElementsAttr::get(floats_, static_cast<float>(value)));
  }

  Value bitsOf(Value floats) { return apply<BitcastOp>(Type(words_), floats); }
  Value powerOfTwo(Value biased) {
    return toFloats<BitcastOp>(apply<ShLIOp>(biased, word(kFractionBits)));
  }
  Value withSign(Value floats, Value sign) {
    return toFloats<BitcastOp>(apply<XOrIOp>(bitsOf(floats), sign));
  }

  Value is(Value lhs, CmpIPredicate predicate, Value rhs) {
    return apply<CmpIOp>(predicate, lhs, rhs);
  }
  Value is(Value lhs, CmpFPredicate predicate, Value rhs) {
    return apply<CmpFOp>(predicate, lhs, rhs);
  }

  /// Changes `value` where `condition` holds.
  void overrule(Value &value, Value condition, Value other) {
    value = apply<SelectOp>(condition, other, value);
  }

  Parts split(Value floats) {
    const Value magnitude = apply<AndIOp>(bitsOf(floats), word(~kSign));
    const Value exponent = apply<MaxUIOp>(apply<ShRUIOp>(magnitude, word(kFractionBits)), word(1));
    const Value above = apply<ShLIOp>(apply<SubIOp>(exponent, word(1)), word(kFractionBits));
    return {apply<AndIOp>(bitsOf(floats), word(kSign)), magnitude, exponent,
            apply<SubIOp>(magnitude, above)};
  }

  /// The low and the high word of each.
  std::pair<Value, Value> multiply(Value lhs, Value rhs) {
    auto product = MulUIExtendedOp::create(builder_, lhs, rhs);
    return {product.getLow(), product.getHigh()};
  }

private:
  ImplicitLocOpBuilder &builder_;
  VectorType floats_;
  VectorType words_;
};

using enum CmpIPredicate;

/// The 96 bits of 1 / 2 pi that decide where in its turn a float with this exponent lies.
std::array<Value, 3> turnsPerUnit(Lanes &lanes, Value exponent) {
  // The first word is before the binary point.
  constexpr std::array<uint32_t, 8> kWords = {0,          0x28be60db, 0x9391054a, 0x7f09d5f4,
                                              0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea};
  const Value offset = lanes.apply<SubIOp>(exponent, lanes.word(kBias + kFractionBits - 32));
  const Value first = lanes.apply<ShRUIOp>(offset, lanes.word(5));
  const Value shift = lanes.apply<AndIOp>(offset, lanes.word(31));
  auto wordAt = [&](uint32_t later) {
    Value word = lanes.word(kWords.at(later));
    for (uint32_t index = 1; index + 3 < kWords.size(); ++index)
      lanes.overrule(word, lanes.is(first, eq, lanes.word(index)),
                     lanes.word(kWords.at(index + later)));
    return word;
  };
  // In two steps, since a shift by 32 is undefined.
  auto windowAt = [&](uint32_t later) {
    const Value halved = lanes.apply<ShRUIOp>(wordAt(later + 1), lanes.word(1));
    return lanes.apply<OrIOp>(
        lanes.apply<ShLIOp>(wordAt(later), shift),
        lanes.apply<ShRUIOp>(halved, lanes.apply<SubIOp>(lanes.word(31), shift)));
  };
  return {windowAt(0), windowAt(1), windowAt(2)};
}

/// The nearest number of quarter turns to an angle's magnitude, and what is left, in radians.
std::pair<Value, Value> reduceAngle(Lanes &lanes, const Lanes::Parts &angle) {
  const std::array<Value, 3> factor = turnsPerUnit(lanes, angle.exponent);
  const auto [middleLow, middleHigh] = lanes.multiply(angle.significand, factor[1]);
  const Value low =
      lanes.apply<AddIOp>(middleLow, lanes.multiply(angle.significand, factor[2]).second);
  Value high = lanes.apply<AddIOp>(middleHigh, lanes.apply<MulIOp>(angle.significand, factor[0]));
  lanes.overrule(high, lanes.is(low, ult, middleLow), lanes.apply<AddIOp>(high, lanes.word(1)));

  Value quarters =
      lanes.apply<ShRUIOp>(lanes.apply<AddIOp>(high, lanes.word(1 << 29)), lanes.word(30));
  high = lanes.apply<SubIOp>(high, lanes.apply<ShLIOp>(quarters, lanes.word(30)));
  const Value steps = lanes.apply<AddFOp>(
      lanes.toFloats<SIToFPOp>(high),
      lanes.apply<MulFOp>(lanes.toFloats<UIToFPOp>(low), lanes.number(0x1p-32)));
  Value rest = lanes.apply<MulFOp>(steps, lanes.number(2 * std::numbers::pi * 0x1p-32));

  const Value magnitude = lanes.toFloats<BitcastOp>(angle.magnitude);
  const Value isSmall = lanes.is(magnitude, CmpFPredicate::OLT, lanes.number(std::numbers::pi / 4));
  lanes.overrule(quarters, isSmall, lanes.word(0));
  lanes.overrule(rest, isSmall, magnitude);
  return {quarters, rest};
}

/// 1 - x^2 / (n (n + 1)) (1 - x^2 / ((n + 2) (n + 3)) (...)): Taylor's series of the cosine for n =
/// 1, and of the sine over x for n = 2.
Value series(Lanes &lanes, Value square, int first) {
  constexpr int kTerms = 5;
  Value sum = lanes.number(1);
  for (int n = first + 2 * (kTerms - 1); n >= first; n -= 2) {
    const Value term = lanes.apply<MulFOp>(square, lanes.number(1.0 / (n * (n + 1))));
    sum = lanes.apply<SubFOp>(lanes.number(1), lanes.apply<MulFOp>(term, sum));
  }
  return sum;
}

/// The sine of the magnitude plus some quarter turns.
Value shiftedSine(Lanes &lanes, const Lanes::Parts &angle, uint32_t lead) {
  auto [quarters, rest] = reduceAngle(lanes, angle);
  quarters = lanes.apply<AddIOp>(quarters, lanes.word(lead));
  const Value square = lanes.apply<MulFOp>(rest, rest);
  Value result = lanes.apply<MulFOp>(rest, series(lanes, square, 2));
  const Value isOdd = lanes.is(lanes.apply<AndIOp>(quarters, lanes.word(1)), ne, lanes.word(0));
  lanes.overrule(result, isOdd, series(lanes, square, 1));
  result = lanes.withSign(result, lanes.apply<AndIOp>(lanes.apply<ShLIOp>(quarters, lanes.word(30)),
                                                      lanes.word(kSign)));
  lanes.overrule(result, lanes.is(angle.magnitude, uge, lanes.word(kInfinity)), lanes.number(NAN));
  return result;
}

Value clamp(Lanes &lanes, Value value, double limit) {
  lanes.overrule(value, lanes.is(value, CmpFPredicate::OGT, lanes.number(limit)),
                 lanes.number(limit));
  lanes.overrule(value, lanes.is(value, CmpFPredicate::OLT, lanes.number(-limit)),
                 lanes.number(-limit));
  return value;
}

/// For a base of 2^e m, with m near 1. The product with e is exact, so only that with the logarithm
/// of m adds to the error.
Value powerByLogarithm(Lanes &lanes, Value base, Value exponent) {
  constexpr uint32_t kHalfOfRootTwo = 0x3f3504f3;
  constexpr uint32_t kLeadingHalf = 0xfffff000;
  const Value bits = lanes.bitsOf(base);
  const Value e = lanes.apply<ShRSIOp>(lanes.apply<SubIOp>(bits, lanes.word(kHalfOfRootTwo)),
                                       lanes.word(kFractionBits));
  const Value m = lanes.toFloats<BitcastOp>(
      lanes.apply<SubIOp>(bits, lanes.apply<ShLIOp>(e, lanes.word(kFractionBits))));

  // Any larger exponent gives 0 or infinity too.
  exponent = clamp(lanes, exponent, 0x1p40);
  const Value leading = lanes.toFloats<BitcastOp>(
      lanes.apply<AndIOp>(lanes.bitsOf(exponent), lanes.word(kLeadingHalf)));
  const Value logarithm =
      lanes.apply<MulFOp>(lanes.apply<math::LogOp>(m), lanes.number(std::numbers::log2e));
  Value whole = lanes.number(0);
  Value fraction = whole;
  for (const Value term :
       {lanes.apply<MulFOp>(leading, lanes.toFloats<SIToFPOp>(e)),
        lanes.apply<MulFOp>(lanes.apply<SubFOp>(exponent, leading), lanes.toFloats<SIToFPOp>(e)),
        lanes.apply<MulFOp>(exponent, logarithm)}) {
    const Value rounded = lanes.apply<math::RoundEvenOp>(term);
    whole = lanes.apply<AddFOp>(whole, rounded);
    fraction = lanes.apply<AddFOp>(fraction, lanes.apply<SubFOp>(term, rounded));
  }

  // The power of two is applied in halves, each of which is a normal number.
  const Value shift = lanes.apply<FPToSIOp>(e.getType(), clamp(lanes, whole, 2 * (kBias - 1)));
  const Value half = lanes.apply<ShRSIOp>(shift, lanes.word(1));
  Value result =
      lanes.apply<math::ExpOp>(lanes.apply<MulFOp>(fraction, lanes.number(std::numbers::ln2)));
  for (const Value part : {half, lanes.apply<SubIOp>(shift, half)})
    result =
        lanes.apply<MulFOp>(result, lanes.powerOfTwo(lanes.apply<AddIOp>(part, lanes.word(kBias))));
  return result;
}

/// A whole exponent of this many bits is multiplied out, which is exact if the result can be.
constexpr int kMultipliedBits = 5;

Value multiplyOut(Lanes &lanes, Value base, Value count) {
  Value product = lanes.number(1);
  for (int bit = kMultipliedBits - 1; bit >= 0; --bit) {
    product = lanes.apply<MulFOp>(product, product);
    const Value isSet = lanes.is(count, CmpFPredicate::OGE, lanes.number(1 << bit));
    lanes.overrule(product, isSet, lanes.apply<MulFOp>(product, base));
    lanes.overrule(count, isSet, lanes.apply<SubFOp>(count, lanes.number(1 << bit)));
  }
  return product;
}

} // namespace

/// A device computes `x - y * trunc(x / y)`, which loses every digit if the quotient is large. This
/// is a long division of the significands, a byte at a time.
Value emitRemainder(ImplicitLocOpBuilder &builder, Value dividend, Value divisor) {
  constexpr uint32_t kBitsPerStep = 8;
  Lanes lanes(builder, dividend);
  const Lanes::Parts x = lanes.split(dividend);
  const Lanes::Parts y = lanes.split(divisor);
  const Value modulus = lanes.apply<MaxUIOp>(y.significand, lanes.word(1));
  Value rest = lanes.apply<RemUIOp>(x.significand, modulus);
  Value bitsLeft = lanes.apply<MaxSIOp>(lanes.apply<SubIOp>(x.exponent, y.exponent), lanes.word(0));
  for (uint32_t done = 0; done < kLargestExponent; done += kBitsPerStep) {
    const Value shift = lanes.apply<MinSIOp>(bitsLeft, lanes.word(kBitsPerStep));
    rest = lanes.apply<RemUIOp>(lanes.apply<ShLIOp>(rest, shift), modulus);
    bitsLeft = lanes.apply<SubIOp>(bitsLeft, shift);
  }
  const Value fraction = lanes.apply<MulFOp>(lanes.toFloats<UIToFPOp>(rest), lanes.number(0x1p-23));
  Value result =
      lanes.withSign(lanes.apply<MulFOp>(fraction, lanes.powerOfTwo(y.exponent)), x.sign);
  lanes.overrule(result, lanes.is(x.magnitude, ult, y.magnitude), dividend);
  for (const Value isUndefined : {lanes.is(x.magnitude, uge, lanes.word(kInfinity)),
                                  lanes.is(y.magnitude, ugt, lanes.word(kInfinity)),
                                  lanes.is(y.magnitude, eq, lanes.word(0))})
    lanes.overrule(result, isUndefined, lanes.number(NAN));
  return result;
}

Value emitPower(ImplicitLocOpBuilder &builder, Value base, Value exponent) {
  using enum CmpFPredicate;
  Lanes lanes(builder, base);
  const Value zero = lanes.number(0);
  const Value one = lanes.number(1);
  const Value infinity = lanes.number(INFINITY);
  const Value size = lanes.apply<math::AbsFOp>(base);
  auto isWhole = [&](Value x) { return lanes.is(lanes.apply<math::FloorOp>(x), OEQ, x); };
  auto isInfinite = [&](Value x) { return lanes.is(lanes.apply<math::AbsFOp>(x), OEQ, infinity); };

  Value result = powerByLogarithm(lanes, size, exponent);
  const Value count = lanes.apply<math::AbsFOp>(exponent);
  Value product = multiplyOut(lanes, size, count);
  lanes.overrule(product, lanes.is(exponent, OLT, zero), lanes.apply<DivFOp>(one, product));
  const Value isFew = lanes.is(count, OLT, lanes.number(1 << kMultipliedBits));
  lanes.overrule(result, lanes.apply<AndIOp>(isFew, isWhole(exponent)), product);
  const Value shrinks =
      lanes.apply<XOrIOp>(lanes.is(size, OGT, one), lanes.is(exponent, OGT, zero));
  const Value extreme = lanes.apply<SelectOp>(shrinks, zero, infinity);
  for (const Value isExtreme : {lanes.is(size, OEQ, zero), isInfinite(base), isInfinite(exponent)})
    lanes.overrule(result, isExtreme, extreme);
  lanes.overrule(result, lanes.is(size, OEQ, one), one);

  Value oddPower = lanes.withSign(result, lanes.split(base).sign);
  lanes.overrule(oddPower, isWhole(lanes.apply<MulFOp>(exponent, lanes.number(0.5))), result);
  Value root = result;
  lanes.overrule(root, lanes.is(base, OLT, zero), lanes.number(NAN));
  lanes.overrule(root, isInfinite(base), result);
  result = lanes.apply<SelectOp>(isWhole(exponent), oddPower, root);

  lanes.overrule(result, lanes.is(base, UNO, exponent), lanes.number(NAN));
  lanes.overrule(result,
                 lanes.apply<OrIOp>(lanes.is(exponent, OEQ, zero), lanes.is(base, OEQ, one)), one);
  return result;
}

Value emitRoot(ImplicitLocOpBuilder &builder, Value square) {
  Lanes lanes(builder, square);
  Value root = lanes.apply<math::SqrtOp>(square);
  lanes.overrule(root, lanes.is(square, CmpFPredicate::OLT, lanes.number(0)), lanes.number(NAN));
  return root;
}

Value emitSine(ImplicitLocOpBuilder &builder, Value angle) {
  Lanes lanes(builder, angle);
  const Lanes::Parts parts = lanes.split(angle);
  return lanes.withSign(shiftedSine(lanes, parts, 0), parts.sign);
}

Value emitCosine(ImplicitLocOpBuilder &builder, Value angle) {
  Lanes lanes(builder, angle);
  return shiftedSine(lanes, lanes.split(angle), 1);
}

} // namespace tenon::vulkan
