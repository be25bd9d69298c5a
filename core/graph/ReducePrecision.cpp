// Gives f32 tensors a 16-bit type where their roles allow it. Each op is redone on narrow operands
// if it can be, and its readers get a cast back to f32, which they in turn look through.
#include "core/graph/EarlyConversion.h"
#include "core/graph/FloatRoles.h"
#include "core/graph/Passes.h"
#include "core/tn/Constants.h"

#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_REDUCEPRECISION
#include "core/graph/Passes.h.inc"

namespace graph {
namespace {

using enum tn::MapKind;

bool isF32(Value value) {
  return getElementTypeOrSelf(value).isF32();
}

/// Whether one map is all that reads `sums`. It then takes them from the accumulator, unrounded.
bool hasEpilogue(Value sums) {
  return sums.hasOneUse() && isa<tn::MapOp>(*sums.user_begin());
}

/// Turns a division by a repeated tensor into a product, at the cost of a rounding in f32.
Value withoutDivision(Value value) {
  auto division = value.getDefiningOp<tn::MapOp>();
  if (!division || division.getKind() != Div)
    return value;
  auto repeated = division.getOperand(1).getDefiningOp<tn::BroadcastOp>();
  if (!repeated)
    return value;
  OpBuilder builder(division);
  Expressions e(builder, division.getLoc());
  Value divisor = repeated.getInput();
  Value inverse = e.map(Div, {e.splat(divisor.getType(), builder.getF32Type(), 1), divisor});
  Value product = e.map(Mul, {division.getOperand(0), e.redo(repeated, inverse)});
  value.replaceAllUsesWith(product);
  return product;
}

class Narrower {
public:
  Narrower(Block &model, FloatType narrow)
      : narrow_(narrow), roles_(model, narrow),
        rounding_([narrow](Expressions &e, Value x) { return e.cast(x, narrow); },
                  [this](Value x) { return beforeWidening(x); }) {}

  void rewrite(Block &block) {
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
      if (auto composite = dyn_cast<tn::CompositeOp>(op); composite && isTransparent(composite))
        rewriteComposite(composite);
      else if (isa<tn::IfOp, tn::LoopOp>(op))
        llvm::for_each(op->getRegions(), [&](Region &region) { rewrite(region.front()); });
      else if (op->getNumResults() == 1 && isF32(op->getResult(0)))
        rewriteOp(op);
    }
  }

private:
  Value beforeWidening(Value x) const {
    auto cast = x.getDefiningOp<tn::MapOp>();
    bool widens =
        cast && cast.getKind() == Cast && getElementTypeOrSelf(cast.getOperand(0)) == narrow_;
    return widens ? cast.getOperand(0) : nullptr;
  }

  bool isNarrow(Value x) const { return beforeWidening(x) && !unroundedSums_.contains(x); }
  bool isConstant(Value x) const { return roles_.contentOf(x) == Content::Constant; }

  /// Gives the present readers of `value` a widening of what `narrow` returns, and returns that.
  static Value replace(Value value, function_ref<Value()> narrow) {
    auto uses = llvm::to_vector(llvm::make_pointer_range(value.getUses()));
    Value rounded = narrow();
    OpBuilder builder(value.getContext());
    builder.setInsertionPointAfterValue(rounded);
    Value widened = Expressions(builder, value.getLoc()).cast(rounded, builder.getF32Type());
    for (OpOperand *use : uses)
      use->set(widened);
    return widened;
  }

  Value round(Value value) {
    return replace(value, [&] { return rounding_.convert(value); });
  }

  /// Changes the type of a composite's argument or result.
  Value retype(Value value) const {
    return replace(value, [&] {
      value.setType(tn::withElementType(value.getType(), narrow_));
      return value;
    });
  }

  Value redoNarrow(Operation *op) {
    return replace(op->getResult(0), [&] {
      auto operands = llvm::map_to_vector(
          op->getOperands(), [&](Value x) { return isF32(x) ? rounding_.convert(x) : x; });
      OpBuilder builder(op);
      return Expressions(builder, op->getLoc()).redo(op, operands);
    });
  }

  /// `tn-widen-products` later gives the product its f32 sums, and a widening reads those.
  void rewriteProduct(Operation *op) {
    Value sums = op->getResult(0);
    auto isFaint = [&](Value factor) { return roles_.contentOf(factor) == Content::Faint; };
    if (roles_.contentOf(sums) != Content::Activation ||
        roles_.demandOn(sums) >= Demand::Relative || llvm::any_of(op->getOperands(), isFaint))
      return;
    bool staysUnrounded = hasEpilogue(sums) || !roles_.mayRound(sums);
    Value widened = redoNarrow(op);
    if (staysUnrounded)
      unroundedSums_.insert(widened);
  }

  bool canReadNarrow(ValueRange operands) const {
    return llvm::all_of(operands,
                        [&](Value x) { return !isF32(x) || isNarrow(x) || isConstant(x); });
  }

  bool canComputeNarrow(tn::MapOp op) const {
    // A tiny element of a constant may vanish beside others, but not as a divisor.
    return op.getKind() != Cast && op.getKind() != Bitcast && canReadNarrow(op.getInputs()) &&
           (op.getKind() != Div || tn::splatValue(op.getOperand(1)));
  }

  void rewriteOp(Operation *op) {
    Value result = op->getResult(0);
    if (isa<tn::ContractOp, tn::ConvolveOp>(op))
      return rewriteProduct(op);
    if (ValueRange sources = selectedOperands(op); !sources.empty()) {
      bool isExact = roles_.contentOf(result) <= Content::Activation &&
                     llvm::all_of(sources, [&](Value x) { return isNarrow(x); });
      if (isExact || roles_.mayRound(result))
        round(result);
      return;
    }
    if (!roles_.mayRound(result) || (isa<tn::WindowOp>(op) && hasEpilogue(result)))
      return;
    if (auto map = dyn_cast<tn::MapOp>(op); map && canComputeNarrow(map))
      redoNarrow(op);
    else
      round(withoutDivision(result));
  }

  void rewriteComposite(tn::CompositeOp op) {
    bool readsNarrow = llvm::any_of(op.getInputs(), [&](Value x) { return isNarrow(x); });
    for (auto [operand, argument] : llvm::zip(op->getOpOperands(), op.getBody()->getArguments())) {
      const bool joinsNarrow =
          readsNarrow && isConstant(operand.get()) && roles_.demandOn(argument) < Demand::Precise;
      if (isNarrow(operand.get()) || joinsNarrow) {
        operand.set(rounding_.convert(operand.get()));
        retype(argument);
      }
    }
    rewrite(*op.getBody());
    for (auto [result, yielded] :
         llvm::zip(op.getResults(), op.getBody()->back().getOpOperands())) {
      if (isNarrow(yielded.get())) {
        yielded.set(beforeWidening(yielded.get()));
        retype(result).setLoc(yielded.get().getLoc());
      } else if (roles_.mayRound(result)) {
        // The body may span several nodes, and the rounding belongs to the last.
        beforeWidening(round(result)).setLoc(yielded.get().getLoc());
      }
    }
  }

  FloatType narrow_;
  FloatRoles roles_;
  EarlyConversion rounding_;
  DenseSet<Value> unroundedSums_;
};

} // namespace
} // namespace graph

namespace {

struct ReducePrecision : impl::ReducePrecisionBase<ReducePrecision> {
  using ReducePrecisionBase::ReducePrecisionBase;

  void runOnOperation() override {
    Builder builder(&getContext());
    FloatType narrow = bfloat ? builder.getBF16Type() : builder.getF16Type();
    for (auto function : getOperation().getOps<func::FuncOp>())
      graph::Narrower(function.front(), narrow).rewrite(function.front());
    graph::eraseUnused(getOperation());
  }
};

} // namespace
} // namespace tenon
