#include "core/import/mlir/LoopViews.h"

using namespace mlir;

namespace tenon::importer {
namespace {

/// `offset` plus each loop's index times its step.
struct LinearIndex {
  int64_t offset = 0;
  /// The loops that it has, and their steps.
  SmallVector<std::pair<int64_t, int64_t>> terms;
};

std::optional<LinearIndex> linearIndexOf(AffineExpr index, size_t loopCount) {
  bool divides = false;
  index.walk([&](AffineExpr part) {
    divides |= isa<AffineBinaryOpExpr>(part) && part.getKind() > AffineExprKind::Mul;
  });
  if (divides || !index.isPureAffine())
    return std::nullopt;
  const AffineMap map = AffineMap::get(loopCount, 0, index);
  Sizes point(loopCount, 0);
  LinearIndex linear{map.compose(point).front()};
  for (auto [loop, coordinate] : llvm::enumerate(point)) {
    coordinate = 1;
    if (const int64_t step = map.compose(point).front() - linear.offset)
      linear.terms.emplace_back(loop, step);
    coordinate = 0;
  }
  return linear;
}

/// The lowest and the highest element that it reads.
std::pair<int64_t, int64_t> reachOf(const LinearIndex &index, const IterationSpace &space) {
  std::pair reach(index.offset, index.offset);
  for (auto [loop, step] : index.terms)
    (step < 0 ? reach.first : reach.second) += step * (space.ranges[loop] - 1);
  return reach;
}

Sizes filter(ArrayRef<int64_t> loops, function_ref<bool(int64_t)> keeps) {
  return llvm::filter_to_vector(loops, keeps);
}

template <typename... Lists>
Sizes join(const Lists &...lists) {
  Sizes all;
  (all.append(lists), ...);
  return all;
}

} // namespace

Sizes IterationSpace::rangesOf(ArrayRef<int64_t> loops) const {
  return llvm::map_to_vector(loops, [&](int64_t loop) { return ranges[loop]; });
}

Sizes LoopView::axesOf(ArrayRef<int64_t> some) const {
  return llvm::map_to_vector(
      some, [&](int64_t loop) -> int64_t { return llvm::find(loops, loop) - loops.begin(); });
}

Value LoopView::spread(Builder &b, const IterationSpace &space, ArrayRef<int64_t> all) const {
  const Sizes own = filter(all, [&](int64_t loop) { return has(loop); });
  const Value ordered = own == loops ? tensor : b.transpose(tensor, axesOf(own));
  return b.spread(ordered, space.rangesOf(all), LoopView{{}, Sizes(all)}.axesOf(own));
}

std::optional<LoopView> viewOf(Builder &b, Value tensor, AffineMap map,
                               const IterationSpace &space) {
  const Sizes sizes = b.sizesOf(tensor);
  LoopView view{tensor};
  bool isSliced = true;
  llvm::SmallDenseSet<int64_t> used;
  for (auto [expression, size] : llvm::zip_equal(map.getResults(), sizes)) {
    std::optional<LinearIndex> index = linearIndexOf(expression, space.ranges.size());
    const auto [lowest, highest] = index ? reachOf(*index, space) : std::pair<int64_t, int64_t>();
    if (lowest < 0 || highest >= size || (isa<AffineDimExpr>(expression) && highest + 1 != size))
      (void)b.refuse("the loops read {0} to {1} of an axis of {2}", lowest, highest,
                     describe(tensor.getType()));
    auto isNew = [&](auto term) { return used.insert(term.first).second; };
    isSliced &= index && index->terms.size() <= 2 && llvm::all_of(index->terms, isNew);
    if (!isSliced || b.hasFailed())
      continue;

    const int64_t axis = std::ssize(view.loops);
    auto &terms = index->terms;
    if (terms.empty()) {
      view.tensor = b.pick(view.tensor, axis, index->offset);
      continue;
    }
    if (space.isReduced(terms.front().first))
      std::ranges::reverse(terms);
    const auto [loop, step] = terms.front();
    view.loops.push_back(loop);
    if (terms.size() == 1) {
      view.tensor = b.slice(view.tensor, axis, index->offset, space.ranges[loop], step);
      continue;
    }
    const auto [tapLoop, dilation] = terms.back();
    isSliced = !space.isReduced(loop) && space.isReduced(tapLoop) && step > 0 && dilation > 0;
    view.tensor = b.slice(view.tensor, axis, lowest, highest - lowest + 1);
    view.windows.push_back({axis, step, tapLoop, dilation});
  }
  return isSliced && !b.hasFailed() ? std::optional(view) : std::nullopt;
}

std::optional<LoopView> contractViews(Builder &b, const LoopView &lhs, const LoopView &rhs,
                                      const IterationSpace &space) {
  auto isInBoth = [&](int64_t loop) { return lhs.has(loop) && rhs.has(loop); };
  if (!lhs.windows.empty() || !rhs.windows.empty() || !llvm::all_of(space.reduced, isInBoth))
    return std::nullopt;
  const Sizes batch = filter(space.parallel, isInBoth);
  const Value result = b.contract(lhs.tensor, rhs.tensor, lhs.axesOf(batch), rhs.axesOf(batch),
                                  lhs.axesOf(space.reduced), rhs.axesOf(space.reduced));
  return LoopView{result, join(batch, filter(lhs.loops, std::not_fn(isInBoth)),
                               filter(rhs.loops, std::not_fn(isInBoth)))};
}

std::optional<LoopView> convolveViews(Builder &b, const LoopView &input, const LoopView &kernel,
                                      const IterationSpace &space) {
  Sizes places, taps, strides, dilations, spans;
  for (const LoopView::Window &window : input.windows) {
    places.push_back(input.loops[window.axis]);
    taps.push_back(window.tapLoop);
    strides.push_back(window.stride);
    dilations.push_back(window.dilation);
    spans.push_back(b.sizesOf(input.tensor)[window.axis]);
  }
  auto isInKernel = [&](int64_t loop) { return kernel.has(loop); };
  const Sizes channels = filter(space.reduced, [&](int64_t loop) { return input.has(loop); });
  if (places.empty() || !kernel.windows.empty() || llvm::any_of(places, isInKernel) ||
      !llvm::all_of(space.reduced, isInKernel) ||
      channels.size() + taps.size() != space.reduced.size())
    return std::nullopt;

  const Sizes groups =
      filter(space.parallel, [&](int64_t loop) { return input.has(loop) && kernel.has(loop); });
  const Sizes outputs =
      filter(space.parallel, [&](int64_t loop) { return !input.has(loop) && kernel.has(loop); });
  const Sizes batch = filter(input.loops, [&](int64_t loop) {
    return !kernel.has(loop) && !llvm::is_contained(places, loop);
  });
  auto count = [&](const auto &...lists) { return Sizes{product(space.rangesOf(join(lists...)))}; };
  const Value x =
      b.reshape(b.transpose(input.tensor, input.axesOf(join(batch, places, groups, channels))),
                join(count(batch), spans, count(groups, channels)));
  const Value w =
      b.reshape(b.transpose(kernel.tensor, kernel.axesOf(join(taps, channels, groups, outputs))),
                join(space.rangesOf(taps), count(channels), count(groups, outputs)));
  const Sizes loops = join(batch, places, groups, outputs);
  const Value result = b.infer<tn::ConvolveOp>(x, w, strides, dilations, count(groups).front());
  return LoopView{b.reshape(result, space.rangesOf(loops)), loops};
}

std::optional<LoopView> poolView(Builder &b, tn::ReduceKind kind, const LoopView &input,
                                 const IterationSpace &space) {
  if (input.windows.size() != space.reduced.size())
    return std::nullopt;
  Sizes sizes(input.loops.size(), 1);
  Sizes strides = sizes;
  Sizes dilations = sizes;
  for (const LoopView::Window &window : input.windows) {
    sizes[window.axis] = space.ranges[window.tapLoop];
    strides[window.axis] = window.stride;
    dilations[window.axis] = window.dilation;
  }
  return LoopView{b.infer<tn::WindowOp>(kind, input.tensor, sizes, strides, dilations),
                  input.loops};
}

} // namespace tenon::importer
