// The fused float ops that ONNX Runtime's optimizer leaves in transformers. They come apart into
// the standard ops' composites, so a target needs no rules for them.
#include "core/import/Converters.h"
#include "core/import/ops/Layers.h"

#include <cmath>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

Converter biasedGelu(size_t requiredInputs, StringRef mode) {
  return {requiredInputs, [=](Node &node, Builder &b) {
            Value x = addBias(b, node.input(0), node.input(1));
            return b.cast(gelu(b, b.widen(x), mode), elementTypeOf(x));
          }};
}

Outputs convertQuickGelu(Node &node, Builder &b) {
  Value x = node.input(0);
  return b.cast(swish(b, b.widen(x), node.real("alpha").value_or(1.702F)), elementTypeOf(x));
}

double epsilonOf(Node &node) {
  return node.real("epsilon").value_or(1e-12F);
}

template <bool IsRms>
Outputs convertSkipNormalization(Node &node, Builder &b) {
  if (rankOf(node.input(0)) == 0)
    return b.refuse("the input cannot be a scalar");
  if (node.wantsOutput(1) || node.wantsOutput(2))
    return b.refuse("the outputs of statistics, which are for training, are not supported");
  Value sum = addBias(b, addBias(b, node.input(0), node.input(1)), node.input(IsRms ? 3 : 4));
  int64_t last = rankOf(sum) - 1;
  Value y = IsRms ? rmsNorm(b, sum, node.input(2), last, epsilonOf(node))
                  : layerNorm(b, sum, node.input(2), node.input(3), last, epsilonOf(node));
  return SmallVector<Value>{y, nullptr, nullptr, sum};
}

Outputs convertEmbedLayerNormalization(Node &node, Builder &b) {
  Value tokens = node.input(0);
  if (failed(node.require({2, 3, 5, 6})))
    return failure();
  if (rankOf(tokens) != 2 || rankOf(node.input(2)) != 2 || rankOf(node.input(3)) != 2)
    return b.refuse("the tokens and the embeddings must be matrices");
  if (!node.input(1) != !node.input(4))
    return b.refuse("the segments and their embedding must be given together");
  // Without a mask, the second output is not used.
  node.ignore("mask_index_type");

  auto embed = [&](size_t table, Value ids) { return b.gather(node.input(table), ids, 0); };
  if (!node.input(8) && shapeOf(tokens)[1].bound() > shapeOf(node.input(3))[0].bound())
    return b.refuse("there are {0} tokens, but embeddings for only {1} positions",
                    shapeOf(tokens)[1], shapeOf(node.input(3))[0]);
  Value positions =
      node.input(8) ? embed(3, node.input(8)) : b.slice(node.input(3), 0, 0, shapeOf(tokens)[1]);
  Value sum = addBias(b, embed(2, tokens), positions);
  if (Value segments = node.input(1))
    sum = addBias(b, sum, embed(4, segments));
  if (b.hasFailed())
    return failure();

  Type i32 = b.ops().getI32Type();
  Value mask = node.input(7) ? node.input(7) : b.scalar(i32, 0);
  Value isKept = b.broadcastTo(b.map(Eq, {mask, 1.0}), shapeOf(tokens));
  return SmallVector{layerNorm(b, sum, node.input(5), node.input(6), 2, epsilonOf(node)),
                     b.reduce(tn::ReduceKind::Sum, b.cast(isKept, i32), 1), sum};
}

/// An operand of FusedMatMul, whose rows may come before its batch, and may be its columns.
Value fusedOperand(Node &node, Builder &b, Value x, StringRef name) {
  bool rowsComeFirst = node.flag(("transBatch" + name).str());
  bool isTransposed = node.flag(("trans" + name).str());
  if (rankOf(x) < 2 || (!rowsComeFirst && !isTransposed))
    return x;
  Sizes order = axisRange(0, rankOf(x));
  if (rowsComeFirst)
    std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  if (isTransposed)
    std::swap(order.end()[-2], order.back());
  return b.transpose(x, order);
}

Outputs convertFusedMatMul(Node &node, Builder &b) {
  Value lhs = fusedOperand(node, b, node.input(0), "A");
  Value rhs = fusedOperand(node, b, node.input(1), "B");
  return b.map(Mul, {matMul(b, lhs, rhs), node.real("alpha").value_or(1)});
}

/// Which of the scores, of `shape` [batch, heads, queries, keys], a mask lets through.
Value keptByMask(Builder &b, Value mask, const Shape &shape) {
  Extent batch = shape.front();
  if (rankOf(mask) == 2 || rankOf(mask) == 3)
    return b.spread(b.map(Gt, {mask, 0.0}), shape,
                    rankOf(mask) == 2 ? Sizes{0, 3} : Sizes{0, 2, 3});
  if (shapeOf(mask) != Shape(batch) && shapeOf(mask) != Shape(batch * 2))
    (void)b.refuse("the mask must be of rank 2 or 3, or list each sequence's end and perhaps its "
                   "start, but is {0}",
                   describe(mask.getType()));
  Value keys = b.cast(b.iota(shape, 3), elementTypeOf(mask));
  auto limits = [&](Extent first) { return b.spread(b.slice(mask, 0, first, batch), shape, 0); };
  Value isKept = b.map(Lt, {keys, limits(0)});
  return shapeOf(mask) == Shape(batch) ? isKept
                                       : b.map(And, {isKept, b.map(Ge, {keys, limits(batch)})});
}

/// The queries, keys and values, each as [batch, heads, positions, features].
FailureOr<SmallVector<Value>> project(Node &node, Builder &b) {
  Value x = node.input(0);
  Value weights = node.input(1);
  if (rankOf(x) != 3 || rankOf(weights) != 2)
    return b.refuse("the input and the weights must be of ranks 3 and 2, but are {0} and {1}",
                    describe(x.getType()), describe(weights.getType()));
  int64_t heads = node.integer("num_heads").value_or(0);
  int64_t total = b.sizesOf(weights)[1];
  Sizes widths = node.integers("qkv_hidden_sizes").value_or(Sizes(3, total / 3));
  auto isWhole = [&](int64_t width) { return width > 0 && width <= total && width % heads == 0; };
  if (heads < 1 || widths.size() != 3 || !llvm::all_of(widths, isWhole) ||
      llvm::sum_of(widths) != total)
    return b.refuse("cannot split {0} features into queries, keys and values of {1} heads", total,
                    heads);

  SmallVector<Value> parts;
  int64_t first = 0;
  for (int64_t width : widths) {
    Value part = matMul(b, x, b.slice(weights, 1, first, width));
    if (Value bias = node.input(2))
      part = addBias(b, part, b.slice(b.reshape(bias, total), 0, first, width));
    part = b.reshape(part, {shapeOf(x)[0], shapeOf(x)[1], heads, width / heads});
    parts.push_back(b.transpose(part, {0, 2, 1, 3}));
    first += width;
  }
  return b.hasFailed() ? FailureOr<SmallVector<Value>>() : parts;
}

/// What the bias and the mask add to scores of `shape`; null if there are neither.
Value readBias(Node &node, Builder &b, const Shape &shape) {
  double penalty = node.real("mask_filter_value").value_or(-10000);
  if (!node.input(3))
    return node.input(5);
  Value zero = b.scalar(elementTypeOf(node.input(0)), 0);
  Value penalties = b.map(Select, {keptByMask(b, node.input(3), shape), zero, penalty});
  return addBias(b, penalties, node.input(5));
}

Outputs convertAttention(Node &node, Builder &b) {
  if (node.flag("do_rotary") || node.flag("past_present_share_buffer"))
    return b.refuse("rotary embeddings and a shared buffer of past states are not supported");
  node.ignore("rotary_embedding_dim");
  FailureOr<SmallVector<Value>> parts = project(node, b);
  if (failed(parts))
    return failure();
  Shape keys = shapeOf((*parts)[1]);
  Shape shape = shapeOf((*parts)[2]);
  if (Value bias = readBias(node, b, {keys[0], keys[1], keys[2], keys[2]}))
    parts->push_back(bias);
  double scale = node.real("scale").value_or(0);
  if (scale == 0)
    scale = 1 / std::sqrt(b.fixed(keys.back()));
  Value mixed = b.transpose(attention(b, *parts, scale, node.flag("unidirectional")), {0, 2, 1, 3});
  return b.reshape(mixed, {shape[0], shape[2], shape[1] * shape[3]});
}

} // namespace

void addMicrosoftFusions(Converters &converters) {
  converters["com.microsoft.Attention"] = {2, convertAttention};
  converters["com.microsoft.BiasGelu"] = biasedGelu(2, "none");
  converters["com.microsoft.EmbedLayerNormalization"] = {1, convertEmbedLayerNormalization};
  converters["com.microsoft.FastGelu"] = biasedGelu(1, "tanh");
  converters["com.microsoft.FusedMatMul"] = {2, convertFusedMatMul};
  converters["com.microsoft.Gelu"] = biasedGelu(1, "none");
  converters["com.microsoft.QuickGelu"] = {1, convertQuickGelu};
  converters["com.microsoft.SkipLayerNormalization"] = {3, convertSkipNormalization<false>};
  converters["com.microsoft.SkipSimplifiedLayerNormalization"] = {3,
                                                                  convertSkipNormalization<true>};
}

} // namespace tenon::importer
