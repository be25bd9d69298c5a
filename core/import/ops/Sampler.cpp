#include "core/import/ops/Sampler.h"

#include "core/import/Coordinates.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

/// Keys's cubic with a = -0.75, for distances up to 2.
Value cubicWeight(Builder &b, Value distance) {
  auto polynomial = [&](double cube, double square, double linear, double constant) {
    Value sum = b.map(Add, {b.map(Mul, {distance, cube}), square});
    sum = b.map(Add, {b.map(Mul, {sum, distance}), linear});
    return b.map(Add, {b.map(Mul, {sum, distance}), constant});
  };
  return b.map(Select, {b.map(Le, {distance, 1.0}), polynomial(1.25, -2.25, 0, 1),
                        polynomial(-0.75, 3.75, -6, 3)});
}

/// The pixel that stands for `index`. With `Zeros`, that is in an image with a frame of one zero.
Value pixelFor(Builder &b, Value index, double size, Outside outside) {
  if (outside == Outside::Zeros)
    return b.map(Add, {b.clamp(index, -1, size), 1.0});
  if (outside == Outside::Border)
    return b.clamp(index, 0.0, size - 1);
  // The mirrors take i to -gap - i and to period - gap - i.
  double gap = outside == Outside::MirrorAtEdge ? 1 : 0;
  double period = 2 * (size - 1 + gap);
  index = b.map(Rem, {b.map(Max, {index, b.map(Sub, {-gap, index})}), period});
  return b.map(Min, {index, b.map(Sub, {period - gap, index})});
}

/// The pixels that the filter reads. If several, they lie along the first of `rank` axes.
Value neighbours(Builder &b, Value point, int64_t rank, Filter filter) {
  if (filter == Filter::Nearest)
    return b.map(Round, {point});
  int64_t count = llvm::to_underlying(filter);
  Sizes shape(rank, 1);
  shape.front() = count;
  Value offsets = b.map(Sub, {b.cast(b.iota(shape, 0), elementTypeOf(point)), count / 2.0 - 1});
  return b.map(Add, {b.map(Floor, {point}), offsets});
}

Value channelsLast(Builder &b, Value images, Outside outside) {
  Sizes frame(rankOf(images), outside == Outside::Zeros ? 1 : 0);
  frame.front() = frame.back() = 0;
  return b.pad(b.moveAxis(images, 1, rankOf(images) - 1), frame, frame,
               b.element(elementTypeOf(images), 0));
}

} // namespace

Value Sampler::sample(Node &node, Builder &b, Value images, Value image, ArrayRef<Value> points,
                      const Shape &shape) const {
  int64_t rank = std::ssize(points);
  Coordinates coordinates = {image};
  Value weights;
  for (auto [axis, given] : llvm::enumerate(points)) {
    double size = b.fixed(shapeOf(images)[axis + 2]);
    Value point = b.broadcastTo(given, shape);
    // Farther out nothing changes, and an infinite point would have no weights.
    if (outside == Outside::Zeros || outside == Outside::Border)
      point = b.clamp(point, -3, size + 2);
    Value pixels = neighbours(b, point, rank - axis + shape.size(), filter);
    coordinates.push_back(pixelFor(b, b.cast(pixels, b.ops().getI64Type()), size, outside));
    if (filter == Filter::Nearest)
      continue;
    Value distance = b.map(Abs, {b.map(Sub, {point, pixels})});
    Value weight = filter == Filter::Cubic ? cubicWeight(b, distance) : b.map(Sub, {1.0, distance});
    weights = weights ? b.map(Mul, {weights, weight}) : weight;
  }
  Value values = gatherAt(node, b, channelsLast(b, images, outside), coordinates);
  if (!weights)
    return values;
  weights = b.spread(b.cast(weights, elementTypeOf(values)), shapeOf(values),
                     axisRange(0, rankOf(weights)));
  return b.reduce(combiner, b.map(Mul, {values, weights}), axisRange(0, rank));
}

} // namespace tenon::importer
