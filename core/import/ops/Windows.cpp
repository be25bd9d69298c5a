// Convolution. Padding becomes a `tn.pad` of its own.
#include "core/import/Converters.h"
#include "core/import/ops/Layers.h"
#include "core/import/ops/Slides.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

Outputs convertConv(Node &node, Builder &b) {
  return convolve(node, b, node.input(0), node.input(1), node.input(2));
}

} // namespace

Value convolve(Node &node, Builder &b, Value x, Value filter, Value bias) {
  int64_t rank = rankOf(x);
  if (rank < 3 || rankOf(filter) != rank) {
    (void)b.refuse("the input and the filter need one rank of at least 3, but are {0} and {1}",
                   describe(x.getType()), describe(filter.getType()));
    return x;
  }
  FailureOr<Slides> slides = readSlides(node, b, b.fixed(shapeOf(filter).dropFirst(2)));
  if (failed(slides))
    return x;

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
  if (bias)
    y = b.map(Add, {y, b.spread(bias, shapeOf(y), rank - 1)});
  return b.transpose(y, around({0, rank - 1}, 1, rank - 1, {}));
}

void addWindows(Converters &converters) {
  converters["Conv"] = {2, convertConv};
}

} // namespace tenon::importer
