// Products of one tensor with several weights, such as attention's queries, keys and values, become
// one product with the weights side by side. That saves launches, and the filling and draining of
// each one's pipeline. Each sibling's bias and scale are folded in, which rounds differently.
#include "core/graph/Expressions.h"
#include "core/graph/Passes.h"
#include "core/graph/Rewrites.h"
#include "core/tn/Constants.h"

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_MERGESIBLINGPRODUCTS
#include "core/graph/Passes.h.inc"

namespace {

using tn::MapKind;

/// `(lhs x weight + bias) * scale`, of which the last two are optional.
struct Sibling {
  tn::ContractOp product;
  Value bias;
  TypedAttr scale;
  Value result;

  int64_t width() { return product.getType().getShape().back(); }
};

/// The second operand of the map of `kind` that is the only user of its first, `value`.
Value operandAppliedTo(Value value, MapKind kind) {
  auto map = value.hasOneUse() ? dyn_cast<tn::MapOp>(*value.user_begin()) : nullptr;
  if (!map || map.getKind() != kind || map->getBlock() != value.getParentBlock())
    return {};
  return map.getInputs()[map.getInputs()[0] == value ? 1 : 0];
}

Value constantRowOf(Value repeated, int64_t width) {
  auto broadcast = repeated ? repeated.getDefiningOp<tn::BroadcastOp>() : nullptr;
  const bool isRow = broadcast && broadcast.getInput().getDefiningOp<tn::ConstantOp>() &&
                     broadcast.getInput().getType().getShape() == ArrayRef(width) &&
                     broadcast.getDimensions().front() == broadcast.getType().getRank() - 1;
  return isRow ? broadcast.getInput() : Value();
}

/// Whether the reshape only cuts the last axis in two.
bool splitsRows(tn::ReshapeOp reshape) {
  const ArrayRef<int64_t> to = reshape.getType().getShape();
  return to.size() >= 2 && reshape.getInput().getType().getShape().drop_back() == to.drop_back(2);
}

std::optional<Sibling> siblingOf(tn::ContractOp product) {
  if (!product.getRhs().getDefiningOp<tn::ConstantOp>() || tn::isBounded(product) ||
      !product.getType().getElementType().isF32() || product.getType().getNumElements() == 0 ||
      product.getRhs().getType().getRank() != 2 || !product.getRhsBatch().empty() ||
      product.getRhsContracting() != ArrayRef<int64_t>{0})
    return std::nullopt;
  Sibling sibling{.product = product, .result = product};
  sibling.bias = constantRowOf(operandAppliedTo(product, MapKind::Add), sibling.width());
  if (sibling.bias)
    sibling.result = sibling.result.user_begin()->getResult(0);
  if (const Value factor = operandAppliedTo(sibling.result, MapKind::Mul)) {
    auto scale = dyn_cast_if_present<FloatAttr>(tn::splatValue(factor));
    if (scale && scale.getValue().isFiniteNonZero()) {
      sibling.scale = scale;
      sibling.result = sibling.result.user_begin()->getResult(0);
    }
  }
  // A slice joins its readers as a change of indices, but any other reshape would need a copy.
  auto takesSlice = [](Operation *user) {
    auto reshape = dyn_cast<tn::ReshapeOp>(user);
    return !reshape || splitsRows(reshape);
  };
  return llvm::all_of(sibling.result.getUsers(), takesSlice) ? std::optional(sibling)
                                                             : std::nullopt;
}

/// Replaces `part` by the slice of `whole` that starts at `start` along `axis`.
void replaceBySlice(ImplicitLocOpBuilder &builder, Value part, Value whole, int64_t axis,
                    int64_t start) {
  const int64_t rank = cast<ShapedType>(whole.getType()).getRank();
  SmallVector<int64_t> starts(rank, 0);
  starts[axis] = start;
  part.replaceAllUsesWith(
      tn::SliceOp::create(builder, part.getType(), whole, starts, SmallVector<int64_t>(rank, 1)));
}

/// The siblings have one width, and the first comes first.
void merge(MutableArrayRef<Sibling> siblings) {
  tn::ContractOp first = siblings.front().product;
  const auto locations =
      llvm::map_to_vector(siblings, [](Sibling &sibling) { return sibling.product.getLoc(); });
  ImplicitLocOpBuilder builder(FusedLoc::get(first.getContext(), locations), first);
  const int64_t width = siblings.front().width();
  const auto row = RankedTensorType::get(width, builder.getF32Type());

  SmallVector<Value> weights;
  SmallVector<Value> biases;
  for (Sibling &sibling : siblings) {
    // A constant may be defined after the first product.
    auto scaled = [&](Value constant) -> Value {
      const Value copy = builder.clone(*constant.getDefiningOp())->getResult(0);
      if (!sibling.scale)
        return copy;
      auto type = cast<RankedTensorType>(copy.getType());
      const Value scale = graph::createSplat(builder, builder.getLoc(), type, sibling.scale);
      return tn::MapOp::create(builder, MapKind::Mul, ValueRange{copy, scale});
    };
    weights.push_back(scaled(sibling.product.getRhs()));
    biases.push_back(sibling.bias ? scaled(sibling.bias)
                                  : graph::createSplat(builder, builder.getLoc(), row,
                                                       builder.getF32FloatAttr(-0.0F)));
  }
  auto product = tn::ContractOp::create(
      builder, first.getLhs(), tn::ConcatOp::create(builder, weights, 1), first.getLhsBatch(),
      first.getRhsBatch(), first.getLhsContracting(), first.getRhsContracting());
  const int64_t axis = product.getType().getRank() - 1;
  Value whole = product;
  if (llvm::any_of(siblings, [](const Sibling &sibling) { return bool(sibling.bias); })) {
    const Value bias = tn::BroadcastOp::create(
        builder, product.getType(), tn::ConcatOp::create(builder, biases, 0), ArrayRef(axis));
    whole = tn::MapOp::create(builder, MapKind::Add, ValueRange{product, bias});
  }

  for (auto [index, sibling] : llvm::enumerate(siblings)) {
    const auto position = static_cast<int64_t>(index);
    for (Operation *user : sibling.result.getUsers()) {
      auto reshape = dyn_cast<tn::ReshapeOp>(user);
      if (!reshape)
        continue;
      SmallVector<int64_t> shape(reshape.getType().getShape());
      const int64_t start = position * shape[axis];
      shape[axis] *= std::ssize(siblings);
      const Value split = tn::ReshapeOp::create(builder, reshape.getType().clone(shape), whole);
      replaceBySlice(builder, reshape, split, axis, start);
    }
    replaceBySlice(builder, sibling.result, whole, axis, position * width);
  }
}

struct MergeSiblingProducts : impl::MergeSiblingProductsBase<MergeSiblingProducts> {
  void runOnOperation() override {
    // By their block, their left factor, its contracted axis and their type.
    llvm::MapVector<std::tuple<Block *, Value, int64_t, Type>, SmallVector<Sibling, 3>> families;
    getOperation().walk([&](tn::ContractOp op) {
      if (const std::optional<Sibling> sibling = siblingOf(op))
        families[{op->getBlock(), op.getLhs(), op.getLhsContracting().front(), op.getType()}]
            .push_back(*sibling);
    });
    for (auto &[key, siblings] : families)
      if (siblings.size() > 1)
        merge(siblings);
    graph::eraseUnused(getOperation());
  }
};

} // namespace
} // namespace tenon
