#include "tests/unit/kernels/RandomLayer.h"

#include "core/tn/Ops.h"
#include "tests/unit/kernels/Dice.h"

#include <cmath>

using namespace mlir;

namespace tenon::test {
namespace {

using Shape = SmallVector<int64_t>;
using enum tn::MapKind;

Shape shapeOf(Value value) {
  return Shape(cast<ShapedType>(value.getType()).getShape());
}

class LayerGenerator : Dice {
public:
  LayerGenerator(Graph &graph, uint32_t seed)
      : Dice(seed), graph_(graph), builder_(graph.builder()),
        element_(pick<Type>({builder_.getI8Type(), builder_.getF16Type(), builder_.getBF16Type(),
                             builder_.getF32Type()})),
        wide_(element_.isFloat() ? Type(builder_.getF32Type()) : builder_.getI32Type()) {}

  double run() {
    using G = LayerGenerator;
    const auto layer = pick<Value (G::*)()>({&G::convolution, &G::convolution, &G::convolution,
                                             &G::product, &G::product, &G::pool, &G::rows, &G::rows,
                                             &G::gather, &G::elementwise});
    graph_.finish((this->*layer)());
    auto type = dyn_cast<FloatType>(element_);
    return type ? std::max(1e-4, std::ldexp(4.0, -static_cast<int>(type.getFPMantissaWidth()))) : 0;
  }

private:
  int64_t size() { return pick<int64_t>({1, 2, 3, 5, 8, 16, 19, 40, 67}); }

  /// Floats are sixteenths, so that their sums and products are exact in f32.
  HostTensor numbers(ArrayRef<int64_t> shape, Type element, int64_t low, int64_t high) {
    HostTensor values(RankedTensorType::get(shape, element));
    for (const int64_t index : llvm::seq(values.size()))
      values.set(index, static_cast<double>(between(low, high)) / (element.isFloat() ? 16 : 1));
    return values;
  }

  Value input(ArrayRef<int64_t> shape) {
    return graph_.addInput(numbers(shape, element_, -16, 16));
  }

  Value constant(const HostTensor &values) {
    return tn::ConstantOp::create(builder_, values.toAttribute());
  }

  Value weight(ArrayRef<int64_t> shape) {
    return chance(4) ? input(shape) : constant(numbers(shape, element_, -16, 16));
  }

  Value map(tn::MapKind kind, ValueRange inputs) {
    return tn::MapOp::create(builder_, kind, inputs);
  }

  Value convert(Value x, Type element) {
    return tn::MapOp::create(builder_, tn::withElementType(x.getType(), element), Cast, x);
  }

  Value spread(Value x, Value like, ArrayRef<int64_t> axes) {
    return tn::BroadcastOp::create(
        builder_, tn::withElementType(like.getType(), getElementTypeOrSelf(x)), x, axes);
  }

  Value perChannel(Value like, Type element, int64_t low, int64_t high) {
    const Shape shape = shapeOf(like);
    return spread(constant(numbers(shape.back(), element, low, high)), like, std::ssize(shape) - 1);
  }

  Value transposeSometimes(Value x) {
    return chance(4) ? tn::TransposeOp::create(builder_, x, permutation(std::ssize(shapeOf(x))))
                     : x;
  }

  /// From the wide sums back to the layer's type.
  Value epilogue(Value sums) {
    if (chance(5))
      return sums;
    const Value biased = map(Add, {sums, perChannel(sums, wide_, -99, 99)});
    Value result = element_.isFloat() ? convert(biased, element_) : requantize(biased);
    if (chance(2))
      result = map(Max, {result, input(shapeOf(result))});
    return transposeSometimes(result);
  }

  Value requantize(Value sums) {
    const Value multiplier = perChannel(sums, wide_, 1 << 20, 1 << 21);
    const Value shift = perChannel(sums, wide_, 24, 26);
    return map(Requantize, {sums, multiplier, shift, perChannel(sums, element_, -9, 9)});
  }

  struct Windows {
    Value image;
    Shape sizes;
    Shape strides;
    Shape dilations;
  };

  /// An image of one to three dimensions, most often padded, and windows that fit it.
  Windows windowsOver(int64_t channels) {
    const auto rank = pick<int64_t>({1, 2, 2, 2, 3});
    Windows windows{{}, each(rank, 1, 3), each(rank, 1, 2), each(rank, 1, chance(3) ? 3 : 1)};
    Shape shape = {between(1, 2)};
    for (auto [size, dilation] : llvm::zip_equal(windows.sizes, windows.dilations))
      shape.push_back((size - 1) * dilation + between(1, rank == 3 ? 3 : 12));
    shape.push_back(channels);
    windows.image = input(shape);
    if (chance(4))
      return windows;
    Shape low = each(rank + 2, 0, 2);
    Shape high = each(rank + 2, 0, 3);
    low.front() = low.back() = high.front() = high.back() = 0;
    windows.image =
        tn::PadOp::create(builder_, windows.image, low, high, builder_.getOneAttr(element_));
    return windows;
  }

  Value convolution() {
    const int64_t groups = chance(2) ? 1 : between(2, 9);
    const bool isDepthwise = groups > 1 && chance(2);
    const int64_t inputs = isDepthwise ? 1 : between(1, 20 / groups);
    const int64_t outputs = isDepthwise ? 1 : between(1, 36 / groups);
    auto [image, filter, strides, dilations] = windowsOver(groups * inputs);
    filter.append({inputs, groups * outputs});
    const Value x = convert(image, wide_);
    return epilogue(tn::ConvolveOp::create(builder_, x, convert(weight(filter), wide_), strides,
                                           dilations, groups));
  }

  Value sumsOfProducts() {
    const int64_t batches = pick<int64_t>({1, 1, 3});
    const int64_t depth = size();
    const int64_t axis = between(1, 2);
    Shape right = {batches, size()};
    right.insert(right.begin() + axis, depth);
    const Value x = convert(input({batches, size(), depth}), wide_);
    return tn::ContractOp::create(builder_, x, convert(weight(right), wide_), Shape{0}, Shape{0},
                                  Shape{2}, Shape{axis});
  }

  Value product() { return epilogue(sumsOfProducts()); }

  Value pool() {
    auto [image, sizes, strides, dilations] = windowsOver(size());
    for (Shape *steps : {&sizes, &strides, &dilations}) {
      steps->insert(steps->begin(), 1);
      steps->push_back(1);
    }
    if (chance(2))
      return tn::WindowOp::create(builder_, tn::ReduceKind::Max, image, sizes, strides, dilations);
    return epilogue(tn::WindowOp::create(builder_, tn::ReduceKind::Sum, convert(image, wide_),
                                         sizes, strides, dilations));
  }

  /// A softmax, or for integers the same dependences, over any axes of an input or a product.
  Value rows() {
    const Value x = chance(3) ? sumsOfProducts() : convert(input({3, size(), size()}), wide_);
    const auto axes = pick<Shape>({{2}, {2}, {1}, {1, 2}, {0, 2}});
    auto overRows = [&](tn::ReduceKind kind, Value terms) {
      return spread(tn::ReduceOp::create(builder_, kind, terms, axes), x, tn::otherAxes(3, axes));
    };
    const bool isFloat = element_.isFloat();
    const Value terms = map(isFloat ? Exp : Abs, map(Sub, {x, overRows(tn::ReduceKind::Max, x)}));
    return convert(map(isFloat ? Div : Sub, {terms, overRows(tn::ReduceKind::Sum, terms)}),
                   element_);
  }

  /// Some indices are negative, and some out of range.
  Value gather() {
    const Shape shape = chance(3) ? Shape{size()} : Shape{size(), size()};
    const int64_t axis = between(0, std::ssize(shape) - 1);
    const auto type = pick<Type>({builder_.getI32Type(), builder_.getI64Type()});
    const Value indices =
        graph_.addInput(numbers({3, size()}, type, -shape[axis] - 1, shape[axis]));
    const Value rows = tn::GatherOp::create(builder_, weight(shape), indices, axis);
    return chance(2) ? rows : map(Add, {rows, input(shapeOf(rows))});
  }

  Value elementwise() {
    Value x = transposeSometimes(input({between(1, 3), size(), size()}));
    for (int64_t count = between(1, 3); count > 0; --count) {
      const Value y = chance(2) ? input(shapeOf(x)) : perChannel(x, element_, -16, 16);
      x = map(pick<tn::MapKind>({Add, Mul, Min}), {x, y});
    }
    return x;
  }

  Graph &graph_;
  ImplicitLocOpBuilder &builder_;
  Type element_;
  Type wide_;
};

} // namespace

double generateRandomLayer(Graph &graph, uint32_t seed) {
  return LayerGenerator(graph, seed).run();
}

} // namespace tenon::test
