#include "core/schedule/Instruction.h"

#include "core/tn/Types.h"

#include <numeric>

using namespace mlir;

namespace tenon {
namespace {

using Axes = decltype(Instruction::axes);
using Axis = Instruction::Axis;
using Buffer = Dataflow::Buffer;
using Step = Dataflow::Step;

/// No element is wider, so buffers that are aligned to it can follow each other in any order.
constexpr uint64_t kLeastAlignment = sizeof(int64_t);

const Window *windowMovedBy(const Buffer &buffer, unsigned loop) {
  const auto *found =
      llvm::find_if(buffer.windows, [&](const Window &window) { return window.steps[loop] != 0; });
  return found == buffer.windows.end() ? nullptr : found;
}

SmallVector<int64_t, 8> stridesOf(const TilePlan &plan, unsigned index, ArrayRef<int64_t> sizes) {
  const Buffer &buffer = plan.dataflow.buffers[index];
  if (!buffer.access)
    return Layout(plan, buffer, sizes).strides;
  if (!buffer.access->isPacked)
    return to_vector<8>(buffer.access->strides);
  return to_vector<8>(tiledAccess(plan.nest, plan.tiling, *buffer.access).strides);
}

/// A load runs over the dimensions of its target, which may be a box.
Axes axesOfLoad(const TilePlan &plan, const Step &step, ArrayRef<int64_t> sizes) {
  const SmallVector<int64_t, 8> strides = stridesOf(plan, step.sources.front(), sizes);
  const Layout target(plan, plan.dataflow.buffers[step.target], sizes);
  Axes axes;
  for (const Layout::Dimension &dimension : target.dimensions) {
    const Window *window = dimension.window;
    const int64_t stride = window ? window->stride * dimension.step : strides[dimension.loop];
    axes.push_back({dimension.size,
                    {stride, dimension.stride},
                    window && window->size ? window : nullptr,
                    dimension.step});
  }
  return axes;
}

Axes axesOf(const TilePlan &plan, const Step &step, ArrayRef<int64_t> sizes) {
  const Buffer &target = plan.dataflow.buffers[step.target];
  if (target.tableSize > 1)
    return {{target.tableSize, {1, 1}}};
  if (step.kind == Step::Kind::Copy && plan.dataflow.buffers[step.sources.front()].access &&
      !target.access)
    return axesOfLoad(plan, step, sizes);

  const Loops loops =
      llvm::filter_to_vector(step.loops, [&](unsigned loop) { return sizes[loop] > 1; });
  Axes axes = llvm::map_to_vector<8>(loops, [&](unsigned loop) { return Axis{sizes[loop]}; });
  for (const unsigned operand : llvm::concat<const unsigned>(step.sources, ArrayRef(step.target))) {
    const SmallVector<int64_t, 8> strides = stridesOf(plan, operand, sizes);
    for (auto [axis, loop] : llvm::zip_equal(axes, loops))
      axis.strides.push_back(strides[loop]);
  }
  return axes;
}

/// Joins each axis that continues the one inside it in every operand.
void collapse(Axes &axes) {
  for (size_t position = axes.size(); position-- > 1;) {
    Axis &inner = axes[position];
    const Axis &outer = axes[position - 1];
    auto continues = [&](int64_t far, int64_t near) { return far == near * inner.size; };
    if (inner.border || outer.border ||
        !std::ranges::equal(outer.strides, inner.strides, continues))
      continue;
    inner.size *= outer.size;
    axes.erase(axes.begin() + position - 1);
  }
}

std::optional<Instruction> productOf(const TilePlan &plan, const Step &step, Axes batch,
                                     ArrayRef<int64_t> sizes) {
  for (const unsigned source : step.sources)
    if (!Layout(plan, plan.dataflow.buffers[source], sizes).isDense)
      return std::nullopt;
  const Dataflow::MatrixLoops &loops = plan.dataflow.matrix;
  return Instruction{
      std::move(batch),
      {{tileVolume(sizes, loops.m)}, {tileVolume(sizes, loops.n)}, {tileVolume(sizes, loops.k)}}};
}

} // namespace

Layout::Layout(const TilePlan &plan, const Buffer &buffer, ArrayRef<int64_t> sizes)
    : strides(sizes.size(), 0), elements(buffer.tableSize) {
  auto sizeOf = [&](unsigned loop) {
    return llvm::is_contained(buffer.wholeLoops, loop) ? plan.nest.extents[loop] : sizes[loop];
  };
  const Loops loops =
      llvm::filter_to_vector(buffer.loops, [&](unsigned loop) { return sizeOf(loop) > 1; });
  auto dimensionOf = [&](const Window *window) {
    return std::ranges::find(dimensions, window, &Dimension::window);
  };
  for (const unsigned loop : loops) {
    const Window *window = windowMovedBy(buffer, loop);
    if (!window || dimensionOf(window) == dimensions.end()) {
      dimensions.push_back({sizeOf(loop), loop, window, window ? window->steps[loop] : 1});
      continue;
    }
    Dimension &shared = *dimensionOf(window);
    const int64_t reach =
        (shared.size - 1) * shared.step + (sizeOf(loop) - 1) * window->steps[loop];
    shared.step = std::gcd(shared.step, window->steps[loop]);
    shared.size = reach / shared.step + 1;
    isDense = false;
  }

  const int64_t alignment =
      std::max(plan.machine.memories[buffer.memory].alignment, kLeastAlignment) /
      tn::elementBytes(buffer.element);
  for (Dimension &dimension : llvm::reverse(dimensions)) {
    if (buffer.holdsMatrices && llvm::is_contained(plan.dataflow.matrix.batch, dimension.loop))
      elements = llvm::alignTo(elements, alignment);
    strides[dimension.loop] = dimension.stride = elements;
    elements *= dimension.size;
  }
  elements = llvm::alignTo(elements, alignment);

  for (const unsigned loop : loops)
    if (const Window *window = windowMovedBy(buffer, loop))
      strides[loop] = window->steps[loop] / dimensionOf(window)->step * dimensionOf(window)->stride;
  // Even one position may be in the border.
  for (const Window &window : buffer.windows)
    if (window.size && dimensionOf(&window) == dimensions.end())
      dimensions.insert(dimensions.begin(), {.window = &window, .step = 1, .stride = 1});
}

std::optional<Instruction> Instruction::of(const TilePlan &plan, const Step &step,
                                           ArrayRef<int64_t> sizes) {
  Axes axes = axesOf(plan, step, sizes);
  if (step.kind == Step::Kind::Contract)
    return productOf(plan, step, std::move(axes), sizes);
  // These are counted before they collapse, which in a short tile they may not.
  auto isFixed = [](const Axis &axis) { return axis.border || axis.isReduced(); };
  const unsigned rank = std::max(plan.machine.engines[step.engine].maxRank, 1U);
  if (llvm::count_if(axes, isFixed) > rank)
    return std::nullopt;
  collapse(axes);
  if (axes.empty())
    axes.push_back({1, SmallVector<int64_t, 5>(step.sources.size() + 1, 1)});

  Instruction instruction;
  while (axes.size() > rank) {
    auto repetitions = [&](const Axis &axis) { return isFixed(axis) ? INT64_MAX : axis.size; };
    Axis *shortest = std::ranges::min_element(axes, {}, repetitions);
    instruction.repeats.push_back(*shortest);
    axes.erase(shortest);
  }
  instruction.axes = std::move(axes);
  return instruction;
}

} // namespace tenon
