// Ops that read an image between its pixels, at points that are known only at run time.
#include "core/import/Converters.h"
#include "core/import/ops/Sampler.h"
#include "core/import/ops/Slides.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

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
      Value point = b.map(Add, {b.pick(b.widen(inputs[1]), rank + 1, rank - 1 - axis), 1.0});
      return alignsCorners ? b.map(Mul, {point, (size - 1) / 2})
                           : b.map(Sub, {b.map(Mul, {point, size / 2}), 0.5});
    });
    Shape shape = shapeOf(grid).dropLast();
    Value y = sampler.sample(node, b, b.widen(inputs[0]), b.iota(shape, 0), points, shape);
    return b.cast(b.moveAxis(y, rank + 1, 1), elementTypeOf(x));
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
    return b.spread(b.pick(b.widen(matrices), 2, index), shape, {0, rank + 1});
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
    points.push_back(b.map(Add, {pixel, b.pick(offsets, 3, axis)}));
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
}

} // namespace tenon::importer
