// Follows attention backward: the product with the values, the weights, the softmax, the scores,
// and the product of queries and keys. Reshapes may regroup the batch of matrices on the way.
#include "core/graph/Attention.h"
#include "core/graph/Fragment.h"
#include "core/graph/Matching.h"
#include "core/graph/Recognition.h"

#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace tenon::graph {
namespace {

using enum tn::MapKind;

/// That of the composite's operands.
constexpr int64_t kRank = 4;
/// The reciprocal root of the most features that a head may plausibly have.
constexpr double kSmallestScale = 1.0 / 64;

struct Match {
  tn::ContractOp scoring;
  tn::ContractOp mixing;
  /// What adds the bias.
  tn::MapOp biasing;
  /// These two have the shape of the scores that they apply to, and may be null.
  Value bias;
  Value mask;
  /// Whether `mask` is true of the keys that are hidden.
  bool isMaskInverted = false;
  AttentionParameters parameters;
};

Extents matrixOf(Value tensor) {
  return Extents(ArrayRef(extentsOf(tensor)).take_back(2));
}

/// `value` before the reshapes that keep each matrix as it is.
Value ungrouped(Value value) {
  for (Operation *op = value.getDefiningOp();
       onlyReshapes(op) && matrixOf(op->getOperand(0)) == matrixOf(value);
       op = value.getDefiningOp())
    value = op->getOperand(0);
  return value;
}

tn::MapOp stepOf(Value value, tn::MapKind kind) {
  auto map = ungrouped(value).getDefiningOp<tn::MapOp>();
  return map && map.getKind() == kind ? map : nullptr;
}

/// Whether the right factor has a row, and not a column, for each column of the result.
bool sumsAlongRows(tn::ContractOp op) {
  return op.getRhsContracting().front() == op.getType().getRank() - 1;
}

bool multipliesMatrices(tn::ContractOp op) {
  const int64_t rank = op.getType().getRank();
  if (rank < 2 || rank > kRank || op.getType().getNumElements() == 0 ||
      op.getLhs().getType().getRank() != rank || op.getRhs().getType().getRank() != rank)
    return false;
  const auto batch = llvm::seq(rank - 2);
  return op.getType().getElementType().isFloat() && llvm::equal(op.getLhsBatch(), batch) &&
         llvm::equal(op.getRhsBatch(), batch) && op.getLhsContracting() == ArrayRef(rank - 1);
}

/// The `p` of `select(p != p, 0, p)`, if `value` is that.
Value guardedBy(Value value) {
  tn::MapOp guard = stepOf(value, Select);
  tn::MapOp test = guard ? mapOf(guard.getOperand(0), Ne) : nullptr;
  if (!test || splatNumber(guard.getOperand(1)) != 0)
    return {};
  const Value guarded = guard.getOperand(2);
  auto isGuarded = [&](Value tested) { return unshaped(tested) == unshaped(guarded); };
  return llvm::all_of(test.getInputs(), isGuarded) ? guarded : Value();
}

/// The scores whose softmax gives `weights`; null if there are none.
Value matchWeights(Value weights, Match &match) {
  if (const Value guarded = guardedBy(weights)) {
    match.parameters.zeroesNan = true;
    return matchWeights(guarded, match);
  }
  if (tn::MapOp cast = stepOf(weights, Cast); cast && getElementTypeOrSelf(cast).isFloat())
    return matchWeights(cast.getOperand(0), match);
  auto softmax = ungrouped(weights).getDefiningOp<tn::CompositeOp>();
  if (!softmax || softmax.getName() != "softmax")
    return {};
  const Value scores = softmax.getInputs().front();
  auto axes = softmax.getParameters().getAs<DenseI64ArrayAttr>("axes");
  if (!axes || axes.asArrayRef() != ArrayRef(typeOf(scores).getRank() - 1))
    return {};
  tn::MapOp widening = tn::wideningCastOf(ungrouped(scores));
  return widening ? widening.getOperand(0) : scores;
}

std::optional<Match> matchProduct(Value scores, Match match) {
  scores = ungrouped(scores);
  if (const std::optional<WithNumber> scaled = asScaled(scores);
      scaled && scores.getDefiningOp<tn::MapOp>()) {
    match.parameters.scale *= scaled->number;
    return matchProduct(scaled->tensor, match);
  }
  match.scoring = scores.getDefiningOp<tn::ContractOp>();
  // Constant keys make it a layer of weights, which the product wants in their own layout.
  const bool isScoring = match.scoring && multipliesMatrices(match.scoring) &&
                         !match.scoring.getRhs().getDefiningOp<tn::ConstantOp>();
  return isScoring ? std::optional(match) : std::nullopt;
}

std::optional<Match> matchMasked(Value scores, Match match) {
  tn::MapOp select = stepOf(scores, Select);
  if (!select)
    return matchProduct(scores, match);
  match.mask = select.getOperand(0);
  match.isMaskInverted = splatNumber(select.getOperand(1)).has_value();
  match.parameters.maskedScore = splatNumber(select.getOperand(match.isMaskInverted ? 1 : 2));
  if (!match.parameters.maskedScore || (match.bias && extentsOf(match.bias) != extentsOf(select)))
    return std::nullopt;
  return matchProduct(select.getOperand(match.isMaskInverted ? 2 : 1), match);
}

std::optional<Match> matchBiased(Value scores, Match match) {
  tn::MapOp sum = stepOf(scores, Add);
  if (!sum)
    return matchMasked(scores, match);
  match.biasing = sum;
  for (const unsigned index : {0, 1}) {
    match.bias = sum.getOperand(1 - index);
    if (std::optional<Match> whole = matchMasked(sum.getOperand(index), match))
      return whole;
  }
  return std::nullopt;
}

/// What a bias or a mask repeats.
Value sourceOf(Value term) {
  auto repeat = term.getDefiningOp<tn::BroadcastOp>();
  return repeat ? repeat.getInput() : term;
}

std::optional<Fragment> fragmentOf(Match &match) {
  SmallVector<Value> leaves = {match.scoring.getLhs(), match.scoring.getRhs(),
                               match.mixing.getRhs()};
  for (const Value term : {match.bias, match.mask})
    if (term)
      leaves.push_back(sourceOf(term));
  return Fragment::between(leaves, match.mixing);
}

/// Exporters write a mask that hides nothing. The softmax cannot tell -0 from 0.
void dropBiasOfZeros(Match &match) {
  if (!match.bias || uniformElement(sourceOf(match.bias)) != 0)
    return;
  const unsigned index = match.biasing.getOperand(0) == match.bias ? 1 : 0;
  match.biasing.getResult().replaceAllUsesWith(match.biasing.getOperand(index));
  match.biasing.erase();
  match.bias = {};
}

/// The map that scales `factor`, if nothing else reads that, and no producer can do it in passing.
tn::MapOp loneScalingOf(Value factor) {
  while (factor.hasOneUse() &&
         isa_and_present<tn::ReshapeOp, tn::TransposeOp>(factor.getDefiningOp()))
    factor = factor.getDefiningOp()->getOperand(0);
  auto map = factor.getDefiningOp<tn::MapOp>();
  const std::optional<WithNumber> scaled = map ? asScaled(map) : std::nullopt;
  if (!scaled || !factor.hasOneUse() ||
      isa_and_present<tn::MapOp, tn::ContractOp, tn::ConvolveOp>(scaled->tensor.getDefiningOp()))
    return nullptr;
  return scaled->number >= kSmallestScale && scaled->number <= 1 ? map : nullptr;
}

/// Scales the scores in place of the queries and keys. In 16 bits that could overflow.
void takeScalesOfFactors(Match &match) {
  if (!match.scoring.getType().getElementType().isF32())
    return;
  SmallVector<Location> nodes;
  double scale = 1;
  for (const Value factor : match.scoring->getOperands()) {
    if (tn::MapOp scaling = loneScalingOf(factor)) {
      const WithNumber scaled = asScaled(scaling).value();
      scale *= scaled.number;
      nodes.push_back(scaling.getLoc());
      scaling.getResult().replaceAllUsesWith(scaled.tensor);
    }
  }
  if (nodes.empty())
    return;
  OpBuilder builder(match.scoring->getNextNode());
  Expressions e(builder, builder.getFusedLoc(nodes));
  const Value scores =
      e.map(Mul, {match.scoring, e.splat(match.scoring.getType(), builder.getF32Type(), scale)});
  match.scoring.getResult().replaceAllUsesExcept(scores, scores.getDefiningOp());
  match.parameters.scale *= scale;
}

Value reshapeTo(Expressions &e, Value x, ArrayRef<tn::Extent> extents) {
  return e.reshape(x, tn::tensorOf(extents, getElementTypeOrSelf(x)));
}

/// The source of a bias or a mask, in a shape that broadcasts to the scores from the right.
Value alignedSourceOf(Expressions &e, Value term) {
  auto repeat = term.getDefiningOp<tn::BroadcastOp>();
  const ArrayRef<int64_t> axes = repeat ? repeat.getDimensions() : ArrayRef<int64_t>();
  if (axes.empty())
    return sourceOf(term);
  Extents extents(typeOf(term).getRank() - axes.front(), 1);
  for (auto [axis, size] : llvm::zip_equal(axes, extentsOf(repeat.getInput())))
    extents[axis - axes.front()] = size;
  return reshapeTo(e, repeat.getInput(), extents);
}

Value transposeMatrices(Expressions &e, Value x) {
  Axes order = {0, 1, 3, 2};
  if (auto earlier = x.getDefiningOp<tn::TransposeOp>()) {
    order = Axes(earlier.getPermutation());
    std::swap(order[2], order[3]);
    x = earlier.getInput();
  }
  return llvm::is_sorted(order) ? x : e.create<tn::TransposeOp>(x, order);
}

/// `scores` has the batch and heads that the composite is to have.
void replace(Match &match, const Fragment &fragment, Value scores) {
  OpBuilder builder(match.mixing);
  Expressions first(builder, match.scoring.getLoc());
  Expressions last(builder, match.mixing.getLoc());
  auto withHeads = [&](Expressions &e, Value x) {
    Extents extents(kRank - typeOf(scores).getRank(), 1);
    extents.append(extentsOf(scores));
    extents.pop_back_n(2);
    extents.append(matrixOf(x));
    return reshapeTo(e, x, extents);
  };
  // The composite has a row for each key. The body undoes this, and the mask's negation.
  const Value keys = match.scoring.getRhs();
  Expressions ofKeys(builder, keys.getDefiningOp() ? keys.getLoc() : match.scoring.getLoc());
  auto turned = [&](Value x) {
    return sumsAlongRows(match.scoring) ? x : transposeMatrices(ofKeys, x);
  };
  auto negated = [&](Value x) { return match.isMaskInverted ? first.map(Not, {x}) : x; };

  SmallVector<Value> inputs = {withHeads(first, match.scoring.getLhs()),
                               turned(withHeads(first, keys)),
                               withHeads(last, match.mixing.getRhs())};
  if (match.bias)
    inputs.push_back(alignedSourceOf(first, match.bias));
  if (match.mask)
    inputs.push_back(negated(alignedSourceOf(first, match.mask)));
  auto decompose = [&](ValueRange own) {
    SmallVector<Value> leaves(own);
    leaves[1] = turned(leaves[1]);
    leaves.back() = negated(leaves.back());
    return withHeads(last, fragment.repeat(builder, leaves));
  };
  const Value result =
      Expressions(builder, fragment.location())
          .composite(kAttention, inputs, match.parameters.attributes(builder), decompose);
  match.mixing.getResult().replaceAllUsesWith(last.reshape(result, match.mixing.getType()));
}

} // namespace

void recognizeAttention(tn::ContractOp mixing) {
  if (!multipliesMatrices(mixing) || sumsAlongRows(mixing))
    return;
  Match start = {.mixing = mixing};
  const Value scores = matchWeights(mixing.getLhs(), start);
  std::optional<Match> match = scores ? matchBiased(scores, start) : std::nullopt;
  if (!match || !fragmentOf(*match))
    return;
  dropBiasOfZeros(*match);
  const Value term = match->bias ? match->bias : match->mask;
  const Value grouping = term ? term : match->scoring.getResult();
  if (typeOf(grouping).getRank() > kRank)
    return;
  takeScalesOfFactors(*match);
  replace(*match, fragmentOf(*match).value(), grouping);
}

} // namespace tenon::graph
