#include "tests/unit/kernels/RandomGraph.h"

#include "core/tn/Locations.h"
#include "core/tn/Ops.h"
#include "tests/unit/kernels/Dice.h"

using namespace mlir;

namespace tenon::test {
namespace {

using Shape = SmallVector<int64_t>;

constexpr int64_t kMaxElements = 40000;

Shape shapeOf(Value value) {
  return Shape(cast<ShapedType>(value.getType()).getShape());
}

int64_t rankOf(Value value) {
  return cast<ShapedType>(value.getType()).getRank();
}

class Generator : Dice {
public:
  Generator(Graph &graph, uint32_t seed) : Dice(seed), graph_(graph), builder_(graph.builder()) {
    element_ = chance(4) ? Type(builder_.getI32Type()) : Type(builder_.getF32Type());
  }

  void run() {
    values_.push_back(graph_.addInput(randomTensor(randomShape(between(1, 4)))));
    for (const int64_t node : llvm::seq(between(2, 9))) {
      const std::string name = "n" + std::to_string(node);
      builder_.setLoc(tn::nodeLocation(builder_.getContext(), {name, "Random"}));
      const Value result = addNode(chance(4) ? pick<Value>(values_) : values_.back());
      if (llvm::product_of(shapeOf(result)) <= kMaxElements)
        values_.push_back(result);
    }
    graph_.finish({values_.back(), pick<Value>(values_)});
  }

private:
  int64_t randomSize() { return pick<int64_t>({1, 2, 3, 4, 5, 7, 8, 16, 17, 33, 70}); }

  Shape randomShape(int64_t rank) {
    Shape shape(rank);
    do
      std::ranges::generate(shape, [&] { return randomSize(); });
    while (llvm::product_of(shape) > kMaxElements);
    return shape;
  }

  Shape someAxes(int64_t rank) {
    Shape axes;
    for (const int64_t axis : llvm::seq(rank))
      if (chance(2))
        axes.push_back(axis);
    return axes;
  }

  RankedTensorType tensor(ArrayRef<int64_t> shape) {
    return RankedTensorType::get(shape, element_);
  }

  HostTensor randomTensor(ArrayRef<int64_t> shape, bool isSplat = false) {
    HostTensor values(tensor(shape));
    int64_t number = 0;
    for (const int64_t index : llvm::seq(values.size())) {
      if (index == 0 || !isSplat)
        number = between(-16, 16);
      values.set(index, static_cast<double>(number) / (element_.isFloat() ? 16 : 1));
    }
    return values;
  }

  /// An earlier value, an input, a weight, a splat or a broadcast.
  Value operand(ArrayRef<int64_t> shape) {
    for (const Value value : values_)
      if (value.getType() == tensor(shape) && chance(2))
        return value;
    if (chance(4) && !shape.empty()) {
      const Shape axes = someAxes(static_cast<int64_t>(shape.size()));
      const Shape kept = llvm::map_to_vector(axes, [&](int64_t axis) { return shape[axis]; });
      return tn::BroadcastOp::create(builder_, tensor(shape), operand(kept), axes);
    }
    if (chance(2))
      return graph_.addInput(randomTensor(shape));
    return tn::ConstantOp::create(builder_, randomTensor(shape, chance(4)).toAttribute());
  }

  Value addNode(Value x) {
    using Maker = Value (Generator::*)(Value);
    if (rankOf(x) == 0)
      return chance(2) ? map(x) : broadcast(x);
    using G = Generator;
    const auto maker = pick<Maker>(
        {&G::map,     &G::map,    &G::map,      &G::select,   &G::broadcast, &G::transpose,
         &G::reshape, &G::slice,  &G::pad,      &G::concat,   &G::gather,    &G::iota,
         &G::reduce,  &G::window, &G::contract, &G::contract, &G::convolve,  &G::convolve,
         &G::scan,    &G::sort,   &G::scatter});
    return (this->*maker)(x);
  }

  Value map(Value x) {
    using enum tn::MapKind;
    const auto kind = pick<tn::MapKind>({Add, Sub, Mul, Max, Min, Neg, Abs});
    if (tn::operandCount(kind) == 1)
      return tn::MapOp::create(builder_, kind, x);
    return tn::MapOp::create(builder_, kind, ValueRange{x, operand(shapeOf(x))});
  }

  Value select(Value x) {
    const Value y = operand(shapeOf(x));
    const Value isLess = tn::MapOp::create(builder_, tn::MapKind::Lt, ValueRange{x, y});
    return tn::MapOp::create(builder_, tn::MapKind::Select, ValueRange{isLess, y, x});
  }

  Value broadcast(Value x) {
    const int64_t axis = between(0, rankOf(x));
    Shape shape = shapeOf(x);
    shape.insert(shape.begin() + axis, between(1, 5));
    return tn::BroadcastOp::create(builder_, tensor(shape), x, tn::otherAxes(rankOf(x) + 1, axis));
  }

  Value transpose(Value x) { return tn::TransposeOp::create(builder_, x, permutation(rankOf(x))); }

  Value reshape(Value x) {
    Shape shape = shapeOf(x);
    const int64_t axis = between(0, rankOf(x) - 1);
    if (axis > 0 && chance(2)) {
      shape[axis - 1] *= shape[axis];
      shape.erase(shape.begin() + axis);
    } else {
      const int64_t factor = shape[axis] % 2 == 0 && shape[axis] > 0 ? 2 : 1;
      shape[axis] /= factor;
      shape.insert(shape.begin() + axis, factor);
    }
    return tn::ReshapeOp::create(builder_, tensor(shape), x);
  }

  Value slice(Value x) {
    Shape shape = shapeOf(x);
    Shape starts;
    Shape steps;
    for (int64_t &size : shape) {
      const int64_t step = steps.emplace_back(pick<int64_t>({1, 1, 2, -1, -3}));
      const int64_t skipped = between(0, size / 3);
      starts.push_back(step > 0 ? skipped : size - 1 - skipped);
      size = llvm::divideCeilSigned(size - skipped - between(0, size / 3), std::abs(step));
    }
    return tn::SliceOp::create(builder_, tensor(shape), x, starts, steps);
  }

  Value pad(Value x) {
    const Shape low = each(rankOf(x), 0, 2);
    const Shape high = each(rankOf(x), 0, 1);
    return tn::PadOp::create(builder_, x, low, high, builder_.getOneAttr(element_));
  }

  Value concat(Value x) {
    const int64_t axis = between(0, rankOf(x) - 1);
    Shape shape = shapeOf(x);
    shape[axis] = between(0, 5);
    return tn::ConcatOp::create(builder_, ValueRange{operand(shape), x, x}, axis);
  }

  /// Some are negative, and some out of range.
  Value randomIndices(ArrayRef<int64_t> shape, int64_t size) {
    HostTensor indices(RankedTensorType::get(shape, builder_.getI64Type()));
    for (const int64_t index : llvm::seq(indices.size()))
      indices.set(index, between(-size - 1, size));
    return graph_.addInput(indices);
  }

  Value gather(Value x) {
    const int64_t axis = between(0, rankOf(x) - 1);
    const Value indices = randomIndices(each(between(0, 2), 1, 5), shapeOf(x)[axis]);
    return tn::GatherOp::create(builder_, x, indices, axis);
  }

  Value iota(Value x) {
    const Value positions = tn::IotaOp::create(builder_, x.getType(), between(0, rankOf(x) - 1));
    return tn::MapOp::create(builder_, tn::MapKind::Add, ValueRange{x, positions});
  }

  tn::ReduceKind reduceKind() {
    return pick<tn::ReduceKind>({tn::ReduceKind::Sum, tn::ReduceKind::Max, tn::ReduceKind::Min});
  }

  Value reduce(Value x) {
    const tn::ReduceKind kind = reduceKind();
    return tn::ReduceOp::create(builder_, kind, x, someAxes(rankOf(x)));
  }

  Value scan(Value x) {
    const tn::ReduceKind kind = reduceKind();
    return tn::ScanOp::create(builder_, kind, x, between(0, rankOf(x) - 1));
  }

  /// Sorts an input, whose order no rounding can change.
  Value sort(Value x) {
    const Value keys = graph_.addInput(randomTensor(shapeOf(x)));
    const int64_t axis = between(0, rankOf(x) - 1);
    const Value order = tn::SortOp::create(builder_, keys, axis, chance(2));
    const Value ranks = tn::MapOp::create(builder_, x.getType(), tn::MapKind::Cast, order);
    return tn::MapOp::create(builder_, tn::MapKind::Add, ValueRange{x, ranks});
  }

  Value scatter(Value x) {
    const int64_t height = shapeOf(x).front();
    const int64_t width = llvm::product_of(shapeOf(x)) / height;
    const int64_t count = between(0, 9);
    const Value matrix = tn::ReshapeOp::create(builder_, tensor({height, width}), x);
    const Value rows = randomIndices({count}, height);
    const Value updates = operand({count, width});
    const StringAttr kind =
        chance(2) ? nullptr : builder_.getStringAttr(stringifyEnum(reduceKind()));
    return tn::ScatterOp::create(builder_, matrix, rows, updates, kind);
  }

  /// The size of a window that fits along each dimension, at its dilation.
  Shape windowSizes(ArrayRef<int64_t> shape, ArrayRef<int64_t> dilations) {
    Shape sizes;
    for (auto [size, dilation] : llvm::zip_equal(shape, dilations))
      sizes.push_back(between(1, std::min<int64_t>(3, (size - 1) / dilation + 1)));
    return sizes;
  }

  Value window(Value x) {
    const Shape dilations = each(rankOf(x), 1, 2);
    const Shape sizes = windowSizes(shapeOf(x), dilations);
    const Shape strides = each(rankOf(x), 1, 2);
    return tn::WindowOp::create(builder_, reduceKind(), x, sizes, strides, dilations);
  }

  Value contract(Value x) {
    const int64_t axis = between(0, rankOf(x) - 1);
    const Shape batch = axis > 0 && chance(2) ? Shape{0} : Shape{};
    Shape shape = {shapeOf(x)[axis], randomSize()};
    int64_t otherAxis = between(0, 1);
    std::swap(shape[0], shape[otherAxis]);
    if (!batch.empty()) {
      shape.insert(shape.begin(), shapeOf(x)[0]);
      ++otherAxis;
    }
    const Value y = operand(shape);
    if (chance(3))
      return tn::ContractOp::create(builder_, y, x, batch, batch, Shape{otherAxis}, Shape{axis});
    return tn::ContractOp::create(builder_, x, y, batch, batch, Shape{axis}, Shape{otherAxis});
  }

  Value convolve(Value x) {
    if (rankOf(x) < 3)
      return broadcast(x);
    const Shape shape = shapeOf(x);
    const int64_t channels = shape.back();
    const auto groups = pick<int64_t>({1, 1, channels, channels % 2 == 0 ? 2 : 1});
    const Shape dilations = each(rankOf(x) - 2, 1, 2);
    const Shape strides = each(rankOf(x) - 2, 1, 2);
    Shape filter = windowSizes(ArrayRef(shape).drop_front().drop_back(), dilations);
    filter.append({channels / groups, groups * (groups == 1 ? randomSize() : between(1, 2))});
    return tn::ConvolveOp::create(builder_, x, operand(filter), strides, dilations, groups);
  }

  Graph &graph_;
  ImplicitLocOpBuilder &builder_;
  Type element_;
  SmallVector<Value> values_;
};

} // namespace

void generateRandomGraph(Graph &graph, uint32_t seed) {
  Generator(graph, seed).run();
}

} // namespace tenon::test
