// The circular and hyperbolic functions that `tn.map` lacks. The textbook formulas cancel near 0
// and overflow early, so series take over for small arguments, and limits for large ones.
#include "core/import/Converters.h"

#include <cmath>
#include <numbers>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

/// Beyond this, x * x + 1 is x * x even in f64, and an f32 still holds it.
constexpr double kLarge = 1 << 28;

/// The sum of coefficient(n) * x^n over odd n, to the precision of `x` where |x| <= `limit`.
Value oddSeries(Builder &b, Value x, double limit, function_ref<double(int)> coefficient) {
  int digits = cast<FloatType>(elementTypeOf(x)).getFPMantissaWidth();
  int degree = 3;
  while (std::abs(coefficient(degree + 2)) * std::pow(limit, degree + 1) > std::ldexp(1, -digits))
    degree += 2;
  Value square = b.map(Mul, {x, x});
  Value sum = b.scalar(elementTypeOf(x), coefficient(degree));
  for (int n = degree - 2; n > 0; n -= 2)
    sum = b.map(Add, {b.map(Mul, {sum, square}), coefficient(n)});
  return b.map(Mul, {sum, x});
}

/// log(1 + x) for x >= 0. Below 1, that is 2 atanh(x / (x + 2)).
Value logOnePlus(Builder &b, Value x) {
  Value ratio = b.map(Div, {x, b.map(Add, {x, 2.0})});
  Value series = oddSeries(b, ratio, 1.0 / 3, [](int n) { return 2.0 / n; });
  return b.map(Select,
               {b.map(Lt, {b.map(Abs, {x}), 1.0}), series, b.map(Log, {b.map(Add, {x, 1.0})})});
}

/// x / (1 + sqrt(1 + x^2)), which is tan(atan(x) / 2).
Value halveAngle(Builder &b, Value x) {
  Value hypotenuse = b.map(Sqrt, {b.map(Add, {b.map(Mul, {x, x}), 1.0})});
  return b.map(Div, {x, b.map(Add, {hypotenuse, 1.0})});
}

/// Extends an odd function from the positive numbers to all.
template <Value (*OfPositive)(Builder &, Value)>
Value odd(Builder &b, Value x) {
  Value y = OfPositive(b, b.map(Abs, {x}));
  return b.map(Select,
               {b.map(Gt, {x, 0.0}), y, b.map(Select, {b.map(Lt, {x, 0.0}), b.map(Neg, {y}), x})});
}

Value tangent(Builder &b, Value x) {
  return b.map(Div, {b.map(Sin, {x}), b.map(Cos, {x})});
}

/// For x >= 0.
Value arcTangent(Builder &b, Value x) {
  Value half = halveAngle(b, b.map(Min, {x, b.map(Div, {1.0, x})}));
  Value angle = oddSeries(b, half, std::numbers::sqrt2 - 1,
                          [](int n) { return (n % 4 == 1 ? 2.0 : -2.0) / n; });
  return b.map(Select, {b.map(Gt, {x, 1.0}), b.map(Sub, {std::numbers::pi / 2, angle}), angle});
}

/// For x >= 0.
Value arcSine(Builder &b, Value x) {
  Value cosine = b.map(Sqrt, {b.map(Mul, {b.map(Sub, {1.0, x}), b.map(Add, {x, 1.0})})});
  return arcTangent(b, b.map(Div, {x, cosine}));
}

Value arcCosine(Builder &b, Value x) {
  Value halfTangent = b.map(Sqrt, {b.map(Div, {b.map(Sub, {1.0, x}), b.map(Add, {x, 1.0})})});
  return b.map(Mul, {arcTangent(b, b.map(Abs, {halfTangent})), 2.0});
}

/// exp(x) / 2 plus or minus exp(-x) / 2 for x >= 0, which is finite even where exp(x) is not.
Value halfExponentials(Builder &b, tn::MapKind combine, Value x) {
  Value root = b.map(Exp, {b.map(Mul, {x, 0.5})});
  Value half = b.map(Mul, {b.map(Mul, {root, 0.5}), root});
  return b.map(combine, {half, b.map(Div, {0.25, half})});
}

/// For x >= 0.
Value hyperbolicSine(Builder &b, Value x) {
  Value series = oddSeries(b, x, 1, [](int n) { return 1 / std::tgamma(n + 1); });
  return b.map(Select, {b.map(Lt, {x, 1.0}), series, halfExponentials(b, Sub, x)});
}

Value hyperbolicCosine(Builder &b, Value x) {
  return halfExponentials(b, Add, b.map(Abs, {x}));
}

/// `moderate`, but log(2x) where `x` is large.
Value withLogarithmicTail(Builder &b, Value x, Value moderate) {
  return b.map(
      Select, {b.map(Gt, {x, kLarge}), b.map(Add, {b.map(Log, {x}), std::numbers::ln2}), moderate});
}

/// For x >= 0.
Value areaSine(Builder &b, Value x) {
  Value excess = b.map(Add, {x, b.map(Mul, {x, halveAngle(b, x)})});
  return withLogarithmicTail(b, x, logOnePlus(b, excess));
}

Value areaCosine(Builder &b, Value x) {
  Value above = b.map(Sub, {x, 1.0});
  Value sine = b.map(Mul, {b.map(Sqrt, {above}), b.map(Sqrt, {b.map(Add, {x, 1.0})})});
  return withLogarithmicTail(b, x, logOnePlus(b, b.map(Add, {above, sine})));
}

/// For x >= 0.
Value areaTangent(Builder &b, Value x) {
  Value excess = b.map(Div, {b.map(Mul, {x, 2.0}), b.map(Sub, {1.0, x})});
  return b.map(Mul, {logOnePlus(b, excess), 0.5});
}

/// The composite `name`, which `build` computes in at least f32.
Converter function(StringRef name, Value (*build)(Builder &, Value)) {
  return {1, [=](Node &node, Builder &b) -> Outputs {
            Value x = node.input(0);
            if (!isFloat(x))
              return b.refuse("the input must be a float, but is {0}", describe(x.getType()));
            return b.composite(name, x, {}, [&](ValueRange inputs) {
              return b.cast(build(b, b.widen(inputs[0])), elementTypeOf(x));
            });
          }};
}

} // namespace

void addTrigonometry(Converters &converters) {
  converters["Acos"] = function("acos", arcCosine);
  converters["Acosh"] = function("acosh", areaCosine);
  converters["Asin"] = function("asin", odd<arcSine>);
  converters["Asinh"] = function("asinh", odd<areaSine>);
  converters["Atan"] = function("atan", odd<arcTangent>);
  converters["Atanh"] = function("atanh", odd<areaTangent>);
  converters["Cosh"] = function("cosh", hyperbolicCosine);
  converters["Sinh"] = function("sinh", odd<hyperbolicSine>);
  converters["Tan"] = function("tan", tangent);
}

} // namespace tenon::importer
