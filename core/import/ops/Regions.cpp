// Ops that divide regions of images into a grid of bins, and pool each bin.
#include "core/import/Converters.h"
#include "core/import/Coordinates.h"
#include "core/import/ops/Sampler.h"

#include <array>
#include <limits>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;
using tn::ReduceKind;

/// The bins of all regions along one spatial axis, in pixels.
struct Bins {
  /// As [regions, bins].
  Value starts;
  Value lengths;
  /// The image's size.
  int64_t pixels;
};

/// Along the images' height, and along their width.
using Grid = std::array<Bins, 2>;

Value realIota(Builder &b, const Shape &shape, int64_t axis, Value like) {
  return b.cast(b.iota(shape, axis), elementTypeOf(like));
}

/// A region is x1, y1, x2, y2.
Bins alignedBins(Node &node, Builder &b, int64_t axis, int64_t count) {
  bool isHalfPixel =
      node.opset() >= 16 && node.choice("coordinate_transformation_mode",
                                        {"half_pixel", "output_half_pixel"}) == "half_pixel";
  Value corners = b.map(Mul, {b.widen(node.input(1)), node.real("spatial_scale").value_or(1)});
  if (isHalfPixel)
    corners = b.map(Sub, {corners, 0.5});
  Value start = b.slice(corners, 1, 1 - axis, 1);
  Value length = b.map(Sub, {b.slice(corners, 1, 3 - axis, 1), start});
  if (!isHalfPixel)
    length = b.map(Max, {length, 1.0});

  Shape shape = {shapeOf(node.input(1))[0], count};
  Value lengths = b.broadcastTo(b.map(Div, {length, Extent(count)}), shape);
  return {b.map(Add, {start, b.map(Mul, {realIota(b, shape, 1, lengths), lengths})}), lengths,
          b.fixed(shapeOf(node.input(0))[axis + 2])};
}

/// A sample that is more than a pixel outside the image counts as 0.
Value isNearImage(Builder &b, Value points, const Bins &bins) {
  return b.map(Eq, {points, b.clamp(points, -1.0, Extent(bins.pixels))});
}

Value clampToImage(Builder &b, Value points, const Bins &bins) {
  return b.clamp(points, 0.0, Extent(bins.pixels - 1));
}

/// Pools `samples` by `samples` points of each bin, and gives [regions, bins..., channels].
Value poolSamples(Node &node, Builder &b, const Grid &grid, const Shape &bins, int64_t samples,
                  bool takesMax) {
  Shape shape = bins + Shape{samples, samples};
  SmallVector<Value> points;
  Value isNear = b.scalar(b.ops().getI1Type(), 1);
  for (int64_t axis : {0, 1}) {
    Value lengths = b.spread(grid[axis].lengths, shape, {0, axis + 1});
    Value middles = b.map(Add, {realIota(b, shape, axis + 3, lengths), 0.5});
    Value point = b.map(Add, {b.spread(grid[axis].starts, shape, {0, axis + 1}),
                              b.map(Div, {b.map(Mul, {middles, lengths}), Extent(samples)})});
    isNear = b.map(And, {isNear, isNearImage(b, point, grid[axis])});
    points.push_back(clampToImage(b, point, grid[axis]));
  }
  Sampler sampler = {Filter::Linear, Outside::Border, takesMax ? ReduceKind::Max : ReduceKind::Sum};
  Value y = sampler.sample(node, b, b.widen(node.input(0)), b.spread(node.input(2), shape, 0),
                           points, shape);
  y = b.map(Select, {b.spread(isNear, shapeOf(y), axisRange(0, 5)), y, 0.0});
  return takesMax ? b.reduce(ReduceKind::Max, y, {3, 4}) : b.mean(y, {3, 4});
}

/// What each pixel adds to the mean of a bin, as [regions, bins, pixels]. A bin has as many samples
/// as pixels, rounded up. Those are over half a pixel apart, which limits how many meet the image.
Value adaptiveWeights(Builder &b, const Bins &bins) {
  Value counts = b.map(Ceil, {bins.lengths});
  Value divisors = b.map(Max, {counts, 1.0});
  Value steps = b.map(Div, {bins.lengths, divisors});
  Value skipped = b.map(Floor, {b.map(Div, {b.map(Sub, {-2.0, bins.starts}), steps})});
  skipped = b.map(Select, {b.map(Gt, {counts, 1.0}), b.map(Max, {skipped, 0.0}), 0.0});

  // The samples lie along a new first axis.
  Shape shape = Shape(2 * bins.pixels + 8) + shapeOf(counts);
  Value indices = b.map(Add, {realIota(b, shape, 0, counts), skipped});
  Value points = b.map(Add, {bins.starts, b.map(Mul, {b.map(Add, {indices, 0.5}), steps})});
  Value isCounted = b.map(And, {b.map(Lt, {indices, counts}), isNearImage(b, points, bins)});
  Value shares = b.map(Select, {isCounted, b.map(Div, {1.0, divisors}), 0.0});

  shape.push_back(bins.pixels);
  Value distances = b.map(Sub, {b.spread(clampToImage(b, points, bins), shape, {0, 1, 2}),
                                realIota(b, shape, 3, points)});
  Value weights = b.map(Max, {b.map(Sub, {1.0, b.map(Abs, {distances})}), 0.0});
  return b.reduce(ReduceKind::Sum, b.map(Mul, {weights, b.spread(shares, shape, {0, 1, 2})}), 0);
}

/// Whether each element of `shape`, which is [regions, bins, images, ...], is in its region's
/// image.
Value isInImage(Builder &b, Value image, const Shape &shape) {
  return b.map(Eq, {b.spread(b.cast(image, b.ops().getI64Type()), shape, 0), b.iota(shape, 2)});
}

/// The number of samples differs by region. But a mean of bilinear samples is linear along each
/// axis, so it is two products. Gives [regions, bins..., channels].
Value averageAdaptively(Node &node, Builder &b, const Grid &grid) {
  Value images = b.widen(node.input(0));
  Shape shape = shapeOf(grid[0].starts) + Shape{shapeOf(images)[0], grid[0].pixels};
  if (failed(checkIndices(node, b, node.input(2), shape[2].bound())))
    return images;
  Value rowWeights = b.map(Select, {isInImage(b, node.input(2), shape),
                                    b.spread(adaptiveWeights(b, grid[0]), shape, {0, 1, 3}), 0.0});
  Value rows = b.contract(rowWeights, images, {}, {}, {2, 3}, {0, 2});
  return b.transpose(b.contract(rows, adaptiveWeights(b, grid[1]), 0, 0, 3, 2), {0, 1, 3, 2});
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
  bool takesMax = node.choice("mode", {"avg", "max"}) == "max";
  if (samples < (takesMax ? 1 : 0))
    return b.refuse("attribute 'sampling_ratio' is {0}, but must be positive, or 0 in the mode "
                    "'avg'",
                    samples);
  int64_t height = node.integer("output_height").value_or(1);
  int64_t width = node.integer("output_width").value_or(1);
  Grid grid = {alignedBins(node, b, 0, height), alignedBins(node, b, 1, width)};
  if (b.hasFailed())
    return failure();
  Value y = samples == 0
                ? averageAdaptively(node, b, grid)
                : poolSamples(node, b, grid, {shapeOf(image)[0], height, width}, samples, takesMax);
  return b.cast(b.moveAxis(y, 3, 1), elementTypeOf(x));
}

/// Whether each pixel along `axis` is in each bin, as [regions, bins, pixels]. A region is its
/// image and then x1, y1, x2, y2, whose last pixels belong to it.
Value pixelsOfBins(Node &node, Builder &b, int64_t axis, int64_t count) {
  Shape shape = {shapeOf(node.input(1))[0], count, shapeOf(node.input(0))[axis + 2]};
  auto corner = [&](int64_t column) {
    Value scaled = b.map(
        Mul, {b.pick(b.widen(node.input(1)), 1, column), node.real("spatial_scale").value_or(1)});
    Value size = b.map(Floor, {b.map(Add, {b.map(Abs, {scaled}), 0.5})});
    return b.spread(b.map(Select, {b.map(Lt, {scaled, 0.0}), b.map(Neg, {size}), size}), shape, 0);
  };
  Value start = corner(2 - axis);
  Value length = b.map(Max, {b.map(Add, {b.map(Sub, {corner(4 - axis), start}), 1.0}), 1.0});
  Value step = b.map(Div, {length, Extent(count)});
  Value bin = realIota(b, shape, 1, start);
  Value offset = b.map(Sub, {realIota(b, shape, 2, start), start});
  Value end = b.map(Ceil, {b.map(Mul, {b.map(Add, {bin, 1.0}), step})});
  return b.map(And, {b.map(Ge, {offset, b.map(Floor, {b.map(Mul, {bin, step})})}),
                     b.map(Lt, {offset, end})});
}

Outputs convertMaxRoiPool(Node &node, Builder &b) {
  constexpr double kNoPixel = -std::numeric_limits<double>::infinity();
  Value x = node.input(0);
  Value regions = node.input(1);
  Sizes bins = node.integers("pooled_shape").value_or(Sizes());
  if (rankOf(x) != 4 || rankOf(regions) != 2 || shapeOf(regions)[1] != 5 || bins.size() != 2 ||
      !isFloat(x))
    return b.refuse("the images {0}, regions of shape {1} and bins of shape {2} do not fit",
                    describe(x.getType()), describe(shapeOf(regions)), describe(bins));
  Value isInRow = pixelsOfBins(node, b, 0, bins[0]);
  Value isInColumn = pixelsOfBins(node, b, 1, bins[1]);

  // First [regions, bins, N, C, H, W] over N and H, and then [regions, C, bins..., W] over W.
  Shape shape = Shape{shapeOf(regions)[0], bins[0]} + shapeOf(x);
  Value isIn =
      b.map(And, {isInImage(b, b.pick(regions, 1, 0), shape), b.spread(isInRow, shape, {0, 1, 4})});
  Value rows = b.reduce(ReduceKind::Max, b.map(Select, {isIn, x, kNoPixel}), {2, 4});
  shape = {shape[0], shape[3], bins[0], bins[1], shape[5]};
  rows = b.spread(b.transpose(rows, {0, 2, 1, 3}), shape, {0, 1, 2, 4});
  Value y = b.reduce(ReduceKind::Max,
                     b.map(Select, {b.spread(isInColumn, shape, {0, 3, 4}), rows, kNoPixel}), 4);
  return b.map(Select, {b.map(Eq, {y, kNoPixel}), 0.0, y});
}

} // namespace

void addRegions(Converters &converters) {
  converters["MaxRoiPool"] = {2, convertMaxRoiPool};
  converters["RoiAlign"] = {3, convertRoiAlign};
}

} // namespace tenon::importer
