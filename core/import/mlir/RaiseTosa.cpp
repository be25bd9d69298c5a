// The TOSA ops for which upstream's lowering would need 64-bit integers, which a small chip lacks,
// or a reduction with several accumulators, or would round a negative coordinate the wrong way.

#include "core/import/mlir/Raiser.h"

#include <mlir/Dialect/Tosa/IR/TosaOps.h>
#include <mlir/Dialect/Tosa/Utils/ConversionUtils.h>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

constexpr double kQuarterOfRange = 1 << 30;

/// `x * multiplier / 2^shift` in int32, with halves to even.
Value scaleToEven(Builder &b, Operand x, Operand multiplier, Operand shift) {
  return b.map(Requantize, {x, multiplier, shift, b.scalar(b.ops().getI32Type(), 0)});
}

/// The same with halves upward. A half went down if the product's bits from `shift` down are 0, 1
/// and zeros, which wrapping multiplication moves to the top of 32 bits.
Value scaleUpward(Builder &b, Value x, Value multiplier, Value shift) {
  const Value excess = b.map(Max, {b.map(Sub, {shift, 31.0}), 0.0});
  const Value reduced = scaleToEven(b, multiplier, 1.0, excess);
  auto powerBelow = [&](Value n) {
    return scaleToEven(b, 1.0, kQuarterOfRange, b.map(Sub, {n, 1.0}));
  };
  // 2^excess and 2^(31 - shift), as far as either is a whole number.
  const Value dropped = powerBelow(b.map(Sub, {31.0, b.map(Min, {excess, 30.0})}));
  const Value raised = powerBelow(b.map(Min, {shift, 31.0}));
  const Value canBeHalf = b.map(Eq, {b.map(Mul, {reduced, dropped}), multiplier});
  const Value toTop = b.map(Select, {canBeHalf, b.map(Mul, {reduced, raised}), 0.0});
  const Value wentDown = b.map(Eq, {b.map(Mul, {x, toTop}), kQuarterOfRange});
  return b.map(Add, {scaleToEven(b, x, multiplier, shift), b.cast(wentDown, elementTypeOf(x))});
}

/// Double rounding shifts by up to 31 with halves upward, and then by the rest with halves away
/// from zero. A factor just over 1 makes that so.
Value applyScale(Builder &b, Value x, Value multiplier, Value shift, bool roundsTwice) {
  const Type type = b.ops().getI32Type();
  if (elementTypeOf(x).getIntOrFloatBitWidth() > 32)
    (void)b.refuse("cannot rescale {0}", describe(elementTypeOf(x)));
  x = b.cast(x, type);
  multiplier = b.cast(multiplier, type);
  shift = b.cast(shift, type);
  if (!roundsTwice)
    return scaleUpward(b, x, multiplier, shift);
  const Value first = b.map(Min, {shift, 31.0});
  const Value rest = b.map(Sub, {shift, first});
  return scaleToEven(b, scaleUpward(b, x, multiplier, first),
                     b.map(Add, {b.map(Min, {rest, 1.0}), kQuarterOfRange}),
                     b.map(Add, {rest, 30.0}));
}

/// For each window along an axis, how many of its elements are not padding.
Sizes countsAlong(int64_t windows, int64_t size, int64_t kernel, int64_t stride, int64_t before) {
  return llvm::map_to_vector(llvm::seq(windows), [&](int64_t window) {
    const int64_t start = window * stride - before;
    return std::max<int64_t>(std::min(start + kernel, size) - std::max<int64_t>(start, 0), 1);
  });
}

Value averagePool(Raiser &raiser, tosa::AvgPool2dOp op) {
  Builder &b = raiser.builder();
  const Value input = raiser[op.getInput()];
  const Type wide = op.getAccType();
  const ArrayRef<int64_t> kernel = op.getKernel();
  const ArrayRef<int64_t> stride = op.getStride();
  const ArrayRef<int64_t> pad = op.getPad();
  auto zeroPoint = [&](Value source) { return b.cast(b.reshape(raiser[source], {}), wide); };
  const Value centered = b.map(Sub, {b.cast(input, wide), zeroPoint(op.getInputZp())});
  const Value sums = b.infer<tn::WindowOp>(
      tn::ReduceKind::Sum,
      b.pad(centered, {0, pad[0], pad[2], 0}, {0, pad[1], pad[3], 0}, b.element(wide, 0)),
      Sizes{1, kernel[0], kernel[1], 1}, Sizes{1, stride[0], stride[1], 1}, Sizes(4, 1));
  if (b.hasFailed())
    return input;

  const Sizes from = b.sizesOf(input);
  const Sizes to = b.sizesOf(sums);
  Sizes counts;
  for (const int64_t rows : countsAlong(to[1], from[1], kernel[0], stride[0], pad[0]))
    for (const int64_t columns : countsAlong(to[2], from[2], kernel[1], stride[1], pad[2]))
      counts.push_back(rows * columns);
  auto table = [&](auto entryFor) {
    const Value entries = b.integers(llvm::map_to_vector(counts, entryFor));
    return b.cast(b.reshape(entries, {to[1], to[2], 1}), wide);
  };
  if (isFloat(input))
    return b.cast(b.map(Div, {sums, table(std::identity())}), elementTypeOf(input));

  // The specification's reciprocal of each count.
  auto shiftFor = [](int64_t count) -> int64_t { return 30 + llvm::Log2_64_Ceil(count); };
  auto multiplierFor = [](int64_t count) {
    return (((int64_t{1} << 30) + 1) << llvm::Log2_64_Ceil(count)) / count;
  };
  const Value means =
      applyScale(b, sums, table(multiplierFor), table(shiftFor), /*roundsTwice=*/false);
  const double limit =
      std::ldexp(1.0, static_cast<int>(elementTypeOf(input).getIntOrFloatBitWidth()) - 1);
  return b.cast(b.clamp(b.map(Add, {means, zeroPoint(op.getOutputZp())}), -limit, limit - 1),
                elementTypeOf(input));
}

/// The first of equals wins.
Value argMax(Builder &b, Value x, tosa::ArgMaxOp op) {
  const int64_t axis = op.getAxis();
  if (isFloat(x) && op.getNanMode() == tosa::NanPropagationMode::IGNORE)
    x = b.map(Select, {b.isNaN(x), -HUGE_VAL, x});
  const Value largest = b.restore(b.reduce(tn::ReduceKind::Max, x, axis), x, axis);
  const Value wins = b.map(Or, {b.map(Eq, {x, largest}), b.isNaN(x)});
  const Type type = raisedElementType(op.getType());
  const Shape shape = shapeOf(x);
  const Value places =
      b.spread(b.cast(b.integers(axisRange(0, shape[axis].bound())), type), shape, axis);
  return b.reduce(tn::ReduceKind::Min, b.map(Select, {wins, places, shape[axis]}), axis);
}

/// Result `i` lies at `(i * step + offset) / unit` in the input.
struct Resampling {
  int64_t unit;
  int64_t step;
  int64_t offset;
  int64_t border;
};

/// An interpolation of integers leaves them `unit` times too large.
Value resizeAlong(Builder &b, Value x, int64_t axis, Resampling rule, bool interpolates) {
  const int64_t last = b.sizesOf(x)[axis] - 1;
  Sizes before;
  Sizes after;
  Sizes fractions;
  for (int64_t place = rule.offset; place <= last * rule.unit + rule.border; place += rule.step) {
    const int64_t whole = llvm::divideFloorSigned(place, rule.unit);
    fractions.push_back(place - whole * rule.unit);
    const bool takesNext = !interpolates && 2 * fractions.back() >= rule.unit;
    before.push_back(std::clamp<int64_t>(whole + takesNext, 0, last));
    after.push_back(std::clamp<int64_t>(whole + 1, 0, last));
  }
  auto take = [&](const Sizes &places) {
    return b.gather(x, b.cast(b.integers(places), b.ops().getI32Type()), axis);
  };
  const Value first = take(before);
  if (!interpolates)
    return first;
  const auto unit = static_cast<double>(rule.unit);
  Value weight = b.cast(b.integers(fractions), elementTypeOf(x));
  if (isFloat(x))
    weight = b.map(Div, {weight, unit});
  const Value rest = b.map(Sub, {isFloat(x) ? 1.0 : unit, weight});
  return b.map(Add, {b.map(Mul, {first, b.spread(rest, shapeOf(first), axis)}),
                     b.map(Mul, {take(after), b.spread(weight, shapeOf(first), axis)})});
}

Value resize(Builder &b, Value x, tosa::ResizeOp op) {
  auto numbersOf = [](Value shape) {
    Sizes numbers;
    tosa::getConstShapeValues(shape.getDefiningOp(), numbers);
    return numbers;
  };
  const Sizes scale = numbersOf(op.getScale());
  const Sizes offset = numbersOf(op.getOffset());
  const Sizes border = numbersOf(op.getBorder());
  const bool isValid = !scale.empty() && !offset.empty() && !border.empty() &&
                       llvm::all_of(llvm::concat<const int64_t>(scale, offset, border),
                                    [](int64_t number) { return llvm::isInt<17>(number); }) &&
                       *llvm::min_element(scale) > 0;
  if (!isValid) {
    (void)b.refuse("the scale, offset and border must be small constants, and the scale positive");
    return x;
  }
  const Type element = raisedElementType(op.getType());
  const bool interpolates = op.getMode() == tosa::ResizeMode::BILINEAR;
  if (interpolates)
    x = b.widen(b.cast(x, element));
  for (const int64_t side : {0, 1})
    if (!b.hasFailed())
      x = resizeAlong(b, x, side + 1,
                      {scale[2 * side], scale[2 * side + 1], offset[side], border[side]},
                      interpolates);
  return b.cast(x, element);
}

Value lookUpBytes(Builder &b, Value x, Value table) {
  return b.gather(table, b.map(Add, {b.cast(x, b.ops().getI32Type()), 128.0}), 0);
}

} // namespace

Values raiseTosaOp(Raiser &raiser, Operation &op) {
  Builder &b = raiser.builder();
  const Values operands = raiser[op.getOperands()];
  return TypeSwitch<Operation *, Values>(&op)
      .Case([&](tosa::ApplyScaleOp scale) {
        const bool roundsTwice = scale.getRoundingMode() == tosa::RoundingMode::DOUBLE_ROUND;
        const Value scaled = applyScale(b, operands[0], operands[1], operands[2], roundsTwice);
        return Values{b.cast(scaled, raisedElementType(scale.getType()))};
      })
      .Case([&](tosa::AvgPool2dOp pool) { return Values{averagePool(raiser, pool)}; })
      .Case([&](tosa::ArgMaxOp search) { return Values{argMax(b, operands[0], search)}; })
      .Case([&](tosa::ResizeOp scaling) { return Values{resize(b, operands[0], scaling)}; })
      .Case([&](tosa::TableOp) { return Values{lookUpBytes(b, operands[0], operands[1])}; })
      .Default(Values());
}

} // namespace tenon::importer
