// Gives attention over many keys a body that takes them a chunk at a time: an online softmax. Each
// query keeps the largest score so far, and the sums of its weights and its weighted values
// relative to that score. No tensor then has an element for each query and each key.
#include "core/graph/Attention.h"
#include "core/graph/Matching.h"
#include "core/graph/Passes.h"
#include "core/graph/Quantization.h"

#include <mlir/IR/TypeUtilities.h>

#include <limits>

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_CHUNKATTENTION
#include "core/graph/Passes.h.inc"

namespace graph {
namespace {

using enum tn::MapKind;
using tn::ReduceKind;

/// The chunks are unrolled, so this bounds the size of the program.
constexpr int64_t kMostChunks = 32;
/// A multiple of this fills the vectors and matrix blocks of most machines.
constexpr int64_t kChunkAlignment = 16;
constexpr double kHidden = -std::numeric_limits<double>::infinity();

/// The types in which the plain form computes, so that both forms round alike.
struct Types {
  /// Of the factors of the first product, and of the second.
  Type scoring;
  Type mixing;
  /// That in which the scores are scaled and masked.
  Type scores;
  /// That of the softmax and all that is carried between chunks.
  Type sums;
};

std::optional<Types> typesOf(tn::CompositeOp attention) {
  const SmallVector<Operation *> products = productsUnder(attention);
  const auto parts = llvm::to_vector(attention.getBody()->getOps<tn::CompositeOp>());
  if (products.size() != 2 || parts.size() != 1)
    return std::nullopt;
  const Value exponents = parts.front()->getOperand(0);
  // The widening of a product stands for its unrounded sums.
  tn::MapOp widening = tn::wideningCastOf(exponents);
  const bool isRounded = widening && widening.getOperand(0).getDefiningOp<tn::MapOp>();
  return Types{.scoring = getElementTypeOrSelf(products.front()->getOperand(0)),
               .mixing = getElementTypeOrSelf(products.back()->getOperand(0)),
               .scores = getElementTypeOrSelf(isRounded ? widening.getOperand(0) : exponents),
               .sums = workingType(getElementTypeOrSelf(exponents))};
}

/// Whether the number of keys is static, and the operands' types show that their sizes agree.
bool hasKnownKeys(tn::CompositeOp attention) {
  const auto shapes = llvm::map_to_vector(attention.getInputs(), extentsOf);
  auto hasHeads = [](const Extents &shape) { return shape.size() == 4 && shape[1].isStatic(); };
  if (shapes.size() < 3 || !llvm::all_of(ArrayRef(shapes).take_front(3), hasHeads))
    return false;
  const Extents scores = {shapes[0][0], shapes[0][1], shapes[0][2], shapes[1][2]};
  auto fitsScores = [&](const Extents &term) {
    return llvm::all_of(llvm::zip(llvm::reverse(term), llvm::reverse(scores)), [](auto sizes) {
      return std::get<0>(sizes) == 1 || std::get<0>(sizes) == std::get<1>(sizes);
    });
  };
  return scores.back().isStatic() && shapes[2][2] == scores.back() &&
         llvm::all_equal({shapes[0][0], shapes[1][0], shapes[2][0]}) &&
         llvm::all_of(llvm::drop_begin(shapes, 3), fitsScores);
}

struct Chunk {
  int64_t start;
  int64_t size;
};

/// All its tensors start with the axes of the rows: the batch, the heads of keys, if they are
/// shared the heads that share one, and the queries. So no reshape stands between a chunk's ops.
class OnlineSoftmax {
public:
  OnlineSoftmax(Expressions &e, ValueRange inputs, const AttentionParameters &parameters,
                const Types &types)
      : e_(e), parameters_(parameters), types_(types) {
    const Extents queries = extentsOf(inputs[0]);
    const int64_t groups = typeOf(inputs[1]).getDimSize(1);
    rows_ = {queries[0], groups, queries[2]};
    if (queries[1] != groups)
      rows_.insert(rows_.begin() + 2, queries[1].floorDiv(groups));
    queries_ = e.reshape(e.cast(inputs[0], types.scoring), rowsOf(queries[3]));
    keys_ = e.cast(inputs[1], types.scoring);
    values_ = e.cast(inputs[2], types.mixing);
    for (const Value term : inputs.drop_front(3))
      (getElementTypeOrSelf(term).isFloat() ? bias_ : mask_) = alignTerm(term);
  }

  void add(Chunk chunk) {
    const Value scores = scoresOf(chunk);
    const Value largest = e_.create<tn::ReduceOp>(ReduceKind::Max, scores, ArrayRef(lastAxis()));
    // A finite floor keeps scores that are all -inf from giving NaN, which a later key would keep.
    const Value maximum = e_.map(Max, {largest, maximum_ ? maximum_ : like(largest, lowest())});
    const Value weights = e_.map(Exp, {e_.map(Sub, {scores, alongRows(maximum, scores)})});
    Value total = e_.create<tn::ReduceOp>(ReduceKind::Sum, weights, ArrayRef(lastAxis()));
    Value decay;
    if (maximum_) {
      decay = e_.map(Exp, {e_.map(Sub, {maximum_, maximum})});
      total = e_.map(Add, {e_.map(Mul, {total_, decay}), total});
    }
    Value mixed = multiply(e_.cast(weights, types_.mixing), cut(values_, 2, chunk), types_.sums);
    if (decay)
      mixed = e_.map(Add, {e_.map(Mul, {mixed_, alongRows(decay, mixed)}), mixed});
    maximum_ = maximum;
    total_ = total;
    mixed_ = mixed;
  }

  Value finish(Type type) {
    const Value inverse = e_.map(Div, {like(total_, 1), total_});
    Value result = e_.map(Mul, {mixed_, alongRows(inverse, mixed_)});
    if (parameters_.zeroesNan) {
      const Value hasWeights = e_.map(Gt, {alongRows(total_, result), like(result, 0)});
      result = e_.map(Select, {hasWeights, result, like(result, 0)});
    }
    return e_.reshape(e_.cast(result, getElementTypeOrSelf(type)), type);
  }

private:
  /// A bias or a mask, and the axis of the scores for each of its own.
  struct Term {
    Value tensor;
    Axes axes;
  };

  int64_t lastAxis() const { return std::ssize(rows_); }

  double lowest() const {
    const llvm::fltSemantics &format = cast<FloatType>(types_.sums).getFloatSemantics();
    return APFloat::getLargest(format, /*Negative=*/true).convertToDouble();
  }

  RankedTensorType rowsOf(tn::Extent length) const {
    Extents extents = rows_;
    extents.push_back(length);
    return tn::tensorOf(extents, types_.sums);
  }

  Value like(Value x, double number) {
    return e_.splat(x.getType(), getElementTypeOrSelf(x), number);
  }

  Value alongRows(Value statistic, Value x) {
    return e_.spread(statistic, x.getType(), llvm::to_vector(llvm::seq(lastAxis())));
  }

  Term alignTerm(Value term) {
    Extents extents = extentsOf(term);
    if (rows_.size() == 4 && extents.size() >= 3) {
      auto *heads = extents.end() - 3;
      const bool varies = *heads != 1;
      *heads = varies ? rows_[2] : 1;
      extents.insert(heads, varies ? rows_[1] : 1);
      term = e_.reshape(term, tn::tensorOf(extents, types_.sums));
    }
    return {term, llvm::to_vector(llvm::seq(lastAxis() + 1 - std::ssize(extents), lastAxis() + 1))};
  }

  Value cut(Value x, int64_t axis, Chunk chunk) {
    Extents extents = extentsOf(x);
    Axes starts(extents.size(), 0);
    extents[axis] = chunk.size;
    starts[axis] = chunk.start;
    return e_.create<tn::SliceOp>(tn::tensorOf(extents, getElementTypeOrSelf(x)), x, starts,
                                  Axes(extents.size(), 1));
  }

  Value cut(const Term &term, Chunk chunk) {
    const ArrayRef<int64_t> shape = typeOf(term.tensor).getShape();
    const bool varies = !shape.empty() && shape.back() != 1;
    const Value part = varies ? cut(term.tensor, std::ssize(shape) - 1, chunk) : term.tensor;
    return e_.spread(part, rowsOf(chunk.size), term.axes);
  }

  /// `tn-widen-products` lets the cast read the sums unrounded.
  Value multiply(Value rows, Value matrices, Type result) {
    const Axes batch = {0, 1};
    return e_.cast(
        e_.create<tn::ContractOp>(rows, matrices, batch, batch, Axes{lastAxis()}, Axes{2}), result);
  }

  /// Compares two vectors of positions, so that the mask need not be stored.
  Value hideFuture(Value scores, Chunk chunk) {
    const int64_t lead = chunk.start - parameters_.pastLength;
    if (lead + chunk.size <= 1)
      return scores;
    auto positions = [&](tn::Extent count) {
      return e_.create<tn::IotaOp>(tn::tensorOf(count, e_.ops().getI32Type()), 0);
    };
    const auto keys = llvm::map_to_vector(llvm::seq(lead, lead + chunk.size),
                                          [](int64_t key) { return static_cast<double>(key); });
    const Value firstViewers = e_.constant(chunk.size, e_.ops().getI32Type(), keys);
    const Value isFuture =
        e_.map(Gt, {e_.spread(firstViewers, scores.getType(), lastAxis()),
                    e_.spread(positions(rows_.back()), scores.getType(), lastAxis() - 1)});
    return e_.map(Select, {isFuture, like(scores, kHidden), scores});
  }

  Value cap(Value scores) {
    const Value limit = like(scores, parameters_.softcap);
    const Value capped = e_.map(Mul, {e_.map(Tanh, {e_.map(Div, {scores, limit})}), limit});
    return e_.map(Select, {e_.map(Eq, {scores, like(scores, kHidden)}), scores, capped});
  }

  Value scoresOf(Chunk chunk) {
    const Value columns = e_.create<tn::TransposeOp>(cut(keys_, 2, chunk), Axes{0, 1, 3, 2});
    Value scores = multiply(queries_, columns, types_.scores);
    if (parameters_.scale != 1)
      scores = e_.map(Mul, {scores, like(scores, parameters_.scale)});
    if (mask_.tensor)
      scores = e_.map(Select,
                      {cut(mask_, chunk), scores, like(scores, parameters_.maskedScore.value())});
    if (bias_.tensor)
      scores = e_.map(Add, {scores, e_.cast(cut(bias_, chunk), types_.scores)});
    if (parameters_.isCausal)
      scores = hideFuture(scores, chunk);
    if (parameters_.softcap > 0)
      scores = cap(scores);
    return e_.cast(scores, types_.sums);
  }

  Expressions &e_;
  AttentionParameters parameters_;
  Types types_;
  Extents rows_;
  Value queries_;
  Value keys_;
  Value values_;
  Term bias_;
  Term mask_;
  /// Null before the first chunk.
  Value maximum_;
  Value total_;
  Value mixed_;
};

/// With few queries, as in decoding, the scores are small beside the keys, and chunks would only
/// take turns on fewer cores.
bool hasManyQueries(tn::CompositeOp attention) {
  const ArrayRef<int64_t> queries = typeOf(attention.getInputs()[0]).getShape();
  const ArrayRef<int64_t> keys = typeOf(attention.getInputs()[1]).getShape();
  return 2 * queries[1] * queries[2] > keys[1] * keys[3];
}

void chunkKeys(tn::CompositeOp attention, int64_t longestChunk) {
  const std::optional<Types> types = typesOf(attention);
  if (!types || !hasKnownKeys(attention))
    return;
  const int64_t keys = typeOf(attention.getInputs()[1]).getDimSize(2);
  if (keys <= longestChunk || !hasManyQueries(attention))
    return;
  // Chunks of about one length leave no sliver at the end.
  const int64_t count = std::min(llvm::divideCeilSigned(keys, longestChunk), kMostChunks);
  const int64_t length = llvm::alignTo(llvm::divideCeilSigned(keys, count), kChunkAlignment);

  Operation *yield = attention.getBody()->getTerminator();
  OpBuilder builder(yield);
  Expressions e(builder, attention.getLoc());
  OnlineSoftmax softmax(e, attention.getBody()->getArguments(), AttentionParameters::of(attention),
                        *types);
  for (int64_t start = 0; start < keys; start += length)
    softmax.add({start, std::min(length, keys - start)});
  yield->setOperand(0, softmax.finish(attention.getType(0)));
}

} // namespace
} // namespace graph

namespace {

struct ChunkAttention : impl::ChunkAttentionBase<ChunkAttention> {
  using ChunkAttentionBase::ChunkAttentionBase;

  void runOnOperation() override {
    SmallVector<tn::CompositeOp> composites = graph::opsUnder<tn::CompositeOp>(getOperation());
    llvm::erase_if(composites,
                   [](tn::CompositeOp op) { return op.getName() != graph::kAttention; });
    for (const tn::CompositeOp attention : composites)
      graph::chunkKeys(attention, std::max<int64_t>(keys, 1));
    graph::eraseUnused(getOperation());
  }
};

} // namespace
} // namespace tenon
