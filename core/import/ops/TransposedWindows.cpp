// ConvTranspose and Col2Im, in which each input element adds to a window of the output.
#include "core/import/Converters.h"
#include "core/import/ops/Slides.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

/// Adds zeros after the elements along `axis`, up to `size`.
Value extend(Builder &b, Value x, int64_t axis, int64_t size) {
  if (b.hasFailed())
    return x;
  Sizes low(rankOf(x), 0);
  Sizes high = low;
  high[axis] = std::max<int64_t>(size - b.fixed(shapeOf(x)[axis]), 0);
  return b.pad(x, low, high, b.element(elementTypeOf(x), 0));
}

/// Gives `count` axes of `x`, from `first` on, the shape `sizes`.
Value reshapeAxes(Builder &b, Value x, int64_t first, int64_t count, ArrayRef<int64_t> sizes) {
  if (b.hasFailed())
    return x;
  return b.reshape(x, shapeOf(x).first(first) + sizes + shapeOf(x).dropFirst(first + count));
}

/// `count` axes: `first`, and then every other one.
Sizes alternateAxes(int64_t first, int64_t count) {
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t index) { return first + 2 * index; });
}

/// `leading`, and then the axes from `first` and from `second` in turn, `count` of each.
Sizes interleaveAxes(Sizes leading, int64_t first, int64_t second, int64_t count) {
  for (int64_t index : llvm::seq(count))
    leading.append({first + index, second + index});
  return leading;
}

Sizes join(ArrayRef<Sizes> lists) {
  Sizes joined;
  for (const Sizes &list : lists)
    joined.append(list);
  return joined;
}

/// One axis of a transposed convolution. Output `q * stride + phase` is the sum of
/// `x[q - j] * w[j * stride + phase]` over j. So each phase is a plain convolution with a shorter
/// filter, and no zeros need to go between the inputs.
struct Phases {
  /// Its padding is what the output loses.
  Slide slide;
  int64_t outputSize;

  /// Without a stride, the convolution can do the dilating.
  int64_t dilation() const { return slide.stride == 1 ? slide.dilation : 1; }
  int64_t stride() const { return slide.stride; }
  int64_t taps() const {
    return slide.stride == 1 ? slide.size : llvm::divideCeilSigned(slide.reach(), slide.stride);
  }
  int64_t border() const { return (taps() - 1) * dilation(); }
};

FailureOr<SmallVector<Phases>> readPhases(Node &node, Builder &b) {
  Sizes inputSizes = b.fixed(shapeOf(node.input(0)).dropFirst(2));
  Sizes sizes = b.fixed(shapeOf(node.input(1)).dropFirst(2));
  size_t rank = sizes.size();
  if (Sizes stated = node.integers("kernel_shape").value_or(sizes); stated != sizes)
    return b.refuse("attribute 'kernel_shape' is {0}, but the filter's is {1}", describe(stated),
                    describe(sizes));
  Sizes extras = node.integers("output_padding").value_or(Sizes(rank, 0));
  std::optional<Sizes> wanted = node.integers("output_shape");
  checkWindowList(b, "kernel_shape", sizes, rank, 1);
  checkWindowList(b, "output_padding", extras, rank, 0);
  checkWindowList(b, wanted ? "output_shape" : "the input's size", wanted.value_or(inputSizes),
                  rank, 1);
  StringRef autoPad = readAutoPad(node, b);
  FailureOr<Slides> slides = readExplicitSlides(node, b, inputSizes, sizes);
  if (failed(slides))
    return failure();

  SmallVector<Phases> axes;
  for (auto [index, slide] : llvm::enumerate(*slides)) {
    int64_t full = (slide.inputSize - 1) * slide.stride + slide.reach() + extras[index];
    int64_t size = full - slide.low - slide.high;
    if (wanted || autoPad.starts_with("SAME")) {
      size = wanted ? (*wanted)[index] : slide.inputSize * slide.stride;
      slide.splitPadding(full - size, autoPad != "SAME_UPPER");
    }
    if (size < 0)
      return b.refuse("the pads remove more than all of axis {0}", index + 2);
    axes.push_back({slide, size});
  }
  return axes;
}

/// Splits `axis` of a filter into its taps, reversed, and its phases.
Value splitPhases(Builder &b, Value filter, int64_t axis, const Phases &phases) {
  const Slide &slide = phases.slide;
  if (slide.dilation != phases.dilation()) {
    filter = extend(b, reshapeAxes(b, filter, axis, 1, {slide.size, 1}), axis + 1, slide.dilation);
    filter = reshapeAxes(b, filter, axis, 2, slide.size * slide.dilation);
    filter = b.slice(filter, axis, 0, slide.reach());
  }
  filter = extend(b, filter, axis, phases.taps() * slide.stride);
  filter = reshapeAxes(b, filter, axis, 1, {phases.taps(), slide.stride});
  return b.slice(filter, axis, phases.taps() - 1, phases.taps(), -1);
}

/// From [C, O/groups, spatial...] to [taps..., C/groups, O * phases].
Value phaseFilter(Builder &b, Value filter, ArrayRef<Phases> axes, int64_t groups) {
  int64_t rank = std::ssize(axes);
  Sizes shape = b.sizesOf(filter);
  filter = reshapeAxes(b, filter, 0, 1, {groups, shape[0] / groups});
  int64_t outputs = groups * shape[1];
  for (auto [index, phases] : llvm::enumerate(axes)) {
    filter = splitPhases(b, filter, 3 + 2 * index, phases);
    outputs = llvm::SaturatingMultiply<uint64_t>(outputs, phases.stride());
  }
  filter = b.transpose(filter, join({alternateAxes(3, rank), {1, 0, 2}, alternateAxes(4, rank)}));
  return reshapeAxes(b, filter, rank + 1, rank + 2, outputs);
}

Outputs convertConvTranspose(Node &node, Builder &b) {
  Value x = node.input(0);
  Value filter = node.input(1);
  int64_t groups = node.integer("group").value_or(1);
  Sizes sizes = b.sizesOf(filter);
  if (rankOf(x) < 3 || rankOf(filter) != rankOf(x) || shapeOf(x)[1] != sizes[0] || groups < 1 ||
      groups > sizes[0] || sizes[0] % groups != 0)
    return b.refuse("a filter of shape {0} in {1} groups does not fit an input of shape {2}",
                    describe(shapeOf(filter)), groups, describe(shapeOf(x)));
  FailureOr<SmallVector<Phases>> axes = readPhases(node, b);
  if (failed(axes))
    return failure();
  auto each = [&](auto member) {
    return llvm::map_to_vector(*axes, [&](const Phases &axis) { return (axis.*member)(); });
  };

  int64_t rank = std::ssize(*axes);
  int64_t channels = groups * sizes[1];
  Sizes borders = join({{0}, each(&Phases::border), {0}});
  x = b.pad(b.transpose(x, join({{0}, axisRange(2, rank + 2), {1}})), borders, borders,
            b.element(elementTypeOf(x), 0));
  Value y = b.infer<tn::ConvolveOp>(x, phaseFilter(b, filter, *axes, groups), Sizes(rank, 1),
                                    each(&Phases::dilation), groups);
  y = reshapeAxes(b, y, rank + 1, 1, join({{channels}, each(&Phases::stride)}));
  y = b.transpose(y, interleaveAxes({0, rank + 1}, 1, rank + 2, rank));
  for (auto [index, phases] : llvm::enumerate(*axes)) {
    const Slide &slide = phases.slide;
    int64_t axis = index + 2;
    y = reshapeAxes(b, y, axis, 2, (slide.inputSize + phases.border()) * slide.stride);
    y = b.slice(extend(b, y, axis, slide.low + phases.outputSize), axis, slide.low,
                phases.outputSize);
  }
  if (Value bias = node.input(2))
    y = b.map(Add, {y, b.spread(bias, shapeOf(y), 1)});
  return y;
}

/// Replaces `axis` and the next, a window's elements and its positions, by the axis that it slid
/// along. Each element there gathers what lay on it.
Value overlapAndAdd(Builder &b, Value x, int64_t axis, const Slide &slide) {
  Sizes shape = {slide.size, slide.inputSize};
  double stride = slide.stride;
  double positions = slide.positions();
  Value element = b.iota(shape, 0);
  Value start = b.map(Sub, {b.map(Add, {b.iota(shape, 1), static_cast<double>(slide.low)}),
                            b.map(Mul, {element, static_cast<double>(slide.dilation)})});
  Value position = b.map(Div, {start, stride});
  Value exists = b.map(Eq, {b.map(Mul, {b.clamp(position, 0, positions - 1), stride}), start});
  Value index =
      b.map(Select, {exists, b.map(Add, {b.map(Mul, {element, positions}), position}), -1.0});

  // The index -1 finds a zero that is added at the end.
  int64_t count = slide.size * slide.positions();
  x = extend(b, reshapeAxes(b, x, axis, 2, count), axis, count + 1);
  return b.reduce(tn::ReduceKind::Sum, b.infer<tn::GatherOp>(x, index, axis), axis);
}

Outputs convertCol2Im(Node &node, Builder &b) {
  Value x = node.input(0);
  Sizes image = *node.integerInput(1);
  Sizes block = *node.integerInput(2);
  int64_t rank = std::ssize(image);
  checkWindowList(b, "image_shape", image, rank, 1);
  checkWindowList(b, "block_shape", block, rank, 1);
  FailureOr<Slides> slides = readExplicitSlides(node, b, image, block);
  if (failed(slides))
    return failure();
  Sizes positions = perAxis(*slides, &Slide::positions);
  Sizes shape = b.sizesOf(x);
  if (shape.size() != 3 || !isReasonable(join({block, positions})) ||
      shape[1] % product(block) != 0 || shape[2] != product(positions))
    return b.refuse("an input of shape {0} does not hold blocks of {1} at {2} positions",
                    describe(shape), describe(block), describe(positions));

  Value y = b.reshape(b.widen(x), join({{shape[0], shape[1] / product(block)}, block, positions}));
  y = b.transpose(y, interleaveAxes({0, 1}, 2, rank + 2, rank));
  for (auto [index, slide] : llvm::enumerate(*slides))
    y = overlapAndAdd(b, y, index + 2, slide);
  return b.cast(y, elementTypeOf(x));
}

} // namespace

void addTransposedWindows(Converters &converters) {
  converters["Col2Im"] = {3, convertCol2Im};
  converters["ConvTranspose"] = {2, convertConvTranspose};
}

} // namespace tenon::importer
