#include "core/import/ops/Slides.h"

using namespace mlir;

namespace tenon::importer {

void checkWindowList(Builder &b, StringRef name, ArrayRef<int64_t> values, size_t count,
                     int64_t least) {
  auto isInRange = [&](int64_t value) { return value >= least && value <= 1 << 30; };
  if (values.size() != count || !llvm::all_of(values, isInRange))
    (void)b.refuse("'{0}' is [{1}], but needs {2} numbers from {3} to 2^30", name,
                   llvm::iterator_range(values), count, least);
}

FailureOr<Slides> readExplicitSlides(Node &node, Builder &b, ArrayRef<int64_t> inputSizes,
                                     ArrayRef<int64_t> sizes) {
  auto list = [&](StringRef name, size_t count, int64_t least) {
    Sizes values = node.integers(name).value_or(Sizes(count, least));
    checkWindowList(b, name, values, count, least);
    return values;
  };
  size_t rank = inputSizes.size();
  Sizes strides = list("strides", rank, 1);
  Sizes dilations = list("dilations", rank, 1);
  Sizes pads = list("pads", 2 * rank, 0);
  if (b.hasFailed())
    return failure();
  return llvm::map_to_vector(llvm::seq(rank), [&](size_t i) {
    return Slide{inputSizes[i], sizes[i], strides[i], dilations[i], pads[i], pads[rank + i]};
  });
}

StringRef readAutoPad(Node &node, Builder &b) {
  StringRef autoPad = node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  Sizes pads = node.integers("pads").value_or(Sizes());
  if (autoPad != "NOTSET" && pads != Sizes(pads.size(), 0))
    (void)b.refuse("attributes 'auto_pad' and 'pads' cannot be used together");
  return autoPad;
}

FailureOr<Slides> readSlides(Node &node, Builder &b, ArrayRef<int64_t> filterSizes) {
  Value x = node.input(0);
  if (rankOf(x) < 3)
    return b.refuse("the input needs batch, channel and spatial axes, but is {0}",
                    describe(x.getType()));
  Sizes sizes = node.integers("kernel_shape").value_or(Sizes(filterSizes));
  checkWindowList(b, "kernel_shape", sizes, rankOf(x) - 2, 1);
  if (!filterSizes.empty() && filterSizes != ArrayRef(sizes))
    return b.refuse("attribute 'kernel_shape' is {0}, but the filter's is {1}", describe(sizes),
                    describe(filterSizes));
  StringRef autoPad = readAutoPad(node, b);
  bool roundsUp = filterSizes.empty() && node.flag("ceil_mode");
  FailureOr<Slides> slides = readExplicitSlides(node, b, shapeOf(x).dropFirst(2).bounds(), sizes);
  if (failed(slides))
    return failure();
  for (auto [slide, size] : llvm::zip_equal(*slides, shapeOf(x).dropFirst(2))) {
    // With a stride, the padding that these add depends on the size.
    if (slide.stride > 1 && (autoPad.starts_with("SAME") || roundsUp))
      b.fixed(size);
    if (autoPad.starts_with("SAME"))
      slide.padToSame(autoPad == "SAME_LOWER");
    else if (roundsUp && autoPad == "NOTSET")
      slide.roundUp();
  }
  return slides;
}

} // namespace tenon::importer
