#include "tests/unit/kernels/RandomNetwork.h"

#include "core/tn/Ops.h"
#include "tests/unit/kernels/Dice.h"

using namespace mlir;

namespace tenon::test {
namespace {

using Shape = SmallVector<int64_t>;
using enum tn::MapKind;

Shape shapeOf(Value value) {
  return Shape(cast<ShapedType>(value.getType()).getShape());
}

/// Every layer takes and gives a tensor of rank 3, whose magnitudes stay near 1.
class NetworkGenerator : Dice {
public:
  NetworkGenerator(Graph &graph, uint32_t seed)
      : Dice(seed), graph_(graph), builder_(graph.builder()),
        element_(chance(3) ? Type(builder_.getF16Type()) : builder_.getF32Type()) {}

  double run() {
    Value x = graph_.addInput(numbers({pick<int64_t>({1, 2, 3, 5}), size(), size()}));
    for (int64_t count = between(2, 5); count > 0; --count) {
      x = layer(x);
      if (count == 1 || chance(5))
        outputs_.push_back(x);
    }
    graph_.finish(outputs_);
    return element_.isF16() ? 2e-2 : 1e-4;
  }

private:
  Value layer(Value x) {
    using G = NetworkGenerator;
    const auto make = pick<Value (G::*)(Value)>(
        {&G::dense, &G::dense, &G::convolution, &G::convolution, &G::softmax, &G::normalization,
         &G::attention, &G::residual, &G::branches, &G::sideOutput, &G::view});
    return (this->*make)(x);
  }

  int64_t size() { return pick<int64_t>({1, 3, 4, 7, 16, 21, 34}); }

  HostTensor numbers(ArrayRef<int64_t> shape, double scale = 1) {
    HostTensor values(RankedTensorType::get(shape, element_));
    for (const int64_t index : llvm::seq(values.size()))
      values.set(index, scale * static_cast<double>(between(-16, 16)) / 16);
    return values;
  }

  Value weight(ArrayRef<int64_t> shape, int64_t terms) {
    const HostTensor values = numbers(shape, 1 / std::sqrt(static_cast<double>(terms)));
    return tn::ConstantOp::create(builder_, values.toAttribute());
  }

  Value map(tn::MapKind kind, ValueRange inputs) {
    return tn::MapOp::create(builder_, kind, inputs);
  }

  Value spread(Value x, Value like, ArrayRef<int64_t> axes) {
    return tn::BroadcastOp::create(builder_, like.getType(), x, axes);
  }

  Value activate(Value x) {
    if (chance(3))
      return x;
    return map(Tanh, map(Add, {x, spread(weight(shapeOf(x)[2], 1), x, 2)}));
  }

  Value dense(Value x, int64_t outputs) {
    const int64_t inputs = shapeOf(x)[2];
    return activate(tn::ContractOp::create(builder_, x, weight({inputs, outputs}, inputs), Shape(),
                                           Shape(), Shape{2}, Shape{0}));
  }

  Value dense(Value x) { return dense(x, size()); }

  Value convolution(Value x) {
    const int64_t channels = shapeOf(x)[2];
    const int64_t groups = chance(3) ? 1 : channels;
    const Value padded = tn::PadOp::create(builder_, x, Shape{0, between(0, 1), 0}, Shape{0, 2, 0},
                                           builder_.getZeroAttr(element_));
    const Value filter = weight({3, channels / groups, channels}, 3 * channels / groups);
    return activate(
        tn::ConvolveOp::create(builder_, padded, filter, Shape{between(1, 2)}, Shape{1}, groups));
  }

  Value overRows(tn::ReduceKind kind, Value x, const Shape &axes) {
    return spread(tn::ReduceOp::create(builder_, kind, x, axes), x, tn::otherAxes(3, axes));
  }

  Value softmax(Value x, const Shape &axes) {
    const Value terms = map(Exp, map(Sub, {x, overRows(tn::ReduceKind::Max, x, axes)}));
    return map(Div, {terms, overRows(tn::ReduceKind::Sum, terms, axes)});
  }

  Value softmax(Value x) { return softmax(x, pick<Shape>({{2}, {2}, {1}, {1, 2}})); }

  Value normalization(Value x) {
    const Value centred = map(Sub, {x, overRows(tn::ReduceKind::Max, x, {2})});
    const Value squares = overRows(tn::ReduceKind::Sum, map(Mul, {centred, centred}), {2});
    return map(Div, {centred, map(Sqrt, map(Add, {squares, map(Exp, map(Tanh, x))}))});
  }

  Value attention(Value x) {
    const int64_t depth = size();
    const Value queries = dense(x, depth);
    const Value keys = dense(x, depth);
    const Value values = dense(x);
    const Value scores =
        tn::ContractOp::create(builder_, queries, keys, Shape{0}, Shape{0}, Shape{2}, Shape{2});
    return tn::ContractOp::create(builder_, softmax(scores, {2}), values, Shape{0}, Shape{0},
                                  Shape{2}, Shape{1});
  }

  Value residual(Value x) { return map(Add, {x, dense(dense(x), shapeOf(x)[2])}); }

  Value branches(Value x) {
    SmallVector<Value> parts;
    for (int64_t count = between(2, 5); count > 0; --count)
      parts.push_back(chance(3) ? softmax(x) : dense(x, between(1, 9)));
    return tn::ConcatOp::create(builder_, parts, 2);
  }

  Value sideOutput(Value x) {
    outputs_.push_back(chance(2) ? convolution(x) : softmax(x));
    return dense(x);
  }

  Value view(Value x) {
    if (chance(2))
      return tn::TransposeOp::create(builder_, x, permutation(3));
    Shape sizes = shapeOf(x);
    Shape starts(3, 0);
    const int64_t axis = between(0, 2);
    starts[axis] = between(0, sizes[axis] / 2);
    sizes[axis] = between(1, sizes[axis] - starts[axis]);
    return tn::SliceOp::create(builder_, RankedTensorType::get(sizes, element_), x, starts,
                               Shape(3, 1));
  }

  Graph &graph_;
  ImplicitLocOpBuilder &builder_;
  Type element_;
  SmallVector<Value> outputs_;
};

} // namespace

double generateRandomNetwork(Graph &graph, uint32_t seed) {
  return NetworkGenerator(graph, seed).run();
}

} // namespace tenon::test
