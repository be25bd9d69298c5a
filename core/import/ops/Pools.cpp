// Pooling. Padding becomes a `tn.pad` of its own.
#include "core/import/Converters.h"
#include "core/import/Coordinates.h"
#include "core/import/ops/Layers.h"
#include "core/import/ops/Slides.h"

#include <llvm/Support/CheckedArithmetic.h>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;
using tn::ReduceKind;

/// An average's divisor is worked out for each position along each axis.
constexpr int64_t kMostAveragedPositions = 1 << 26;

Value pool(Builder &b, ReduceKind kind, Value x, ArrayRef<Slide> slides) {
  Value padded =
      b.pad(x, perAxis(slides, &Slide::low, {0, 0}), perAxis(slides, &Slide::end, {0, 0}),
            tn::identityOf(kind, elementTypeOf(x)));
  return b.infer<tn::WindowOp>(kind, padded, perAxis(slides, &Slide::size, {1, 1}),
                               perAxis(slides, &Slide::stride, {1, 1}),
                               perAxis(slides, &Slide::dilation, {1, 1}));
}

/// Replaces each spatial axis of `x` by two: the elements of a window, and its positions.
Value unfold(Builder &b, Value x, ArrayRef<Slide> slides, TypedAttr padding) {
  x = b.pad(x, perAxis(slides, &Slide::low, {0, 0}), perAxis(slides, &Slide::end, {0, 0}), padding);
  for (auto [index, slide] : llvm::enumerate(slides)) {
    Sizes shape = {slide.size, slide.positions()};
    Value offsets = b.map(Mul, {b.iota(shape, 0), static_cast<double>(slide.dilation)});
    Value starts = b.map(Mul, {b.iota(shape, 1), static_cast<double>(slide.stride)});
    x = b.gather(x, b.map(Add, {starts, offsets}), 2 + 2 * index);
  }
  return x;
}

/// The row-major position in `x` of the first element of each window that is its maximum.
Value positionsOfMaxima(Builder &b, Value x, Value maxima, ArrayRef<Slide> slides) {
  int64_t count = product(b.sizesOf(x));
  Value positions = b.reshape(b.iota(count, 0), shapeOf(x));
  positions = unfold(b, positions, slides, b.element(elementTypeOf(positions), count));
  Value windows = unfold(b, x, slides, b.element(elementTypeOf(x), 0));
  if (b.hasFailed())
    return x;
  Sizes axes = llvm::map_to_vector(axisRange(0, std::ssize(slides)),
                                   [](int64_t index) { return 2 + 2 * index; });
  Value isBest =
      b.map(Or, {b.map(Eq, {windows, b.restore(maxima, windows, axes)}), b.isNaN(windows)});
  return b.reduce(ReduceKind::Min, b.map(Select, {isBest, positions, static_cast<double>(count)}),
                  axes);
}

/// Renumbers positions in a tensor of `shape` so that its spatial axes are column-major.
Value toColumnMajor(Builder &b, Value positions, ArrayRef<int64_t> shape) {
  Value withinPlane = b.scalar(elementTypeOf(positions), 0);
  for (double size : llvm::reverse(shape.drop_front(2))) {
    withinPlane = b.map(Add, {b.map(Mul, {withinPlane, size}), b.map(Rem, {positions, size})});
    positions = b.map(Div, {positions, size});
  }
  double planeSize = product(shape.drop_front(2));
  return b.map(Add, {b.map(Mul, {positions, planeSize}), withinPlane});
}

Outputs convertMaxPool(Node &node, Builder &b) {
  Value x = node.input(0);
  bool isColumnMajor = node.flag("storage_order");
  FailureOr<Slides> slides = readSlides(node, b);
  if (failed(slides))
    return failure();
  Value maxima = pool(b, ReduceKind::Max, x, *slides);
  if (!node.wantsOutput(1))
    return maxima;
  Value positions = positionsOfMaxima(b, x, maxima, *slides);
  return SmallVector{maxima, isColumnMajor ? toColumnMajor(b, positions, b.sizesOf(x)) : positions};
}

Outputs convertAveragePool(Node &node, Builder &b) {
  return averagePool(node, b, node.input(0));
}

/// Puts each element of the input at its position in a tensor of zeros.
Outputs convertMaxUnpool(Node &node, Builder &b) {
  Value x = node.input(0);
  Value positions = node.input(1);
  if (rankOf(x) < 3 || shapeOf(positions) != shapeOf(x))
    return b.refuse("the input {0} needs batch, channel and spatial axes, and indices of its shape",
                    describe(x.getType()));
  Sizes input = b.sizesOf(x);
  Sizes sizes = node.integers("kernel_shape").value_or(Sizes());
  checkWindowList(b, "kernel_shape", sizes, input.size() - 2, 1);
  FailureOr<Slides> slides = readExplicitSlides(node, b, ArrayRef(input).drop_front(2), sizes);
  if (failed(slides))
    return failure();
  auto covered = [](const Slide &slide) {
    return llvm::checkedMulAdd(slide.inputSize - 1, slide.stride,
                               slide.reach() - slide.low - slide.high)
        .value_or(-1);
  };
  Sizes shape = perAxis(*slides, covered, {input[0], input[1]});
  // The specification counts positions in such an output, but its own test counts them in `shape`.
  if (std::optional<Sizes> given = node.integerInput(2); given && *given != shape)
    return b.refuse("an output of {0}, where the windows cover {1}, makes the indices ambiguous",
                    describe(*given), describe(shape));

  Value zeros = b.broadcastTo(b.scalar(elementTypeOf(x), 0), shape);
  if (b.hasFailed() || failed(checkIndices(node, b, positions, product(shape))))
    return failure();
  Value rows = b.cast(b.reshape(positions, product(input)), b.ops().getI64Type());
  return b.reshape(b.infer<tn::ScatterOp>(b.reshape(zeros, {product(shape), 1}), rows,
                                          b.reshape(x, {product(input), 1}), StringAttr()),
                   shape);
}

/// The p-norm of the elements that `sum` adds up.
Outputs lpNorm(Node &node, Builder &b, function_ref<Value(Value)> sum) {
  double order = node.integer("p").value_or(2);
  if (order < 1)
    return b.refuse("attribute 'p' is {0:F0}, but must be positive", order);
  Value powers = b.map(Pow, {b.map(Abs, {b.widen(node.input(0))}), order});
  return b.cast(b.map(Pow, {sum(powers), 1 / order}), elementTypeOf(node.input(0)));
}

Outputs convertLpPool(Node &node, Builder &b) {
  FailureOr<Slides> slides = readSlides(node, b);
  if (failed(slides))
    return failure();
  return lpNorm(node, b, [&](Value x) { return pool(b, ReduceKind::Sum, x, *slides); });
}

Outputs convertGlobalLpPool(Node &node, Builder &b) {
  if (failed(node.checkHasChannels()))
    return failure();
  int64_t rank = rankOf(node.input(0));
  Shape shape = shapeOf(node.input(0)).first(2);
  shape.resize(rank, 1);
  return lpNorm(node, b, [&](Value x) {
    return b.reshape(b.reduce(ReduceKind::Sum, x, axisRange(2, rank)), shape);
  });
}

} // namespace

Value averagePool(Node &node, Builder &b, Value x) {
  FailureOr<Slides> slides = readSlides(node, b);
  if (failed(slides))
    return x;
  Value sums = pool(b, ReduceKind::Sum, b.widen(x), *slides);
  if (b.hasFailed())
    return x;

  bool includesPadding = node.flag("count_include_pad");
  Type type = elementTypeOf(sums);
  Shape positions = shapeOf(sums).dropFirst(2);
  Value divisor = b.scalar(type, 1);
  for (auto [axis, slide] : llvm::enumerate(*slides)) {
    // A window that overlaps a border counts by the size of the input.
    if (slide.low + slide.end() > 0 && (!includesPadding || slide.overhang > 0))
      b.fixed(positions[axis]);
    if (slide.positions() > kMostAveragedPositions)
      (void)b.refuse("the window has {0} positions along an axis, and at most {1} are supported",
                     slide.positions(), kMostAveragedPositions);
    if (b.hasFailed())
      return x;
    Sizes counts = slide.counts(includesPadding);
    if (!counts.empty() && llvm::all_equal(counts))
      divisor = b.map(Mul, {divisor, static_cast<double>(counts.front())});
    else
      divisor = b.map(Mul, {divisor, b.spread(b.cast(b.integers(counts), type), positions, axis)});
  }
  return b.cast(b.map(Div, {sums, divisor}), elementTypeOf(x));
}

void addPools(Converters &converters) {
  converters["AveragePool"] = {1, convertAveragePool};
  converters["GlobalLpPool"] = {1, convertGlobalLpPool};
  converters["LpPool"] = {1, convertLpPool};
  converters["MaxPool"] = {1, convertMaxPool};
  converters["MaxUnpool"] = {2, convertMaxUnpool};
}

} // namespace tenon::importer
