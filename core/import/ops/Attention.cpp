// Attention and RotaryEmbedding. Both work on [batch, heads, sequence, features].
#include "core/import/Converters.h"
#include "core/import/ops/Layers.h"
#include "core/import/ops/Softmax.h"

#include <cmath>
#include <limits>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

constexpr double kMasked = -std::numeric_limits<double>::infinity();

/// Gives a [batch, sequence, heads * features] tensor its axis of heads.
FailureOr<Value> splitHeads(Node &node, Builder &b, Value x, StringRef headsAttribute) {
  std::optional<int64_t> heads = node.integer(headsAttribute);
  Shape shape = shapeOf(x);
  if (shape.size() == 4)
    return x;
  if (shape.size() != 3)
    return b.refuse("an input must have 3 or 4 axes, but is {0}", describe(x.getType()));
  int64_t features = b.fixed(shape[2]);
  if (heads.value_or(0) < 1 || features % *heads != 0)
    return b.refuse("attribute '{0}' must divide the {1} features", headsAttribute, features);
  Value split =
      b.transpose(b.reshape(x, {shape[0], shape[1], *heads, features / *heads}), {0, 2, 1, 3});
  return b.hasFailed() ? FailureOr<Value>(failure()) : split;
}

/// Undoes `splitHeads` if `original` needed that.
Value mergeHeads(Builder &b, Value x, Value original) {
  if (rankOf(original) == 4 || b.hasFailed())
    return x;
  Shape shape = shapeOf(x);
  return b.reshape(b.transpose(x, {0, 2, 1, 3}), {shape[0], shape[2], shape[1] * shape[3]});
}

/// Multiplies each head of `lhs` with the head of `rhs` that its group shares, summing over
/// `rhsAxis`. A group's rows make one matrix, so that the shared head is not copied.
Value multiplyHeads(Builder &b, Value lhs, Value rhs, int64_t rhsAxis) {
  if (b.hasFailed())
    return lhs;
  Shape shape = shapeOf(lhs);
  int64_t groups = b.fixed(shapeOf(rhs)[1]);
  Shape rows = {b.fixed(shape[1]) / groups, shape[2]};
  // Bounded rows cannot be merged without a copy.
  if (rows.isStatic())
    rows = rows.elementCount();
  Value grouped = b.reshape(lhs, Shape{shape[0], groups} + rows + shape[3]);
  Value products = b.contract(grouped, rhs, Sizes{0, 1}, Sizes{0, 1}, Sizes{rankOf(grouped) - 1},
                              Sizes{rhsAxis});
  return b.reshape(products, {shape[0], shape[1], shape[2], shapeOf(rhs)[rhsAxis == 2 ? 3 : 2]});
}

/// The steps from queries and keys to weights, numbered as by `qk_matmul_output_mode`.
enum class Step : uint8_t { Product, Masked, Capped, Softmax };

struct Scoring {
  double scale;
  /// 0 for none.
  double softcap;
  bool isCausal;
  /// How many keys come before the first query's own.
  Extent pastLength;
  /// At least f32.
  Type softmaxType;

  /// `operands` are the queries, keys and values, and maybe a bias.
  Value computeUpTo(Builder &b, Step last, ValueRange operands) const {
    Value scores = multiplyHeads(b, b.widen(operands[0]), b.widen(operands[1]), 3);
    scores = b.map(Mul, {scores, scale});
    if (last == Step::Product || b.hasFailed())
      return scores;
    if (operands.size() > 3)
      scores = b.map(Add, {scores, b.broadcastTo(b.widen(operands[3]), shapeOf(scores))});
    if (isCausal) {
      Shape matrix = shapeOf(scores).last(2);
      Value lead = b.map(Sub, {b.iota(matrix, 1), b.iota(matrix, 0)});
      scores = b.map(Select, {b.map(Gt, {lead, pastLength}), kMasked, scores});
    }
    if (last == Step::Masked)
      return scores;
    if (softcap > 0) {
      // What was masked stays so, and does not come back as -softcap.
      Value capped = b.map(Mul, {b.map(Tanh, {b.map(Div, {scores, softcap})}), softcap});
      scores = b.map(Select, {b.map(Eq, {scores, kMasked}), scores, capped});
    }
    if (last == Step::Capped)
      return scores;
    return b.cast(softmax(b, b.cast(scores, softmaxType), 3), elementTypeOf(scores));
  }
};

/// What the mask and the counts of valid keys add to the scores; null if there are neither.
Value readBias(Node &node, Builder &b, const Shape &scoresShape) {
  Type type = elementTypeOf(node.input(0));
  Extent keyCount = scoresShape.back();
  Value bias = node.input(3);
  if (bias && elementTypeOf(bias).isInteger(1))
    bias = b.map(Select, {bias, b.scalar(type, 0), kMasked});
  if (bias)
    bias = b.cast(bias, type);
  if (bias && rankOf(bias) > 0 && b.isAtMost(keyCount, shapeOf(bias).back()) != true) {
    Shape low = Sizes(rankOf(bias), 0);
    Shape high = low;
    high.back() = b.max(keyCount - shapeOf(bias).back(), 0);
    bias = b.pad(bias, low, high, b.element(type, kMasked));
  }
  if (Value counts = node.input(6)) {
    Value isValid = b.map(Lt, {b.iota(keyCount, 0), b.reshape(counts, {scoresShape[0], 1, 1, 1})});
    bias = b.map(Select, {isValid, bias ? bias : b.scalar(type, 0), kMasked});
  }
  return bias;
}

/// The keys or values of input `index`, after those of the cache in input `pastIndex`.
FailureOr<Value> readWithPast(Node &node, Builder &b, size_t index, size_t pastIndex) {
  FailureOr<Value> fresh = splitHeads(node, b, node.input(index), "kv_num_heads");
  Value past = node.input(pastIndex);
  if (failed(fresh) || !past)
    return fresh;
  if (rankOf(past) != 4)
    return b.refuse("a cache of keys or values must have 4 axes, but is {0}",
                    describe(past.getType()));
  return b.concat({past, *fresh}, 2);
}

Scoring readScoring(Node &node, Builder &b, Value queries) {
  Type wide = elementTypeOf(b.widen(queries));
  Type precision = node.elementType("softmax_precision");
  return {.scale = node.real("scale").value_or(1 / std::sqrt(b.fixed(shapeOf(queries)[3]))),
          .softcap = node.real("softcap").value_or(0),
          .isCausal = node.flag("is_causal"),
          .pastLength = node.input(4) ? shapeOf(node.input(4))[2] : 0,
          .softmaxType = precision && precision.isF64() ? precision : wide};
}

Value attend(Builder &b, ValueRange operands, const Scoring &scoring) {
  auto decompose = [&](ValueRange inputs) {
    Value weights = scoring.computeUpTo(b, Step::Softmax, inputs);
    Value wide = b.cast(inputs[2], elementTypeOf(weights));
    return b.cast(multiplyHeads(b, weights, wide, 2), elementTypeOf(inputs[0]));
  };
  int64_t pastLength = scoring.pastLength.isStatic() ? scoring.pastLength.bound() : -1;
  return b.composite("attention", operands,
                     {{"scale", b.ops().getF64FloatAttr(scoring.scale)},
                      {"softcap", b.ops().getF64FloatAttr(scoring.softcap)},
                      {"causal", b.ops().getBoolAttr(scoring.isCausal)},
                      {"past_length", b.ops().getI64IntegerAttr(pastLength)},
                      {"nan_to_zero", b.ops().getBoolAttr(false)}},
                     decompose);
}

Outputs convertAttention(Node &node, Builder &b) {
  FailureOr<Value> queries = splitHeads(node, b, node.input(0), "q_num_heads");
  FailureOr<Value> keys = readWithPast(node, b, 1, 4);
  FailureOr<Value> values = readWithPast(node, b, 2, 5);
  if (b.hasFailed())
    return failure();
  Shape q = shapeOf(*queries);
  Shape k = shapeOf(*keys);
  if (!b.requireEqual(q[0], k[0]) || b.fixed(k[1]) == 0 || b.fixed(q[1]) % b.fixed(k[1]) != 0 ||
      q[3] != k[3] || !b.requireEqual(k.dropLast(), shapeOf(*values).dropLast()))
    return b.refuse("queries of shape {0}, keys of {1} and values of {2} do not fit together",
                    describe(q), describe(k), describe(shapeOf(*values)));
  Scoring scoring = readScoring(node, b, *queries);
  // The specification does not say where the queries lie in a padded cache.
  if (scoring.isCausal && node.input(6) && !b.requireEqual(q[2], k[2]))
    return b.refuse("'is_causal' with 'nonpad_kv_seqlen' needs as many queries as keys");
  int64_t shownStep = node.integer("qk_matmul_output_mode").value_or(0);
  if (shownStep < 0 || shownStep > llvm::to_underlying(Step::Softmax))
    return b.refuse("attribute 'qk_matmul_output_mode' is {0}, but must be from 0 to 3", shownStep);

  SmallVector<Value> operands = {*queries, *keys, *values};
  if (Value bias = readBias(node, b, {q[0], q[1], q[2], k[2]}))
    operands.push_back(bias);
  Type type = elementTypeOf(*queries);
  Value y = attend(b, operands, scoring);
  SmallVector<Value> outputs = {mergeHeads(b, y, node.input(0)), *keys, *values};
  if (node.wantsOutput(3))
    outputs.push_back(b.cast(scoring.computeUpTo(b, static_cast<Step>(shownStep), operands), type));
  return outputs;
}

/// Rotates the first `pairs` pairs of features by angles of shape [batch, sequence, pairs].
Value rotate(Builder &b, Value input, Value cosines, Value sines, int64_t pairs, bool interleaves) {
  Value x = b.widen(input);
  Shape shape = shapeOf(x);
  int64_t features = b.fixed(std::exchange(shape[3], pairs));
  Value first = b.slice(x, 3, 0, pairs, interleaves ? 2 : 1);
  Value second = interleaves ? b.slice(x, 3, 1, pairs, 2) : b.slice(x, 3, pairs, pairs);
  cosines = b.spread(b.widen(cosines), shape, {0, 2, 3});
  sines = b.spread(b.widen(sines), shape, {0, 2, 3});
  SmallVector<Value> parts = {
      b.map(Sub, {b.map(Mul, {first, cosines}), b.map(Mul, {second, sines})}),
      b.map(Add, {b.map(Mul, {first, sines}), b.map(Mul, {second, cosines})})};
  if (interleaves) {
    for (Value &part : parts)
      part = b.reshape(part, {shape[0], shape[1], shape[2], pairs, 1});
    parts = {b.reshape(b.concat(parts, 4), {shape[0], shape[1], shape[2], 2 * pairs})};
  }
  if (features > 2 * pairs)
    parts.push_back(b.slice(x, 3, 2 * pairs, features - 2 * pairs));
  return b.cast(b.concat(parts, 3), elementTypeOf(input));
}

Outputs convertRotaryEmbedding(Node &node, Builder &b) {
  FailureOr<Value> x = splitHeads(node, b, node.input(0), "num_heads");
  if (failed(x))
    return failure();
  int64_t features = b.fixed(shapeOf(*x)[3]);
  int64_t rotated = node.integer("rotary_embedding_dim").value_or(0);
  if (rotated == 0)
    rotated = features;
  if (rotated < 0 || rotated > features || rotated % 2 != 0)
    return b.refuse("cannot rotate {0} of a head's {1} features in pairs", rotated, features);

  SmallVector<Value> operands = {*x};
  Value positions = node.input(3);
  for (Value cache : {node.input(1), node.input(2)}) {
    if (rankOf(cache) != (positions ? 2 : 3) || shapeOf(cache).back() != rotated / 2)
      return b.refuse("a cache of shape {0} does not hold {1} angles for each position",
                      describe(shapeOf(cache)), rotated / 2);
    operands.push_back(positions ? b.gather(cache, positions, 0) : cache);
  }
  bool interleaves = node.flag("interleaved");
  NamedAttribute interleaved("interleaved", b.ops().getBoolAttr(interleaves));
  Value y = b.composite("rotary_embedding", operands, interleaved, [&](ValueRange inputs) {
    return rotate(b, inputs[0], inputs[1], inputs[2], rotated / 2, interleaves);
  });
  return mergeHeads(b, y, node.input(0));
}

} // namespace

Value attention(Builder &b, ValueRange operands, double scale, bool isCausal) {
  const Scoring scoring = {.scale = scale,
                           .softcap = 0,
                           .isCausal = isCausal,
                           .pastLength = 0,
                           .softmaxType = elementTypeOf(b.widen(operands[0]))};
  return attend(b, operands, scoring);
}

void addAttention(Converters &converters) {
  converters["Attention"] = {3, convertAttention};
  converters["RotaryEmbedding"] = {3, convertRotaryEmbedding};
}

} // namespace tenon::importer
