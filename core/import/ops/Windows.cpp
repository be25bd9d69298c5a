// Convolution and pooling. Padding becomes a `tn.pad` of its own.
#include "core/import/Converters.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;
using tn::ReduceKind;

/// Keeps the arithmetic on a window's sizes from overflowing.
constexpr int64_t kLargestWindowNumber = int64_t{1} << 30;

/// How a window moves along one spatial axis.
struct Slide {
  int64_t inputSize;
  int64_t size;
  int64_t stride;
  int64_t dilation;
  int64_t low;
  int64_t high;
  /// Padding after `high` that only lets the last window of `ceil_mode` fit.
  int64_t overhang = 0;

  int64_t reach() const { return (size - 1) * dilation + 1; }
  int64_t end() const { return high + overhang; }
  /// How far the window can move.
  int64_t travel() const { return low + inputSize + end() - reach(); }

  /// Pads so that there are ceil(inputSize / stride) positions.
  void padToSame(bool extraGoesLow) {
    int64_t positions = llvm::divideCeilSigned(inputSize, stride);
    int64_t total = std::max<int64_t>((positions - 1) * stride + reach() - inputSize, 0);
    low = (total + (extraGoesLow ? 1 : 0)) / 2;
    high = total - low;
  }

  /// Adds a last, partial window, and drops the last if it starts after the input.
  void roundUp() {
    int64_t lastStart = llvm::divideCeilSigned(travel(), stride) * stride;
    if (lastStart >= low + inputSize)
      lastStart -= stride;
    int64_t neededEnd = std::max<int64_t>(lastStart + reach() - low - inputSize, 0);
    high = std::min(high, neededEnd);
    overhang = neededEnd - high;
  }

  /// For each position, how many of the window's elements an average counts.
  Sizes counts(bool includesPadding) const {
    int64_t first = includesPadding ? 0 : low;
    int64_t limit = low + inputSize + (includesPadding ? high : 0);
    Sizes counts;
    for (int64_t start = 0; start <= travel(); start += stride) {
      auto tapsBefore = [&](int64_t position) {
        return std::clamp<int64_t>(llvm::divideCeilSigned(position - start, dilation), 0, size);
      };
      counts.push_back(tapsBefore(limit) - tapsBefore(first));
    }
    return counts;
  }
};

using Slides = SmallVector<Slide>;

/// One number for each axis of a tensor: `before`, then `member` of each slide, then `after`.
template <typename Member>
Sizes perAxis(ArrayRef<Slide> slides, Member member, Sizes before = {}, Sizes after = {}) {
  for (const Slide &slide : slides)
    before.push_back(std::invoke(member, slide));
  before.append(after);
  return before;
}

/// `filterSizes` is empty for pooling, which has only the attribute `kernel_shape`.
FailureOr<Slides> readSlides(Node &node, Builder &b, ArrayRef<int64_t> filterSizes = {}) {
  Value x = node.input(0);
  if (rankOf(x) < 3)
    return b.refuse("the input needs batch, channel and spatial axes, but is {0}",
                    describe(x.getType()));
  size_t rank = rankOf(x) - 2;
  auto list = [&](StringRef name, Sizes fallback, size_t count, int64_t least) {
    Sizes values = node.integers(name).value_or(fallback);
    auto isInRange = [&](int64_t value) { return value >= least && value <= kLargestWindowNumber; };
    if (values.size() != count || !llvm::all_of(values, isInRange))
      (void)b.refuse("attribute '{0}' is [{1}], but needs {2} numbers from {3} to 2^30", name,
                     llvm::iterator_range(values), count, least);
    return values;
  };
  Sizes sizes = list("kernel_shape", Sizes(filterSizes), rank, 1);
  Sizes strides = list("strides", Sizes(rank, 1), rank, 1);
  Sizes dilations = list("dilations", Sizes(rank, 1), rank, 1);
  Sizes pads = list("pads", Sizes(2 * rank, 0), 2 * rank, 0);
  StringRef autoPad = node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  bool roundsUp = filterSizes.empty() && node.flag("ceil_mode");
  if (b.hasFailed())
    return failure();
  if (!filterSizes.empty() && filterSizes != ArrayRef(sizes))
    return b.refuse("attribute 'kernel_shape' is {0}, but the filter's is {1}", describe(sizes),
                    describe(filterSizes));
  if (autoPad != "NOTSET" && pads != Sizes(2 * rank, 0))
    return b.refuse("attributes 'auto_pad' and 'pads' cannot be used together");

  Slides slides;
  for (size_t i = 0; i < rank; ++i) {
    Slide slide{shapeOf(x)[i + 2], sizes[i], strides[i], dilations[i], pads[i], pads[rank + i]};
    if (autoPad.starts_with("SAME"))
      slide.padToSame(autoPad == "SAME_LOWER");
    else if (roundsUp && autoPad == "NOTSET")
      slide.roundUp();
    slides.push_back(slide);
  }
  return slides;
}

Outputs convertConv(Node &node, Builder &b) {
  Value x = node.input(0);
  Value filter = node.input(1);
  int64_t rank = rankOf(x);
  if (rank < 3 || rankOf(filter) != rank)
    return b.refuse("the input and the filter need one rank of at least 3, but are {0} and {1}",
                    describe(x.getType()), describe(filter.getType()));
  FailureOr<Slides> slides = readSlides(node, b, shapeOf(filter).drop_front(2));
  if (failed(slides))
    return failure();

  auto around = [](Sizes before, int64_t first, int64_t end, ArrayRef<int64_t> after) {
    before.append(axisRange(first, end));
    llvm::append_range(before, after);
    return before;
  };
  x = b.pad(b.transpose(x, around({0}, 2, rank, {1})), perAxis(*slides, &Slide::low, {0}, {0}),
            perAxis(*slides, &Slide::high, {0}, {0}), b.element(elementTypeOf(x), 0));
  Value y = b.infer<tn::ConvolveOp>(
      x, b.transpose(filter, around({}, 2, rank, {1, 0})), perAxis(*slides, &Slide::stride),
      perAxis(*slides, &Slide::dilation), node.integer("group").value_or(1));
  if (Value bias = node.input(2))
    y = b.map(Add, {y, b.spread(bias, shapeOf(y), rank - 1)});
  return b.transpose(y, around({0, rank - 1}, 1, rank - 1, {}));
}

Value pool(Builder &b, ReduceKind kind, Value x, ArrayRef<Slide> slides) {
  Value padded =
      b.pad(x, perAxis(slides, &Slide::low, {0, 0}), perAxis(slides, &Slide::end, {0, 0}),
            tn::identityOf(kind, elementTypeOf(x)));
  return b.infer<tn::WindowOp>(kind, padded, perAxis(slides, &Slide::size, {1, 1}),
                               perAxis(slides, &Slide::stride, {1, 1}),
                               perAxis(slides, &Slide::dilation, {1, 1}));
}

Outputs convertMaxPool(Node &node, Builder &b) {
  // This concerns only the output of indices.
  node.ignore("storage_order");
  FailureOr<Slides> slides = readSlides(node, b);
  if (failed(slides))
    return failure();
  return pool(b, ReduceKind::Max, node.input(0), *slides);
}

Outputs convertAveragePool(Node &node, Builder &b) {
  FailureOr<Slides> slides = readSlides(node, b);
  if (failed(slides))
    return failure();
  Value sums = pool(b, ReduceKind::Sum, b.widen(node.input(0)), *slides);
  if (b.hasFailed())
    return failure();

  bool includesPadding = node.flag("count_include_pad");
  Type type = elementTypeOf(sums);
  ArrayRef<int64_t> positions = shapeOf(sums).drop_front(2);
  Value divisor = b.scalar(type, 1);
  for (auto [axis, slide] : llvm::enumerate(*slides)) {
    Sizes counts = slide.counts(includesPadding);
    if (!counts.empty() && llvm::all_equal(counts))
      divisor = b.map(Mul, {divisor, static_cast<double>(counts.front())});
    else
      divisor = b.map(Mul, {divisor, b.spread(b.cast(b.integers(counts), type), positions, axis)});
  }
  return b.cast(b.map(Div, {sums, divisor}), elementTypeOf(node.input(0)));
}

} // namespace

void addWindows(Converters &converters) {
  converters["AveragePool"] = {1, convertAveragePool};
  converters["Conv"] = {2, convertConv};
  converters["MaxPool"] = {1, convertMaxPool};
}

} // namespace tenon::importer
