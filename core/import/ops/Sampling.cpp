// Ops that read an image between its pixels, at points that are known only at run time.
#include "core/import/Converters.h"
#include "core/import/Coordinates.h"
#include "core/import/ops/Slides.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;
using tn::ReduceKind;

enum class Filter : uint8_t { Nearest = 1, Linear = 2, Cubic = 4 };

/// What lies outside an image. A mirror stands on the centre or on the edge of the last pixel.
enum class Outside : uint8_t { Zeros, Border, MirrorAtCenter, MirrorAtEdge };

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

struct Sampler {
  Filter filter;
  Outside outside;
  /// How the weighted pixels make a value.
  ReduceKind combiner = ReduceKind::Sum;

  /// Reads `images` of shape [N, C, spatial...]. `image` says which, and `points` where, in pixels
  /// along each spatial axis. Both broadcast to `shape`, and the result is [shape..., C].
  Value sample(Node &node, Builder &b, Value images, Value image, ArrayRef<Value> points,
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
      Value pixels = neighbours(b, point, rank - axis + shape.size());
      coordinates.push_back(pixelFor(b, b.cast(pixels, b.ops().getI64Type()), size, outside));
      if (filter == Filter::Nearest)
        continue;
      Value distance = b.map(Abs, {b.map(Sub, {point, pixels})});
      Value weight =
          filter == Filter::Cubic ? cubicWeight(b, distance) : b.map(Sub, {1.0, distance});
      weights = weights ? b.map(Mul, {weights, weight}) : weight;
    }
    Value values = gatherAt(node, b, channelsLast(b, images), coordinates);
    if (!weights)
      return values;
    weights = b.spread(b.cast(weights, elementTypeOf(values)), shapeOf(values),
                       axisRange(0, rankOf(weights)));
    return b.reduce(combiner, b.map(Mul, {values, weights}), axisRange(0, rank));
  }

private:
  /// The pixels that the filter reads. If several, they lie along the first of `rank` axes.
  Value neighbours(Builder &b, Value point, int64_t rank) const {
    if (filter == Filter::Nearest)
      return b.map(Round, {point});
    int64_t count = llvm::to_underlying(filter);
    Sizes shape(rank, 1);
    shape.front() = count;
    Value offsets = b.map(Sub, {b.cast(b.iota(shape, 0), elementTypeOf(point)), count / 2.0 - 1});
    return b.map(Add, {b.map(Floor, {point}), offsets});
  }

  Value channelsLast(Builder &b, Value images) const {
    Sizes order = tn::otherAxes(rankOf(images), 1);
    order.push_back(1);
    Sizes frame(order.size(), outside == Outside::Zeros ? 1 : 0);
    frame.front() = frame.back() = 0;
    return b.pad(b.transpose(images, order), frame, frame, b.element(elementTypeOf(images), 0));
  }
};

/// The elements of `x` whose index along `axis` is `index`, without that axis.
Value pick(Builder &b, Value x, int64_t axis, int64_t index) {
  if (b.hasFailed())
    return x;
  Shape shape = shapeOf(x);
  shape.erase(shape.begin() + axis);
  return b.reshape(b.slice(x, axis, index, 1), shape);
}

/// Moves the last of `rank` axes to the second place.
Value channelsSecond(Builder &b, Value x, int64_t rank) {
  Sizes order = axisRange(0, rank - 1);
  order.insert(order.begin() + 1, rank - 1);
  return b.transpose(x, order);
}

Outputs convertGridSample(Node &node, Builder &b) {
  Value x = node.input(0);
  Value grid = node.input(1);
  int64_t rank = rankOf(x) - 2;
  if (rank < 1 || rankOf(grid) != rank + 2 || shapeOf(grid).back() != rank ||
      !b.requireEqual(shapeOf(grid)[0], shapeOf(x)[0]) || !isFloat(grid))
    return b.refuse("the grid {0} does not fit the input {1}", describe(grid.getType()),
                    describe(x.getType()));
  StringRef mode = node.opset() < 20 ? node.choice("mode", {"bilinear", "nearest", "bicubic"})
                                     : node.choice("mode", {"linear", "nearest", "cubic"});
  mode.consume_front("bi");
  StringRef padding = node.choice("padding_mode", {"zeros", "border", "reflection"});
  bool alignsCorners = node.flag("align_corners");
  Sampler sampler = {llvm::StringSwitch<Filter>(mode)
                         .Case("nearest", Filter::Nearest)
                         .Case("linear", Filter::Linear)
                         .Default(Filter::Cubic),
                     llvm::StringSwitch<Outside>(padding)
                         .Case("zeros", Outside::Zeros)
                         .Case("border", Outside::Border)
                         .Default(alignsCorners ? Outside::MirrorAtCenter : Outside::MirrorAtEdge)};
  if (!isFloat(x) && sampler.filter != Filter::Nearest)
    return b.refuse("only the mode 'nearest' can sample {0}", describe(elementTypeOf(x)));

  auto decompose = [&](ValueRange inputs) {
    // A point lists its axes from last to first, each from -1 to 1.
    auto points = llvm::map_to_vector(llvm::seq(rank), [&](int64_t axis) {
      double size = b.fixed(shapeOf(x)[axis + 2]);
      Value point = b.map(Add, {pick(b, b.widen(inputs[1]), rank + 1, rank - 1 - axis), 1.0});
      return alignsCorners ? b.map(Mul, {point, (size - 1) / 2})
                           : b.map(Sub, {b.map(Mul, {point, size / 2}), 0.5});
    });
    Shape shape = shapeOf(grid).dropLast();
    Value y = sampler.sample(node, b, b.widen(inputs[0]), b.iota(shape, 0), points, shape);
    return b.cast(channelsSecond(b, y, rank + 2), elementTypeOf(x));
  };
  return b.composite("grid_sample", {x, grid},
                     {{"mode", b.ops().getStringAttr(mode)},
                      {"padding", b.ops().getStringAttr(padding)},
                      {"align_corners", b.ops().getBoolAttr(alignsCorners)}},
                     decompose);
}

Outputs convertAffineGrid(Node &node, Builder &b) {
  Value matrices = node.input(0);
  Sizes size = *node.integerInput(1);
  int64_t rank = std::ssize(size) - 2;
  if (rank < 1 || !isReasonable(size) || shapeOf(matrices) != Shape{size[0], rank, rank + 1})
    return b.refuse("matrices of shape {0} do not fit the size [{1}]", describe(shapeOf(matrices)),
                    llvm::iterator_range(size));
  bool alignsCorners = node.flag("align_corners");
  Sizes shape = size;
  shape.erase(shape.begin() + 1);
  shape.push_back(rank);
  auto column = [&](int64_t index) {
    return b.spread(pick(b, b.widen(matrices), 2, index), shape, {0, rank + 1});
  };
  Value grid = column(rank);
  for (int64_t axis : llvm::seq(rank)) {
    double count = size[axis + 2];
    Value index = b.cast(b.iota(size[axis + 2], 0), elementTypeOf(grid));
    Value point = alignsCorners ? b.map(Mul, {index, 2 / std::max(count - 1, 1.0)})
                                : b.map(Mul, {b.map(Add, {index, 0.5}), 2 / count});
    point = b.spread(b.map(Sub, {point, 1.0}), shape, axis + 1);
    grid = b.map(Add, {grid, b.map(Mul, {point, column(rank - 1 - axis)})});
  }
  return b.cast(grid, elementTypeOf(matrices));
}

/// Where RoiAlign samples along spatial `axis`. `shape` is [regions, bins..., samples of a bin...].
Value regionPoints(Node &node, Builder &b, const Shape &shape, int64_t axis) {
  bool isHalfPixel =
      node.opset() >= 16 && node.choice("coordinate_transformation_mode",
                                        {"half_pixel", "output_half_pixel"}) == "half_pixel";
  auto corner = [&](int64_t column) {
    Value scaled = b.map(
        Mul, {pick(b, b.widen(node.input(1)), 1, column), node.real("spatial_scale").value_or(1)});
    return b.spread(isHalfPixel ? b.map(Sub, {scaled, 0.5}) : scaled, shape, 0);
  };
  // A region is x1, y1, x2, y2.
  Value start = corner(1 - axis);
  Value length = b.map(Sub, {corner(3 - axis), start});
  if (!isHalfPixel)
    length = b.map(Max, {length, 1.0});
  auto index = [&](int64_t along) { return b.cast(b.iota(shape, along), elementTypeOf(start)); };
  Extent bins = shape[axis + 1];
  Extent samples = shape[axis + 3];
  Value bin =
      b.map(Add, {index(axis + 1), b.map(Div, {b.map(Add, {index(axis + 3), 0.5}), samples})});
  return b.map(Add, {start, b.map(Mul, {bin, b.map(Div, {length, bins})})});
}

Outputs convertRoiAlign(Node &node, Builder &b) {
  Value x = node.input(0);
  Value image = node.input(2);
  if (rankOf(x) != 4 || rankOf(image) != 1 ||
      !b.requireEqual(shapeOf(node.input(1)), Shape{shapeOf(image)[0], 4}))
    return b.refuse("images of shape {0}, regions of {1} and batch indices of {2} do not fit",
                    describe(shapeOf(x)), describe(shapeOf(node.input(1))),
                    describe(shapeOf(image)));
  int64_t samples = node.integer("sampling_ratio").value_or(0);
  if (samples < 1)
    return b.refuse("attribute 'sampling_ratio' must be positive: a number of samples that "
                    "depends on each region's size is not supported");
  Shape shape = {shapeOf(image)[0], node.integer("output_height").value_or(1),
                 node.integer("output_width").value_or(1), samples, samples};
  bool takesMax = node.choice("mode", {"avg", "max"}) == "max";

  SmallVector<Value> points;
  Value isNear = b.scalar(b.ops().getI1Type(), 1);
  for (int64_t axis : {0, 1}) {
    double size = b.fixed(shapeOf(x)[axis + 2]);
    Value point = regionPoints(node, b, shape, axis);
    isNear = b.map(And, {isNear, b.map(Eq, {point, b.clamp(point, -1, size)})});
    points.push_back(b.clamp(point, 0.0, size - 1));
  }
  Sampler sampler = {Filter::Linear, Outside::Border, takesMax ? ReduceKind::Max : ReduceKind::Sum};
  Value y = sampler.sample(node, b, b.widen(x), b.spread(image, shape, 0), points, shape);
  y = b.map(Select, {b.spread(isNear, shapeOf(y), axisRange(0, 5)), y, 0.0});
  y = takesMax ? b.reduce(ReduceKind::Max, y, {3, 4}) : b.mean(y, {3, 4});
  return b.cast(channelsSecond(b, y, 4), elementTypeOf(x));
}

/// What each tap of each window reads, as [N, offset groups, taps, positions, channels of a group].
Value sampleWindows(Node &node, Builder &b, ArrayRef<Slide> slides, int64_t groups) {
  int64_t rank = std::ssize(slides);
  Sizes imageShape = b.sizesOf(node.input(0));
  Sizes windows = perAxis(slides, &Slide::positions, perAxis(slides, &Slide::size));
  Sizes shape = {imageShape[0], groups, product(ArrayRef(windows).take_front(rank)),
                 product(ArrayRef(windows).take_back(rank))};
  Value offsets = b.reshape(b.widen(node.input(2)), {shape[0], groups, shape[2], rank, shape[3]});
  SmallVector<Value> points;
  for (auto [axis, slide] : llvm::enumerate(slides)) {
    Value tap = b.map(Mul, {b.iota(windows, axis), static_cast<double>(slide.dilation)});
    Value start = b.map(Mul, {b.iota(windows, rank + axis), static_cast<double>(slide.stride)});
    Value pixel = b.map(Sub, {b.map(Add, {start, tap}), static_cast<double>(slide.low)});
    pixel = b.cast(b.reshape(pixel, {shape[2], shape[3]}), elementTypeOf(offsets));
    points.push_back(b.map(Add, {pixel, pick(b, offsets, 3, axis)}));
  }

  imageShape[0] *= groups;
  imageShape[1] /= groups;
  Value images = b.reshape(b.widen(node.input(0)), imageShape);
  Value image = b.reshape(b.iota(imageShape[0], 0), {shape[0], groups, 1, 1});
  Value values =
      Sampler{Filter::Linear, Outside::Zeros}.sample(node, b, images, image, points, shape);
  if (Value mask = node.input(4))
    values = b.map(
        Mul, {values, b.spread(b.reshape(b.widen(mask), shape), shapeOf(values), axisRange(0, 4))});
  return values;
}

Outputs convertDeformConv(Node &node, Builder &b) {
  Sizes input = b.sizesOf(node.input(0));
  Sizes filter = b.sizesOf(node.input(1));
  int64_t groups = node.integer("group").value_or(1);
  int64_t offsetGroups = node.integer("offset_group").value_or(1);
  auto divides = [](int64_t parts, int64_t count) {
    return parts > 0 && parts <= count && count % parts == 0;
  };
  if (input.size() < 3 || filter.size() != input.size() || !divides(groups, filter[0]) ||
      groups * filter[1] != input[1] || !divides(offsetGroups, input[1]))
    return b.refuse("a filter of shape {0} in {1} groups and {2} offset groups does not fit an "
                    "input of shape {3}",
                    describe(filter), groups, offsetGroups, describe(input));
  FailureOr<Slides> slides = readSlides(node, b, ArrayRef(filter).drop_front(2));
  if (failed(slides))
    return failure();
  int64_t taps = product(ArrayRef(filter).drop_front(2));
  Sizes shape =
      perAxis(*slides, &Slide::positions, {input[0], offsetGroups * taps * std::ssize(*slides)});
  if (shapeOf(node.input(2)) != Shape(shape))
    return b.refuse("the offsets must have shape {0}, but have {1}", describe(shape),
                    describe(shapeOf(node.input(2))));

  int64_t positions = product(ArrayRef(shape).drop_front(2));
  Value columns = b.transpose(sampleWindows(node, b, *slides, offsetGroups), {0, 3, 1, 4, 2});
  columns = b.reshape(columns, {input[0], positions, groups, filter[1] * taps});
  Value rows = b.reshape(b.widen(node.input(1)), {groups, filter[0] / groups, filter[1] * taps});
  Value y = b.infer<tn::ContractOp>(rows, columns, Sizes{0}, Sizes{2}, Sizes{2}, Sizes{3});
  shape[1] = filter[0];
  y = b.reshape(b.transpose(y, {2, 0, 1, 3}), shape);
  if (Value bias = node.input(3))
    y = b.map(Add, {y, b.spread(b.widen(bias), shape, 1)});
  return b.cast(y, elementTypeOf(node.input(0)));
}

} // namespace

void addSampling(Converters &converters) {
  converters["AffineGrid"] = {2, convertAffineGrid};
  converters["DeformConv"] = {3, convertDeformConv};
  converters["GridSample"] = {2, convertGridSample};
  converters["RoiAlign"] = {3, convertRoiAlign};
}

} // namespace tenon::importer
