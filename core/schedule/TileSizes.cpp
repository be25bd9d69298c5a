#include "core/schedule/TileSizes.h"

#include "core/target/Types.h"

using namespace mlir;

namespace tenon {
namespace {

/// Up to this many, a loop may be cut into any number of parts.
constexpr int64_t kFewParts = 16;
constexpr double kAffordableCombinations = 4e6;

Sizes ascending(Sizes sizes) {
  llvm::sort(sizes);
  sizes.erase(llvm::unique(sizes), sizes.end());
  return sizes;
}

SizeChoices choicesFor(int64_t extent, int64_t granule, int64_t cores) {
  auto cutInto = [&](int64_t parts) {
    const int64_t size = llvm::divideCeilSigned(extent, parts);
    return size > granule ? std::min<int64_t>(extent, llvm::alignTo(size, granule)) : size;
  };
  Sizes coarse = {1, std::min(granule, extent)};
  Sizes fine = coarse;
  for (int64_t power = 1; power <= extent; power *= 2) {
    if (power == 1 || 2 * cutInto(power) >= granule)
      coarse.push_back(cutInto(power));
    fine.append({power, cutInto(power * cores)});
    for (const int64_t parts : {1, 3, 5, 7})
      fine.push_back(cutInto(power * parts));
  }
  for (const int64_t parts : llvm::seq_inclusive<int64_t>(1, kFewParts))
    fine.push_back(cutInto(parts));
  return {ascending(std::move(coarse)), ascending(std::move(fine)), granule};
}

/// Where several loops make up a dimension of the product, only the innermost is rounded.
Sizes granulesOf(const LoopNest &nest, const Dataflow &dataflow, const sdk::Machine &machine) {
  Sizes granules(nest.loopCount(), 1);
  const auto *product =
      std::ranges::find(dataflow.steps, Dataflow::Step::Kind::Contract, &Dataflow::Step::kind);
  if (product == dataflow.steps.end())
    return granules;
  const sdk::Intrinsic *step = machine.engines[product->engine].findIntrinsic(
      toElementType(dataflow.buffers[product->sources.front()].element));
  const auto &[batch, m, n, k] = dataflow.matrix;
  for (auto [loops, granule] : {std::pair(&m, step->m), {&n, step->n}, {&k, step->k}})
    if (!loops->empty())
      granules[loops->back()] = granule;
  return granules;
}

} // namespace

SmallVector<SizeChoices, 0> sizeChoicesFor(const LoopNest &nest, const Dataflow &dataflow,
                                           Method method, const sdk::Machine &machine) {
  auto only = [](int64_t size) { return SizeChoices{{size}, {size}, size}; };
  SmallVector<SizeChoices, 0> choices;
  for (auto [loop, granule] : llvm::enumerate(granulesOf(nest, dataflow, machine))) {
    const int64_t extent = nest.extents[loop];
    const bool isReduced = !nest.isParallel(loop);
    if (nest.isAlongRow(loop) || (isReduced && method == Method::AtOnce))
      choices.push_back(only(extent));
    else if (isReduced && method == Method::ByTerms)
      choices.push_back(only(1));
    else
      choices.push_back(choicesFor(extent, granule, nest.allotment.cores));
  }
  return choices;
}

SmallVector<Sizes> exhaustiveSizes(ArrayRef<SizeChoices> choices) {
  SmallVector<Sizes> all = llvm::map_to_vector(choices, std::mem_fn(&SizeChoices::fine));
  double combinations = 1;
  for (const Sizes &sizes : all)
    combinations *= static_cast<double>(sizes.size());

  // The loops with the fewest multiples come first.
  auto multiples = [&](unsigned loop) { return all[loop].back() / choices[loop].granule; };
  Loops loops = llvm::to_vector_of<unsigned>(llvm::seq(all.size()));
  llvm::sort(loops, [&](unsigned a, unsigned b) {
    return std::pair(multiples(a), a) < std::pair(multiples(b), b);
  });
  for (const unsigned loop : loops) {
    Sizes &sizes = all[loop];
    const double others = combinations / static_cast<double>(sizes.size());
    if (others * static_cast<double>(multiples(loop)) > kAffordableCombinations)
      continue;
    for (const int64_t index : llvm::seq(multiples(loop)))
      sizes.push_back((index + 1) * choices[loop].granule);
    sizes = ascending(std::move(sizes));
    combinations = others * static_cast<double>(sizes.size());
  }
  return all;
}

} // namespace tenon
