// Arithmetic, comparisons and logic.
#include "core/import/Converters.h"
#include "core/import/StorageTypes.h"

#include <limits>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// An op that is one `tn.map` of its inputs.
Converter direct(tn::MapKind kind) {
  size_t count = tn::operandCount(kind);
  return {count, [=](Node &node, Builder &b) {
            return b.map(kind, llvm::map_to_vector(llvm::seq(count), [&](size_t index) {
                           return Operand(node.input(index));
                         }));
          }};
}

Value combineInputs(Node &node, Builder &b, tn::MapKind kind) {
  SmallVector<Value> inputs = node.inputs();
  Value result = inputs.front();
  for (Value input : llvm::drop_begin(inputs))
    result = b.map(kind, {result, input});
  return result;
}

Converter variadic(tn::MapKind kind) {
  return {1, [=](Node &node, Builder &b) { return combineInputs(node, b, kind); }};
}

Outputs convertMean(Node &node, Builder &b) {
  return b.map(Div, {combineInputs(node, b, Add), static_cast<double>(node.inputs().size())});
}

Outputs convertMod(Node &node, Builder &b) {
  Value divisor = node.input(1);
  Value rest = b.map(Rem, {node.input(0), divisor});
  if (node.flag("fmod") || elementTypeOf(divisor).isUnsignedInteger())
    return rest;
  // The result takes the divisor's sign, even if it is a float's zero.
  if (isFloat(rest))
    rest = b.map(Select, {b.map(Eq, {rest, 0.0}), b.map(Div, {0.0, divisor}), rest});
  Value signsDiffer = b.map(Xor, {b.map(Lt, {rest, 0.0}), b.map(Lt, {divisor, 0.0})});
  Value needsShift = b.map(And, {signsDiffer, b.map(Ne, {rest, 0.0})});
  return b.map(Select, {needsShift, b.map(Add, {rest, divisor}), rest});
}

/// Squares and multiplies, which is exact where a float's `pow` is not.
Value constantPower(Builder &b, Value base, uint64_t exponent) {
  Value result = b.broadcastTo(b.scalar(elementTypeOf(base), 1), shapeOf(base));
  for (; exponent != 0; exponent /= 2) {
    if (exponent % 2 == 1)
      result = b.map(Mul, {result, base});
    base = b.map(Mul, {base, base});
  }
  return result;
}

/// A product of at most as many factors as the type has bits. Only 0, 1 and -1 can have more
/// without overflowing, and for those the exponent's parity decides.
Value variablePower(Builder &b, Value base, Value exponent) {
  int64_t bits = elementTypeOf(base).getIntOrFloatBitWidth();
  Value parity = b.map(And, {exponent, 1.0});
  Value isNegative = b.map(Lt, {exponent, 0.0});
  Value count = b.map(Min, {exponent, b.map(Add, {parity, bits - 2.0})});
  count = b.cast(b.map(Select, {isNegative, parity, count}), b.ops().getI64Type());

  Shape shape = shapeOf(base);
  shape.insert(shape.begin(), bits);
  Value factors = b.map(Select, {b.map(Lt, {b.iota(shape, 0), count}), base, 1.0});
  Value isFraction = b.map(And, {isNegative, b.map(Ne, {b.map(Abs, {base}), 1.0})});
  return b.map(Select, {isFraction, 0.0, b.reduce(tn::ReduceKind::Product, factors, 0)});
}

Value integerPower(Node &node, Builder &b, Value base, Value exponent) {
  base = b.broadcastTo(base, b.commonShape(shapeOf(base), shapeOf(exponent)));
  std::optional<HostTensor> known = node.peek(exponent);
  if (known && known->size() == 1 && known->get<double>(0) >= 0 &&
      known->get<double>(0) == known->get<uint64_t>(0))
    return constantPower(b, base, known->get<uint64_t>(0));
  if (!isFloat(exponent))
    return variablePower(b, base, exponent);
  Type f64 = b.ops().getF64Type();
  return b.cast(b.map(Pow, {b.cast(base, f64), b.cast(exponent, f64)}), elementTypeOf(base));
}

Outputs convertPow(Node &node, Builder &b) {
  Value base = node.input(0);
  Value exponent = node.input(1);
  if (!isFloat(base))
    return integerPower(node, b, base, exponent);
  Value wide = elementTypeOf(exponent) == elementTypeOf(base) ? base : b.widen(base);
  return b.cast(b.map(Pow, {wide, b.cast(exponent, elementTypeOf(wide))}), elementTypeOf(base));
}

/// Multiplies or divides by a power of 2. One that is too large is 0, and both then give 0.
Outputs convertBitShift(Node &node, Builder &b) {
  Value x = node.input(0);
  Type type = elementTypeOf(x);
  if (!type.isUnsignedInteger() || elementTypeOf(node.input(1)) != type)
    return b.refuse("the operands must have one unsigned type, but are {0} and {1}", describe(type),
                    describe(elementTypeOf(node.input(1))));
  if (!node.text("direction"))
    return b.refuse("the required attribute 'direction' is missing");
  int64_t bits = type.getIntOrFloatBitWidth();
  Sizes powers = llvm::map_to_vector(llvm::seq(bits), [](int64_t n) { return int64_t{1} << n; });
  powers.push_back(0);
  Value amount =
      b.cast(b.map(Min, {node.input(1), static_cast<double>(bits)}), b.ops().getI64Type());
  Value power = b.gather(b.cast(b.integers(powers), type), amount, 0);
  return b.map(node.choice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? Mul : Div, {x, power});
}

Outputs convertReciprocal(Node &node, Builder &b) {
  return b.map(Div, {1.0, node.input(0)});
}

Outputs convertSign(Node &node, Builder &b) {
  Value x = node.input(0);
  return b.map(Select, {b.map(Gt, {x, 0.0}), 1.0, b.map(Select, {b.map(Lt, {x, 0.0}), -1.0, x})});
}

Outputs convertIsNaN(Node &node, Builder &b) {
  Value x = decode(b, node.input(0));
  return b.isNaN(x);
}

Outputs convertIsInf(Node &node, Builder &b) {
  Value x = decode(b, node.input(0));
  Value result = b.broadcastTo(b.scalar(b.ops().getI1Type(), 0), shapeOf(x));
  if (!isFloat(x))
    return b.refuse("the input must be a float, but is {0}", describe(x.getType()));
  if (node.flag("detect_positive", true))
    result = b.map(Eq, {x, kInfinity});
  if (node.flag("detect_negative", true))
    result = b.map(Or, {result, b.map(Eq, {x, -kInfinity})});
  return result;
}

Outputs convertDropout(Node &node, Builder &b) {
  Value x = node.input(0);
  bool isTraining = node.opset() < 7 && !node.flag("is_test");
  isTraining = isTraining || llvm::is_contained(node.integerInput(2).value_or(Sizes()), 1);
  // Inference drops nothing, whatever the ratio.
  node.ignore("ratio");
  node.ignore("seed");
  Value ratio = node.input(1);
  std::optional<HostTensor> known =
      isTraining && ratio ? node.evaluate(b.reshape(ratio, {})) : std::nullopt;
  if (isTraining && (!known || known->get<double>(0) != 0))
    return b.refuse("training mode is random, and is supported only with a ratio of 0");
  Type maskType = node.opset() < 10 ? elementTypeOf(x) : b.ops().getI1Type();
  return SmallVector{x, b.broadcastTo(b.scalar(maskType, 1), shapeOf(x))};
}

} // namespace

void addElementwise(Converters &converters) {
  const std::pair<StringRef, tn::MapKind> kinds[] = {
      {"Abs", Abs},        {"Add", Add},        {"And", And},        {"BitwiseAnd", And},
      {"BitwiseNot", Not}, {"BitwiseOr", Or},   {"BitwiseXor", Xor}, {"Ceil", Ceil},
      {"Cos", Cos},        {"Div", Div},        {"Equal", Eq},       {"Erf", Erf},
      {"Exp", Exp},        {"Floor", Floor},    {"Greater", Gt},     {"GreaterOrEqual", Ge},
      {"Less", Lt},        {"LessOrEqual", Le}, {"Log", Log},        {"Mul", Mul},
      {"Neg", Neg},        {"Not", Not},        {"Or", Or},          {"Round", Round},
      {"Sin", Sin},        {"Sqrt", Sqrt},      {"Sub", Sub},        {"Tanh", Tanh},
      {"Where", Select},   {"Xor", Xor}};
  for (auto [opType, kind] : kinds)
    converters[opType] = direct(kind);
  converters["Max"] = variadic(Max);
  converters["Min"] = variadic(Min);
  converters["Sum"] = variadic(Add);
  converters["BitShift"] = {2, convertBitShift};
  converters["Dropout"] = {1, convertDropout};
  converters["IsInf"] = {1, convertIsInf};
  converters["IsNaN"] = {1, convertIsNaN};
  converters["Mean"] = {1, convertMean};
  converters["Mod"] = {2, convertMod};
  converters["Pow"] = {2, convertPow};
  converters["Reciprocal"] = {1, convertReciprocal};
  converters["Sign"] = {1, convertSign};
}

} // namespace tenon::importer
