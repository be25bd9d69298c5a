// Ops that report, change or repeat a tensor's shape.
#include "core/import/Converters.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>

#include <algorithm>

using namespace mlir;

namespace tenon::importer {
namespace {

Outputs convertShape(Node &node, Builder &b) {
  Shape shape = shapeOf(node.input(0));
  int64_t rank = std::ssize(shape);
  auto position = [&](StringRef name, int64_t fallback) {
    int64_t value = node.integer(name).value_or(fallback);
    return std::clamp<int64_t>(value < 0 ? value + rank : value, 0, rank);
  };
  int64_t start = position("start", 0);
  return b.valuesOf(shape.first(std::max(position("end", rank), start)).dropFirst(start));
}

Outputs convertSize(Node &node, Builder &b) {
  return b.valueOf(shapeOf(node.input(0)).elementCount());
}

Outputs convertReshape(Node &node, Builder &b) {
  Value x = node.input(0);
  Shape shape = *node.extentInput(1);
  if (!node.flag("allowzero"))
    for (auto [size, inputSize] : llvm::zip(shape, shapeOf(x)))
      size = size == 0 ? inputSize : size;

  Shape known = llvm::filter_to_vector(shape, [](Extent size) { return size != -1; });
  Extent count = shapeOf(x).elementCount();
  if (known.size() + 1 == shape.size() && isReasonable(known.bounds()) &&
      known.elementCount() != 0) {
    Extent rest = b.divide(count, known.elementCount());
    if (!b.requireEqual(rest * known.elementCount(), count))
      return b.refuse("cannot reshape {0} to {1}", describe(shapeOf(x)), describe(shape));
    *llvm::find(shape, -1) = rest;
  }
  return b.reshape(x, shape);
}

Outputs convertFlatten(Node &node, Builder &b) {
  Value x = node.input(0);
  int64_t given = node.integer("axis").value_or(1);
  FailureOr<int64_t> axis = given == rankOf(x) ? given : node.axis(given, rankOf(x));
  if (failed(axis))
    return failure();
  return b.reshape(
      x, {shapeOf(x).first(*axis).elementCount(), shapeOf(x).dropFirst(*axis).elementCount()});
}

Outputs convertSqueeze(Node &node, Builder &b) {
  Value x = node.input(0);
  FailureOr<Sizes> axes = node.axes(node.integerList("axes", 1, 13).value_or(Sizes()), rankOf(x));
  if (failed(axes))
    return failure();
  Shape shape;
  for (auto [axis, size] : llvm::zip_equal(llvm::seq(rankOf(x)), shapeOf(x))) {
    bool isDropped =
        axes->empty() ? b.least(size) <= 1 && b.fixed(size) == 1 : llvm::is_contained(*axes, axis);
    if (!isDropped)
      shape.push_back(size);
    else if (!b.requireEqual(size, 1))
      return b.refuse("cannot squeeze axis {0}, whose size is {1}", axis, size);
  }
  return b.reshape(x, shape);
}

Outputs convertUnsqueeze(Node &node, Builder &b) {
  Value x = node.input(0);
  std::optional<Sizes> given = node.integerList("axes", 1, 13);
  if (!given)
    return b.refuse("the required axes are missing");
  FailureOr<Sizes> axes = node.axes(*given, rankOf(x) + std::ssize(*given));
  if (failed(axes))
    return failure();
  llvm::sort(*axes);
  Shape shape = shapeOf(x);
  for (int64_t axis : *axes)
    shape.insert(shape.begin() + axis, 1);
  return b.reshape(x, shape);
}

Outputs convertTranspose(Node &node, Builder &b) {
  Value x = node.input(0);
  Sizes reversed = llvm::to_vector(llvm::reverse(llvm::seq(rankOf(x))));
  return b.transpose(x, node.integers("perm").value_or(reversed));
}

Outputs convertExpand(Node &node, Builder &b) {
  Value x = node.input(0);
  return b.broadcastTo(x, b.commonShape(shapeOf(x), *node.extentInput(1)));
}

Outputs convertTile(Node &node, Builder &b) {
  Value x = node.input(0);
  Shape repeats = *node.extentInput(1);
  if (std::ssize(repeats) != rankOf(x))
    return b.refuse("{0} repeats do not fit a tensor of rank {1}", repeats.size(), rankOf(x));
  // Each repeated axis gets a new one before it, and the two then merge.
  Shape expanded;
  Sizes inputAxes;
  for (auto [count, size] : llvm::zip_equal(repeats, shapeOf(x))) {
    if (count != 1)
      expanded.push_back(count);
    inputAxes.push_back(std::ssize(expanded));
    expanded.push_back(size);
  }
  Value copies = b.spread(x, expanded, inputAxes);
  if (b.hasFailed())
    return failure();
  Shape shape = shapeOf(x);
  for (auto [size, count] : llvm::zip_equal(shape, repeats))
    size = size * count;
  return b.reshape(copies, shape);
}

Outputs convertConcat(Node &node, Builder &b) {
  std::optional<int64_t> given = node.integer("axis");
  if (!given)
    return b.refuse("the required attribute 'axis' is missing");
  FailureOr<int64_t> axis = node.axis(*given, rankOf(node.input(0)));
  if (failed(axis))
    return failure();
  return b.concat(node.inputs(), *axis);
}

/// DepthToSpace, or its inverse.
template <bool ToSpace>
Outputs convertBlocks(Node &node, Builder &b) {
  Value x = node.input(0);
  int64_t block = node.integer("blocksize").value_or(0);
  Shape shape = shapeOf(x);
  auto divides = [&](int64_t parts, Extent size) {
    return b.requireEqual(size.floorDiv(parts) * parts, size);
  };
  if (shape.size() != 4 || block < 1 || !isReasonable({block, block}) ||
      !(ToSpace ? divides(block * block, shape[1])
                : divides(block, shape[2]) && divides(block, shape[3])))
    return b.refuse("cannot divide {0} into blocks of size {1}", describe(x.getType()), block);

  Extent channels = ToSpace ? shape[1].floorDiv(block * block) : shape[1];
  Extent rows = ToSpace ? shape[2] : shape[2].floorDiv(block);
  Extent columns = ToSpace ? shape[3] : shape[3].floorDiv(block);
  Shape space = {shape[0], channels, rows, block, columns, block};
  Sizes toDepth = node.choice("mode", {"DCR", "CRD"}) == "DCR" ? Sizes{0, 3, 5, 1, 2, 4}
                                                               : Sizes{0, 1, 3, 5, 2, 4};
  if (!ToSpace)
    return b.reshape(b.transpose(b.reshape(x, space), toDepth),
                     {shape[0], channels * block * block, rows, columns});
  Value split = b.reshape(x, applyPermutation(space, toDepth));
  return b.reshape(b.transpose(split, invertPermutationVector(toDepth)),
                   {shape[0], channels, rows * block, columns * block});
}

} // namespace

void addShapes(Converters &converters) {
  converters["Concat"] = {1, convertConcat};
  converters["DepthToSpace"] = {1, convertBlocks</*ToSpace=*/true>};
  converters["Expand"] = {2, convertExpand};
  converters["Flatten"] = {1, convertFlatten};
  converters["Reshape"] = {2, convertReshape};
  converters["Shape"] = {1, convertShape};
  converters["Size"] = {1, convertSize};
  converters["SpaceToDepth"] = {1, convertBlocks</*ToSpace=*/false>};
  converters["Squeeze"] = {1, convertSqueeze};
  converters["Tile"] = {2, convertTile};
  converters["Transpose"] = {1, convertTranspose};
  converters["Unsqueeze"] = {1, convertUnsqueeze};
}

} // namespace tenon::importer
