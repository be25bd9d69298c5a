// Activation functions. All but Gelu are plain primitives, which transposes can pass.
#include "core/import/ops/Activations.h"
#include "core/import/Converters.h"
#include "core/import/ops/Layers.h"

#include <cmath>
#include <numbers>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

/// An op that `build` computes from its one input, in f32 if that is a narrower float.
Converter activation(const std::function<Value(Node &, Builder &, Value)> &build) {
  return {1, [=](Node &node, Builder &b) {
            Value x = node.input(0);
            return b.cast(build(node, b, b.widen(x)), elementTypeOf(x));
          }};
}

/// The same for an op without attributes.
Converter activation(Value (*build)(Builder &, Value)) {
  return activation([=](Node & /*node*/, Builder &b, Value x) { return build(b, x); });
}

/// `x` where that is not negative, and elsewhere `negative`.
Value belowZero(Builder &b, Value x, Value negative) {
  return b.map(Select, {b.map(Lt, {x, 0.0}), negative, x});
}

Value scaledExpMinusOne(Builder &b, Value x, double scale) {
  return b.map(Mul, {b.map(Sub, {b.map(Exp, {x}), 1.0}), scale});
}

Value chosenSwish(Node &node, Builder &b, Value x) {
  return swish(b, x, node.real("alpha").value_or(1));
}

Value chosenHardSigmoid(Node &node, Builder &b, Value x) {
  return hardSigmoid(b, x, node.real("alpha").value_or(0.2), node.real("beta").value_or(0.5));
}

Value hardSwish(Builder &b, Value x) {
  return b.map(Mul, {x, hardSigmoid(b, x, 1.0 / 6, 0.5)});
}

Value chosenThresholdedRelu(Node &node, Builder &b, Value x) {
  return thresholdedRelu(b, x, node.real("alpha").value_or(1));
}

Value chosenElu(Node &node, Builder &b, Value x) {
  return elu(b, x, node.real("alpha").value_or(1));
}

Value celu(Node &node, Builder &b, Value x) {
  double alpha = node.real("alpha").value_or(1);
  return belowZero(b, x, scaledExpMinusOne(b, b.map(Div, {x, alpha}), alpha));
}

Value selu(Node &node, Builder &b, Value x) {
  Value negative = scaledExpMinusOne(b, x, node.real("alpha").value_or(1.6732632));
  return b.map(Mul, {belowZero(b, x, negative), node.real("gamma").value_or(1.050701)});
}

Value mish(Builder &b, Value x) {
  return b.map(Mul, {x, b.map(Tanh, {softplus(b, x)})});
}

Value shrink(Node &node, Builder &b, Value x) {
  double bias = node.real("bias").value_or(0);
  double threshold = node.real("lambd").value_or(0.5);
  if (!isFloat(x))
    x = b.cast(x, b.ops().getF64Type());
  Value above = b.map(Select, {b.map(Gt, {x, threshold}), b.map(Sub, {x, bias}), 0.0});
  return b.map(Select, {b.map(Lt, {x, -threshold}), b.map(Add, {x, bias}), above});
}

Value chosenGelu(Node &node, Builder &b, Value x) {
  return gelu(b, x, node.choice("approximate", {"none", "tanh"}));
}

Outputs convertRelu(Node &node, Builder &b) {
  return b.map(Max, {node.input(0), 0.0});
}

Outputs convertPRelu(Node &node, Builder &b) {
  Value x = node.input(0);
  // Before opset 7, a list of slopes is for the channels, and not for the last axis.
  bool isPerChannel = node.opset() < 7 && rankOf(node.input(1)) == 1 && rankOf(x) > 1;
  Value slope = isPerChannel ? b.spread(node.input(1), shapeOf(x), 1)
                             : b.broadcastTo(node.input(1), shapeOf(x));
  return belowZero(b, x, b.map(Mul, {x, slope}));
}

Outputs convertClip(Node &node, Builder &b) {
  Value x = node.input(0);
  auto limit = [&](tn::MapKind kind, StringRef name, size_t index) {
    if (node.opset() >= 11) {
      if (Value bound = node.input(index))
        x = b.map(kind, {x, b.reshape(bound, {})});
    } else if (std::optional<double> bound = node.real(name)) {
      x = b.map(kind, {x, *bound});
    }
  };
  limit(Max, "min", 1);
  limit(Min, "max", 2);
  return x;
}

} // namespace

Value gelu(Builder &b, Value input, StringRef mode) {
  NamedAttribute approximate("approximate", b.ops().getStringAttr(mode));
  return b.composite("gelu", input, approximate, [&](ValueRange inputs) {
    Value x = inputs[0];
    Value curve;
    if (mode == "tanh") {
      Value cubic = b.map(Mul, {b.map(Mul, {b.map(Mul, {x, x}), x}), 0.044715});
      curve = b.map(Tanh, {b.map(Mul, {b.map(Add, {x, cubic}), std::sqrt(2 / std::numbers::pi)})});
    } else {
      curve = b.map(Erf, {b.map(Mul, {x, 1 / std::numbers::sqrt2})});
    }
    return b.map(Mul, {b.map(Mul, {x, 0.5}), b.map(Add, {curve, 1.0})});
  });
}

Value swish(Builder &b, Value x, double alpha) {
  return b.map(Mul, {x, logistic(b, b.map(Mul, {x, alpha}))});
}

Value logistic(Builder &b, Value x) {
  return b.map(Div, {1.0, b.map(Add, {b.map(Exp, {b.map(Neg, {x})}), 1.0})});
}

Value hardSigmoid(Builder &b, Value x, double slope, double offset) {
  return b.clamp(b.map(Add, {b.map(Mul, {x, slope}), offset}), 0.0, 1.0);
}

Value leakyRelu(Builder &b, Value x, double slope) {
  return belowZero(b, x, b.map(Mul, {x, slope}));
}

Value chosenLeakyRelu(Node &node, Builder &b, Value x) {
  return leakyRelu(b, x, node.real("alpha").value_or(0.01));
}

Value thresholdedRelu(Builder &b, Value x, double threshold) {
  return b.map(Select, {b.map(Gt, {x, threshold}), x, 0.0});
}

Value elu(Builder &b, Value x, double scale) {
  return belowZero(b, x, scaledExpMinusOne(b, x, scale));
}

/// log(1 + exp(x)), arranged so that the exponential cannot overflow.
Value softplus(Builder &b, Value x) {
  Value tail = b.map(Exp, {b.map(Neg, {b.map(Abs, {x})})});
  return b.map(Add, {b.map(Max, {x, 0.0}), b.map(Log, {b.map(Add, {tail, 1.0})})});
}

Value softsign(Builder &b, Value x) {
  return b.map(Div, {x, b.map(Add, {b.map(Abs, {x}), 1.0})});
}

void addActivations(Converters &converters) {
  converters["Celu"] = activation(celu);
  converters["Clip"] = {1, convertClip};
  converters["Elu"] = activation(chosenElu);
  converters["Gelu"] = activation(chosenGelu);
  converters["HardSigmoid"] = activation(chosenHardSigmoid);
  converters["HardSwish"] = activation(hardSwish);
  converters["LeakyRelu"] = activation(chosenLeakyRelu);
  converters["Mish"] = activation(mish);
  converters["PRelu"] = {2, convertPRelu};
  converters["Relu"] = {1, convertRelu};
  converters["Selu"] = activation(selu);
  converters["Shrink"] = activation(shrink);
  converters["Sigmoid"] = activation(logistic);
  converters["Softplus"] = activation(softplus);
  converters["Softsign"] = activation(softsign);
  converters["Swish"] = activation(chosenSwish);
  converters["ThresholdedRelu"] = activation(chosenThresholdedRelu);
}

} // namespace tenon::importer
