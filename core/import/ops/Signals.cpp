// Fourier transforms, and the windows and filter banks that go with them. A complex number is a
// last axis of size 2.
#include "core/import/Converters.h"

#include <cmath>
#include <numbers>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

/// The most elements of a matrix that is made from a few numbers.
constexpr int64_t kMostMatrixElements = 1 << 26;
constexpr double kTurn = 2 * std::numbers::pi;

/// The one number in input `index`; nothing if that is omitted.
template <typename T>
std::optional<T> scalarInput(Node &node, Builder &b, size_t index) {
  Value value = node.input(index);
  if (!value)
    return std::nullopt;
  std::optional<HostTensor> tensor = node.evaluate(b.reshape(value, {}));
  return tensor ? tensor->get<T>(0) : 0;
}

Type outputTypeOf(Node &node, Builder &b) {
  Type type = node.elementType("output_datatype");
  return type ? type : b.ops().getF32Type();
}

/// The window a0 - a1 cos(t) + a2 cos(2t), over one turn of t.
Converter cosineWindow(double a0, double a1, double a2) {
  return {1, [=](Node &node, Builder &b) {
            int64_t size = *scalarInput<int64_t>(node, b, 0);
            double period = node.flag("periodic", true) ? size : size - 1.0;
            Value angle =
                b.map(Mul, {b.cast(b.iota(size, 0), b.ops().getF64Type()), kTurn / period});
            Value first = b.map(Mul, {b.map(Cos, {angle}), a1});
            Value second = b.map(Mul, {b.map(Cos, {b.map(Mul, {angle, 2.0})}), a2});
            return b.cast(b.map(Add, {b.map(Sub, {a0, first}), second}), outputTypeOf(node, b));
          }};
}

/// A discrete Fourier transform, as a product with its matrix.
struct Transform {
  int64_t length;
  bool isInverse;
  /// The signal is real, so that the first half of its spectrum says all.
  bool isOneSided;

  bool readsHalf() const { return isOneSided && isInverse; }
  int64_t halfLength() const { return length / 2 + 1; }
  int64_t outputLength() const { return isOneSided && !isInverse ? halfLength() : length; }
  int64_t outputParts() const { return readsHalf() ? 1 : 2; }

  /// Multiplication by each root of unity, as [length, input parts, output parts].
  Value roots(Builder &b, Type type, int64_t inputParts) const {
    SmallVector<double> values;
    for (int64_t power : llvm::seq(length)) {
      double angle = (isInverse ? kTurn : -kTurn) * power / length;
      const double rotation[2][2] = {{std::cos(angle), std::sin(angle)},
                                     {-std::sin(angle), std::cos(angle)}};
      for (int64_t from : llvm::seq(inputParts))
        for (int64_t to : llvm::seq(outputParts()))
          values.push_back(rotation[from][to] / (isInverse ? length : 1));
    }
    return b.reshape(b.reals(type, values), {length, inputParts, outputParts()});
  }

  /// Transforms `x`, which has `count` elements along `axis`. The rest are zeros.
  Value multiply(Builder &b, Value x, int64_t axis, int64_t count) const {
    int64_t last = rankOf(x) - 1;
    Sizes shape = {count, outputLength()};
    Value powers =
        b.map(Rem, {b.map(Mul, {b.iota(shape, 0), b.iota(shape, 1)}), static_cast<double>(length)});
    Value matrix =
        b.infer<tn::GatherOp>(roots(b, elementTypeOf(x), b.fixed(shapeOf(x).back())), powers, 0);
    if (readsHalf()) {
      // Each frequency also stands for its mirror image, unless it is that itself.
      auto copies = llvm::map_to_vector(
          llvm::seq(count), [&](int64_t index) { return 2 * index % length == 0 ? 1.0 : 2.0; });
      x = b.map(Mul, {x, b.spread(b.reals(elementTypeOf(x), copies), shapeOf(x), axis)});
    }
    Value y = b.infer<tn::ContractOp>(x, b.transpose(matrix, {0, 2, 1, 3}), Sizes{}, Sizes{},
                                      Sizes{axis, last}, Sizes{0, 1});
    return b.moveAxis(y, last - 1, axis);
  }

  Outputs apply(Builder &b, Value x, int64_t axis) const {
    if (b.hasFailed())
      return failure();
    int64_t parts = b.fixed(shapeOf(x).back());
    if (parts != 1 && parts != 2)
      return b.refuse("the last axis must have size 1 or 2, but has {0}", parts);
    if (isOneSided && !isInverse && parts == 2)
      return b.refuse("a complex signal has no one-sided spectrum");
    int64_t count = std::min(b.fixed(shapeOf(x)[axis]), readsHalf() ? halfLength() : length);
    if (length < 1 || length > kMostMatrixElements || count * outputLength() > kMostMatrixElements)
      return b.refuse("the length is {0}, but must be positive and give a matrix of at most 2^26 "
                      "complex numbers",
                      length);
    auto decompose = [&](ValueRange inputs) {
      Value y = multiply(b, b.slice(b.widen(inputs[0]), axis, 0, count), axis, count);
      return b.cast(y, elementTypeOf(x));
    };
    return b.composite("dft", x,
                       {{"axis", b.ops().getI64IntegerAttr(axis)},
                        {"length", b.ops().getI64IntegerAttr(length)},
                        {"inverse", b.ops().getBoolAttr(isInverse)},
                        {"onesided", b.ops().getBoolAttr(isOneSided)}},
                       decompose);
  }
};

Outputs convertDft(Node &node, Builder &b) {
  Value x = node.input(0);
  FailureOr<int64_t> axis =
      node.axis(node.opset() < 20 ? node.integer("axis").value_or(1)
                                  : scalarInput<int64_t>(node, b, 2).value_or(-2),
                rankOf(x));
  if (failed(axis))
    return failure();
  if (*axis == rankOf(x) - 1 || !isFloat(x))
    return b.refuse("axis {0} of {1} is not a signal", *axis, describe(x.getType()));
  int64_t size = b.fixed(shapeOf(x)[*axis]);
  Transform transform = {size, node.flag("inverse"), node.flag("onesided")};
  transform.length =
      scalarInput<int64_t>(node, b, 1).value_or(transform.readsHalf() ? 2 * (size - 1) : size);
  return transform.apply(b, x, *axis);
}

Outputs convertStft(Node &node, Builder &b) {
  Value x = node.input(0);
  Value window = node.input(2);
  if (rankOf(x) != 3 || !isFloat(x))
    return b.refuse("the signal must be floats with 3 axes, but is {0}", describe(x.getType()));
  int64_t size = b.fixed(shapeOf(x)[1]);
  int64_t step = *scalarInput<int64_t>(node, b, 1);
  int64_t length =
      scalarInput<int64_t>(node, b, 3).value_or(window ? product(b.sizesOf(window)) : size);
  if (step < 1 || length < 1 || length > size)
    return b.refuse("frames of {0} samples in steps of {1} do not fit a signal of {2}", length,
                    step, size);

  Sizes shape = {(size - length) / step + 1, length};
  Value starts = b.map(Mul, {b.iota(shape, 0), static_cast<double>(step)});
  Value frames = b.infer<tn::GatherOp>(x, b.map(Add, {starts, b.iota(shape, 1)}), 1);
  if (window)
    frames = b.map(Mul, {frames, b.reshape(window, {length, 1})});
  return Transform{length, /*isInverse=*/false, node.flag("onesided", true)}.apply(b, frames, 2);
}

double toMel(double hertz) {
  return 2595 * std::log10(1 + hertz / 700);
}

double toHertz(double mel) {
  return 700 * (std::pow(10, mel / 2595) - 1);
}

/// Each band is a triangle whose corners lie on whole bins, as in ONNX's reference.
Outputs convertMelWeightMatrix(Node &node, Builder &b) {
  int64_t bands = *scalarInput<int64_t>(node, b, 0);
  int64_t length = *scalarInput<int64_t>(node, b, 1);
  double rate = *scalarInput<double>(node, b, 2);
  double lowest = *scalarInput<double>(node, b, 3);
  double highest = *scalarInput<double>(node, b, 4);
  int64_t bins = length / 2 + 1;
  if (bands < 1 || length < 1 || bands > kMostMatrixElements / bins)
    return b.refuse("cannot make {0} bands for a transform of length {1}", bands, length);
  bool isInSpectrum = 0 <= lowest && lowest < highest && highest <= rate / 2 && std::isfinite(rate);
  if (!isInSpectrum)
    return b.refuse("the edges {0} and {1} must increase, from 0 to half the sample rate of {2}",
                    lowest, highest, rate);

  auto corner = [&](int64_t index) -> int64_t {
    double mel = toMel(lowest) + index * (toMel(highest) - toMel(lowest)) / (bands + 2);
    return std::min((length + 1) * toHertz(mel) / rate, bins - 1.0);
  };
  SmallVector<double> weights(bins * bands);
  for (int64_t band : llvm::seq(bands)) {
    int64_t left = corner(band);
    int64_t peak = corner(band + 1);
    int64_t right = corner(band + 2);
    for (int64_t bin = left; bin < right; ++bin)
      weights[bin * bands + band] = bin < peak ? static_cast<double>(bin - left) / (peak - left)
                                               : static_cast<double>(right - bin) / (right - peak);
    weights[peak * bands + band] = 1;
  }
  return b.reshape(b.reals(outputTypeOf(node, b), weights), {bins, bands});
}

} // namespace

void addSignals(Converters &converters) {
  converters["BlackmanWindow"] = cosineWindow(0.42, 0.5, 0.08);
  converters["DFT"] = {1, convertDft};
  converters["HammingWindow"] = cosineWindow(25.0 / 46, 21.0 / 46, 0);
  converters["HannWindow"] = cosineWindow(0.5, 0.5, 0);
  converters["MelWeightMatrix"] = {5, convertMelWeightMatrix};
  converters["STFT"] = {2, convertStft};
}

} // namespace tenon::importer
