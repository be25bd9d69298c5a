// The ops and patterns that a plugin is offered. Together they reach every primitive of `tn` that a
// device runs, and the composites that models mostly have.

#include "tools/tenon/OnnxTensor.h"
#include "tools/tenon/conformance/Sample.h"

namespace tenon::cli::conformance {
namespace {

using Types = std::vector<TenonElementType>;
using Build = std::function<void(Sample &)>;
using hal::Shape;

Types operator+(Types first, const Types &second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

constexpr Spread kPositive{0.5, 4};
constexpr Spread kUnit{-1, 1};

/// With an odd size, neither side is a multiple of any vector or tile.
Shape matrixOf(const Sample &s) {
  return {s.size, 2 * s.size - 1};
}

Shape imageOf(const Sample &s, int64_t channels) {
  return {1, channels, s.size / 4 + 3, s.size / 3 + 4};
}

int64_t channelsOf(const Sample &s) {
  return s.size / 4 + 1;
}

/// An op on inputs of one shape.
Build elementwise(const std::string &op, const std::vector<std::optional<Spread>> &spreads,
                  int64_t roundings = 1) {
  return [=](Sample &s) {
    Sample::Names inputs;
    for (const std::optional<Spread> &spread : spreads)
      inputs.push_back(s.input(matrixOf(s), spread));
    s.node(op, inputs);
    s.roundings = roundings;
  };
}

Build cast(TenonElementType from, TenonElementType to) {
  return [=](Sample &s) {
    const TenonElementType source = from != TENON_TYPE_UNKNOWN ? from : s.type;
    const std::string x =
        s.input(matrixOf(s), Spread{0, source == TENON_TYPE_BOOL ? 1.0 : 100.0}, source);
    s.node("Cast", {x}, {{"to", onnxCodeOf(to != TENON_TYPE_UNKNOWN ? to : s.type)}});
  };
}

Build reduction(const std::string &op, int64_t axis, std::optional<Spread> spread = {}) {
  return [=](Sample &s) {
    s.node(op, {s.input(matrixOf(s), spread), s.integers({axis})});
    s.terms = matrixOf(s)[axis];
  };
}

Build product(const Shape &batch, bool hasWeights) {
  return [=](Sample &s) {
    const auto shaped = [&](int64_t rows, int64_t columns) {
      Shape shape = batch;
      shape.insert(shape.end(), {rows, columns});
      return shape;
    };
    s.terms = s.size + 4;
    const std::string lhs = s.input(shaped(s.size, s.terms));
    s.node("MatMul", {lhs, hasWeights ? s.weight({s.terms, s.size + 2})
                                      : s.input(shaped(s.terms, s.size + 2))});
  };
}

/// A product in which a factor is transposed, with extents that pass what a byte holds.
Build transposedProduct(bool isLeftTransposed) {
  return [=](Sample &s) {
    const int64_t length = 4 * s.size + 1;
    s.terms = length + 2;
    const std::string lhs = isLeftTransposed ? s.input({s.terms, length}) : s.input({3, s.terms});
    const std::string rhs = isLeftTransposed ? s.input({s.terms, 3}) : s.input({length, s.terms});
    const std::string equation = isLeftTransposed ? "ki,kj->ij" : "ik,jk->ij";
    s.node("Einsum", {lhs, rhs}, {{"equation", equation}});
  };
}

Build convolution(int64_t window, int64_t stride, bool isDepthwise) {
  return [=](Sample &s) {
    const int64_t channels = channelsOf(s);
    const int64_t filters = isDepthwise ? channels : channels + 2;
    const Shape weights = {filters, isDepthwise ? 1 : channels, window, window};
    s.node("Conv", {s.input(imageOf(s, channels)), s.weight(weights, kUnit), s.weight({filters})},
           {{"pads", Shape(4, window / 2)},
            {"strides", Shape(2, stride)},
            {"group", isDepthwise ? channels : 1}});
    s.terms = weights[1] * window * window;
    s.roundings = 2;
  };
}

Build pool(const std::string &op) {
  return [=](Sample &s) {
    s.node(op, {s.input(imageOf(s, channelsOf(s)))},
           {{"kernel_shape", Shape{3, 3}}, {"strides", Shape{2, 2}}, {"pads", Shape(4, 1)}});
    s.terms = 9;
    s.roundings = 2;
  };
}

void attention(Sample &s) {
  const Shape heads = {1, 2, s.size, 24};
  const std::string keys =
      s.node("Transpose", {s.input(heads, kUnit)}, {{"perm", Shape{0, 1, 3, 2}}});
  const std::string scores =
      s.node("Mul", {s.node("MatMul", {s.input(heads, kUnit), keys}), s.scalar(0.25, s.type)});
  s.node("MatMul", {s.node("Softmax", {scores}), s.input(heads)});
  s.terms = s.size + 24;
  s.roundings = 8;
}

/// The tensor, its scale and its zero point.
Sample::Names quantized(Sample &s, const std::string &tensor, double scale, int64_t zeroPoint) {
  s.isQuantized = true;
  const int64_t middle = s.type == TENON_TYPE_U8 ? 128 : 0;
  return {tensor, s.scalar(scale, TENON_TYPE_F32),
          s.scalar(static_cast<double>(middle + zeroPoint), s.type)};
}

std::string dequantizedInput(Sample &s, double scale) {
  return s.node("DequantizeLinear", quantized(s, s.input(matrixOf(s)), scale, -5));
}

/// The result's scale keeps most sums from saturating.
Sample::Names quantizedProduct(Sample &s, const std::string &lhs, const Shape &weights,
                               const Shape &scales) {
  Sample::Names inputs = quantized(s, lhs, 0.02, 3);
  inputs.insert(inputs.end(), {s.weight(weights, {}, TENON_TYPE_I8),
                               s.weight(scales, Spread{0.005, 0.01}, TENON_TYPE_F32),
                               s.weight(scales, Spread{0, 0}, TENON_TYPE_I8)});
  const Sample::Names result = quantized(s, "", 0.01 * std::sqrt(s.terms), -2);
  inputs.insert(inputs.end(), result.begin() + 1, result.end());
  return inputs;
}

Build quantizedConvolution(int64_t window, int64_t stride, bool isPerChannel) {
  return [=](Sample &s) {
    const int64_t channels = channelsOf(s);
    const int64_t filters = channels + 2;
    s.terms = channels * window * window;
    Sample::Names inputs =
        quantizedProduct(s, s.input(imageOf(s, channels)), {filters, channels, window, window},
                         isPerChannel ? Shape{filters} : Shape());
    inputs.push_back(s.weight({filters}, Spread{-999, 999}, TENON_TYPE_I32));
    s.node("QLinearConv", inputs, {{"pads", Shape(4, window / 2)}, {"strides", Shape(2, stride)}});
  };
}

class Catalogue {
public:
  std::vector<Family> list() && {
    addMaps();
    addMovements();
    addReductions();
    addLayers();
    addQuantized();
    return std::move(families_);
  }

private:
  void add(const std::string &name, const Types &types, const Build &build) {
    families_.push_back({name, types, build});
  }
  void addComposed(const std::string &name, const Types &types, const Build &build) {
    families_.push_back({name, types, build, /*hasParts=*/true});
  }

  void addMaps() {
    constexpr std::optional<Spread> kAny;
    for (const char *op : {"Exp", "Tanh", "Erf", "Sin", "Cos", "Floor", "Ceil", "Round"})
      add(op, floats_, elementwise(op, {kAny}));
    for (const char *op : {"Log", "Sqrt"})
      add(op, floats_, elementwise(op, {kPositive}));
    for (const char *op : {"Neg", "Abs", "Relu"})
      add(op, floats_ + signed_, elementwise(op, {kAny}));
    for (const char *op : {"Add", "Sub", "Mul", "Max", "Min"})
      add(op, numbers_, elementwise(op, {kAny, kAny}));
    for (const char *op : {"Less", "LessOrEqual", "Greater", "GreaterOrEqual"})
      add(op, numbers_, elementwise(op, {Spread{-3, 3}, Spread{-3, 3}}));
    for (const char *op : {"BitwiseAnd", "BitwiseOr", "BitwiseXor"})
      add(op, signed_ + unsigned_, elementwise(op, {kAny, kAny}));
    for (const char *op : {"And", "Or", "Xor"})
      add(op, {TENON_TYPE_BOOL}, elementwise(op, {kAny, kAny}));
    add("Not", {TENON_TYPE_BOOL}, elementwise("Not", {kAny}));
    add("BitwiseNot", signed_ + unsigned_, elementwise("BitwiseNot", {kAny}));
    add("Equal", all_, elementwise("Equal", {Spread{0, 1}, Spread{0, 1}}));
    add("Div", numbers_, elementwise("Div", {kAny, Spread{1, 9}}));
    add("Mod", signed_ + unsigned_, elementwise("Mod", {kAny, Spread{1, 9}}));
    add("Pow", floats_, elementwise("Pow", {kPositive, Spread{-2, 2}}, 4));
    add("Cast-from-float32", all_, cast(TENON_TYPE_F32, TENON_TYPE_UNKNOWN));
    add("Cast-to-float32", all_, cast(TENON_TYPE_UNKNOWN, TENON_TYPE_F32));
    add("Cast-to-int32", all_, cast(TENON_TYPE_UNKNOWN, TENON_TYPE_I32));
    add("Where", all_, [](Sample &s) {
      s.node("Where", {s.input(matrixOf(s), {}, TENON_TYPE_BOOL), s.input(matrixOf(s)),
                       s.input(matrixOf(s))});
    });
    add("Add-broadcast", numbers_,
        [](Sample &s) { s.node("Add", {s.input({s.size, 1}), s.weight({s.size + 2})}); });
  }

  void addMovements() {
    add("Transpose", all_, [](Sample &s) {
      s.node("Transpose", {s.input({3, s.size, s.size + 2})}, {{"perm", Shape{2, 0, 1}}});
    });
    add("Slice", all_, [](Sample &s) {
      s.node("Slice", {s.input({s.size + 1, s.size + 3}), s.integers({1, -1}),
                       s.integers({s.size + 1, 0}), s.integers({0, 1}), s.integers({1, -2})});
    });
    add("Pad", all_, [](Sample &s) {
      s.node("Pad", {s.input(matrixOf(s)), s.integers({1, 2, 0, 3}), s.scalar(1, s.type)});
    });
    add("Concat", all_, [](Sample &s) {
      s.node("Concat", {s.input(matrixOf(s)), s.input({s.size, 3})}, {{"axis", 1}});
    });
    add("Expand", all_,
        [](Sample &s) { s.node("Expand", {s.input({s.size, 1}), s.integers({3, s.size, 5})}); });
    addComposed("Gather", all_, [](Sample &s) {
      const auto last = static_cast<double>(s.size - 1);
      s.node("Gather",
             {s.input(matrixOf(s)), s.input({s.size + 2}, Spread{-last, last}, TENON_TYPE_I64)});
    });
    addComposed("ScatterND", {TENON_TYPE_F32, TENON_TYPE_I32}, [](Sample &s) {
      const Spread rows{0, static_cast<double>(s.size - 1)};
      s.node("ScatterND", {s.input(matrixOf(s)), s.input({1, 1}, rows, TENON_TYPE_I64),
                           s.input({1, matrixOf(s)[1]})});
    });
  }

  void addReductions() {
    add("ReduceSum-rows", floats_ + wide_, reduction("ReduceSum", 1));
    add("ReduceSum-columns", floats_ + wide_, reduction("ReduceSum", 0));
    add("ReduceMax", numbers_, reduction("ReduceMax", 1));
    add("ReduceMin", numbers_, reduction("ReduceMin", 0));
    add("ReduceProd", {TENON_TYPE_F32, TENON_TYPE_F64},
        reduction("ReduceProd", 1, Spread{0.9, 1.1}));
    addComposed("ArgMax", {TENON_TYPE_F32, TENON_TYPE_I32},
                [](Sample &s) { s.node("ArgMax", {s.input(matrixOf(s))}, {{"axis", 1}}); });
    add("CumSum", Types{TENON_TYPE_F32} + wide_, [](Sample &s) {
      s.node("CumSum", {s.input(matrixOf(s)), s.scalar(1, TENON_TYPE_I64)});
      s.terms = matrixOf(s)[1];
    });
    addComposed("TopK", {TENON_TYPE_F32, TENON_TYPE_I32},
                [](Sample &s) { s.node("TopK", {s.input(matrixOf(s)), s.integers({s.size})}); });
  }

  void addLayers() {
    add("MatMul", floats_ + wide_, product({}, /*hasWeights=*/false));
    add("MatMul-weights", floats_, product({}, /*hasWeights=*/true));
    add("MatMul-batched", floats_, product({3}, /*hasWeights=*/false));
    add("Einsum-left-transposed", floats_, transposedProduct(/*isLeftTransposed=*/true));
    add("Einsum-right-transposed", floats_, transposedProduct(/*isLeftTransposed=*/false));
    addComposed("Gemm", floats_, [](Sample &s) {
      s.terms = s.size + 4;
      s.roundings = 2;
      const std::string lhs = s.input({s.size, s.terms});
      s.node("Relu", {s.node("Gemm", {lhs, s.weight({s.size + 2, s.terms}), s.weight({s.size + 2})},
                             {{"transB", 1}})});
    });
    addComposed("Conv", floats_, convolution(3, 1, /*isDepthwise=*/false));
    addComposed("Conv-strided", floats_, convolution(1, 2, /*isDepthwise=*/false));
    addComposed("Conv-depthwise", floats_, convolution(3, 2, /*isDepthwise=*/true));
    addComposed("MaxPool", floats_ + bytes_, pool("MaxPool"));
    addComposed("AveragePool", floats_, pool("AveragePool"));
    for (const char *op : {"Sigmoid", "Gelu", "Softmax"})
      addComposed(op, floats_, elementwise(op, {std::nullopt}, 4));
    addComposed("LayerNormalization", floats_, [](Sample &s) {
      s.terms = s.size + 4;
      s.roundings = 6;
      s.node("LayerNormalization",
             {s.input({s.size, s.terms}), s.weight({s.terms}), s.weight({s.terms})});
    });
    addComposed("attention", floats_, attention);
  }

  void addQuantized() {
    addComposed("QuantizeLinear", bytes_, [](Sample &s) {
      s.node("QuantizeLinear", quantized(s, s.input(matrixOf(s), {}, TENON_TYPE_F32), 0.03, 3));
    });
    addComposed("DequantizeLinear", bytes_, [](Sample &s) { dequantizedInput(s, 0.03); });
    addComposed("MatMulInteger", bytes_, [](Sample &s) {
      s.node("MatMulInteger", {s.input({s.size, s.size + 4}), s.weight({s.size + 4, s.size + 2}),
                               s.scalar(3, s.type)});
    });
    addComposed("QLinearMatMul", bytes_, [](Sample &s) {
      s.terms = s.size + 4;
      s.node("QLinearMatMul",
             quantizedProduct(s, s.input({s.size, s.terms}), {s.terms, s.size + 2}, {}));
    });
    addComposed("QLinearConv", bytes_, quantizedConvolution(3, 1, /*isPerChannel=*/true));
    addComposed("QLinearConv-strided", bytes_, quantizedConvolution(1, 2, /*isPerChannel=*/false));
    addComposed("quantized-Add", bytes_, [](Sample &s) {
      const std::string sum =
          s.node("Add", {dequantizedInput(s, 0.03), dequantizedInput(s, 0.017)});
      s.node("QuantizeLinear", quantized(s, sum, 0.04, 3));
    });
    addComposed("quantized-Sigmoid", bytes_, [](Sample &s) {
      s.node("QuantizeLinear",
             quantized(s, s.node("Sigmoid", {dequantizedInput(s, 0.05)}), 1.0 / 256, -128));
    });
  }

  const Types floats_ = {TENON_TYPE_F32, TENON_TYPE_F16, TENON_TYPE_BF16, TENON_TYPE_F64};
  const Types signed_ = {TENON_TYPE_I8, TENON_TYPE_I16, TENON_TYPE_I32, TENON_TYPE_I64};
  const Types unsigned_ = {TENON_TYPE_U8, TENON_TYPE_U16, TENON_TYPE_U32, TENON_TYPE_U64};
  const Types bytes_ = {TENON_TYPE_I8, TENON_TYPE_U8};
  const Types wide_ = {TENON_TYPE_I32, TENON_TYPE_I64};
  const Types numbers_ = floats_ + signed_ + unsigned_;
  const Types all_ = numbers_ + Types{TENON_TYPE_BOOL};
  std::vector<Family> families_;
};

} // namespace

const std::vector<Family> &families() {
  static const std::vector<Family> all = Catalogue().list();
  return all;
}

} // namespace tenon::cli::conformance
