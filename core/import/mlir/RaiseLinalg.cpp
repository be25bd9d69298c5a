// A structured op, named or generic, by its indexing maps and its body. A sum of products becomes a
// contraction or a convolution where it is one. Anything else is computed on whole tensors with an
// element for each iteration, which fusion keeps from being stored.

#include "core/graph/Quantization.h"
#include "core/import/mlir/LoopViews.h"
#include "core/import/mlir/Raiser.h"
#include "core/tn/Constants.h"

#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace tenon::importer {
namespace {

/// The op by which a body adds a term to its accumulator.
struct Combiner {
  Operation *op;
  Value term;
  tn::ReduceKind kind;
};

std::optional<tn::ReduceKind> reduceKindOf(Operation *op) {
  using namespace arith;
  using enum tn::ReduceKind;
  const bool isLogical = op->getResultTypes().front().isInteger(1);
  if (isa<AddFOp, AddIOp, SubFOp, SubIOp>(op))
    return Sum;
  if (isa<MulFOp, MulIOp>(op))
    return Product;
  if (isa<MaximumFOp, MaxNumFOp, MaxSIOp, MaxUIOp>(op) || (isLogical && isa<OrIOp>(op)))
    return Max;
  if (isa<MinimumFOp, MinNumFOp, MinSIOp, MinUIOp>(op) || (isLogical && isa<AndIOp>(op)))
    return Min;
  return std::nullopt;
}

std::optional<Combiner> combinerOf(BlockArgument accumulator, Value yielded) {
  Operation *op = yielded.getDefiningOp();
  if (!op || !accumulator.hasOneUse() || *accumulator.user_begin() != op || !yielded.hasOneUse())
    return std::nullopt;
  const std::optional<tn::ReduceKind> kind = reduceKindOf(op);
  const bool isFirst = op->getOperand(0) == accumulator;
  if (!kind || !(isFirst || op->hasTrait<OpTrait::IsCommutative>()))
    return std::nullopt;
  return Combiner{op, op->getOperand(isFirst ? 1 : 0), *kind};
}

class StructuredOp {
public:
  StructuredOp(Raiser &raiser, linalg::LinalgOp op)
      : raiser_(raiser), b_(raiser.builder()), op_(op), body_(*op.getBlock()),
        operands_(op.getOpOperandsMatchingBBargs()) {
    Sizes sizes;
    for (const Value operand : op->getOperands())
      sizes.append(b_.sizesOf(raiser[operand]));
    space_.ranges = op.getShapesToLoopsMap().compose(sizes);
    for (auto [loop, iterator] : llvm::enumerate(op.getIteratorTypesArray()))
      (linalg::isReductionIterator(iterator) ? space_.reduced : space_.parallel)
          .push_back(static_cast<int64_t>(loop));
  }

  Values raise() {
    if (llvm::is_contained(space_.ranges, 0))
      return raiser_[op_.getDpsInits()];
    Values results;
    for (auto [init, yielded] :
         llvm::zip_equal(op_.getDpsInitsMutable(), body_.getTerminator()->getOperands())) {
      const Sizes loops = loopsOfResult(init);
      if (b_.hasFailed())
        return {};
      const Value result = space_.reduced.empty() ? everywhere(yielded).spread(b_, space_, loops)
                                                  : reduce(init, loops);
      results.push_back(b_.reshape(result, shapeOf(raiser_[init.get()])));
    }
    return results;
  }

private:
  Sizes loopsOfResult(OpOperand &init) {
    const AffineMap map = op_.getMatchingIndexingMap(&init);
    const Value tensor = raiser_[init.get()];
    const std::optional<LoopView> view = viewOf(b_, tensor, map, space_);
    if (view && map.isProjectedPermutation(/*allowZeroInResults=*/true) &&
        std::ranges::is_permutation(view->loops, space_.parallel))
      return view->loops;
    (void)b_.refuse("a result must be indexed by each parallel loop once, and by nothing else");
    return {};
  }

  Sizes allLoops() const { return axisRange(0, std::ssize(space_.ranges)); }

  /// With an element for each iteration, or of rank 0 if it is one number.
  Value read(OpOperand &operand) {
    const Value tensor = raiser_[operand.get()];
    if (rankOf(tensor) == 0)
      return tensor;
    const AffineMap map = op_.getMatchingIndexingMap(&operand);
    if (const auto view = viewOf(b_, tensor, map, space_); view && view->windows.empty())
      return view->loops.empty() ? view->tensor : view->spread(b_, space_, allLoops());
    const Values loops =
        llvm::map_to_vector(allLoops(), [&](int64_t loop) { return b_.iota(space_.ranges, loop); });
    return lookUp(b_, tensor, llvm::map_to_vector(map.getResults(), [&](AffineExpr index) {
                    return raiser_.affine(index, loops.size(), loops);
                  }));
  }

  /// The body's value in each iteration. What a reduction's accumulator leads to is left out.
  LoopView everywhere(Value value) {
    if (!std::exchange(hasRunBody_, true)) {
      DenseSet<Operation *> combiners;
      for (auto [argument, operand] : llvm::zip_equal(body_.getArguments(), operands_)) {
        if (op_.isDpsInit(operand) && !space_.reduced.empty())
          combiners.insert_range(argument.getUsers());
        else if (!argument.use_empty())
          raiser_.define(argument, read(*operand));
      }
      raiser_.iterating(space_.ranges, [&] {
        for (Operation &op : body_.without_terminator())
          if (!combiners.contains(&op))
            raiser_.raise(op);
      });
    }
    const Value raised = b_.hasFailed() ? b_.scalar(b_.ops().getI1Type(), 0) : raiser_[value];
    return {b_.broadcastTo(raised, space_.ranges), allLoops()};
  }

  /// Collects the body's ops that compute `value`, and the tensors that they read. False if they
  /// are more than arithmetic.
  bool trace(Value value, SetVector<Operation *> &ops, SetVector<BlockArgument> &tensors) {
    if (value.getParentBlock() != &body_)
      return true;
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      const Value operand = raiser_[operands_[argument.getArgNumber()]->get()];
      raiser_.define(argument, operand);
      if (rankOf(operand) > 0)
        tensors.insert(argument);
      return true;
    }
    Operation *op = value.getDefiningOp();
    if (ops.contains(op))
      return true;
    const bool isArithmetic = isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
                              llvm::all_of(op->getOperands(), [&](Value operand) {
                                return trace(operand, ops, tensors);
                              });
    ops.insert(op);
    return isArithmetic;
  }

  /// A value that is computed from just one operand, in that operand's own shape.
  std::optional<LoopView> viewOfFactor(Value factor) {
    SetVector<Operation *> ops;
    SetVector<BlockArgument> tensors;
    if (hasRunBody_ || !trace(factor, ops, tensors) || tensors.size() != 1)
      return std::nullopt;
    OpOperand *operand = operands_[tensors.front().getArgNumber()];
    for (Operation *op : ops)
      raiser_.raise(*op);
    if (b_.hasFailed())
      return std::nullopt;
    const Value integers = asDequantized(factor);
    return viewOf(b_, integers ? integers : raiser_[factor], op_.getMatchingIndexingMap(operand),
                  space_);
  }

  /// Bytes that are widened, less any zero point, in the form that the graph stage makes integer
  /// products of. Null for any other factor.
  Value asDequantized(Value factor) {
    std::optional<int64_t> zero = 0;
    if (auto difference = factor.getDefiningOp<arith::SubIOp>()) {
      zero = raiser_.peek(raiser_[difference.getRhs()]);
      factor = difference.getLhs();
    }
    auto widening = factor.getDefiningOp<arith::ExtSIOp>();
    if (!widening || !widening.getIn().getType().isInteger(8) || !factor.getType().isInteger(32) ||
        !zero || !llvm::isInt<8>(*zero) || rankOf(raiser_[widening.getIn()]) == 0)
      return {};
    graph::Expressions e(b_.ops(), b_.location());
    return graph::dequantize(e, {raiser_[widening.getIn()], b_.scalar(factor.getType(), 1),
                                 b_.scalar(b_.ops().getI8Type(), static_cast<double>(*zero))});
  }

  std::optional<LoopView> sumOfProducts(const Combiner &combiner) {
    Operation *product = combiner.term.getDefiningOp();
    if (combiner.kind != tn::ReduceKind::Sum ||
        !isa_and_present<arith::MulFOp, arith::MulIOp>(product))
      return std::nullopt;
    std::optional<LoopView> lhs = viewOfFactor(product->getOperand(0));
    std::optional<LoopView> rhs = viewOfFactor(product->getOperand(1));
    if (!lhs || !rhs)
      return std::nullopt;
    if (!rhs->windows.empty())
      std::swap(lhs, rhs);
    return (lhs->windows.empty() ? contractViews : convolveViews)(b_, *lhs, *rhs, space_);
  }

  /// Reduces what `prepare`, which is elementwise, makes of the terms.
  LoopView fold(const Combiner &combiner, function_ref<Value(Value)> prepare) {
    if (std::optional<LoopView> terms = viewOfFactor(combiner.term)) {
      terms->tensor = prepare(terms->tensor);
      if (std::optional<LoopView> pooled = poolView(b_, combiner.kind, *terms, space_))
        return *pooled;
    }
    const Value terms = prepare(everywhere(combiner.term).tensor);
    return {b_.reduce(combiner.kind, terms, space_.reduced), space_.parallel};
  }

  /// The maximum or minimum of the terms that are numbers. If `tellsNone`, that of none is a NaN,
  /// and otherwise an infinity.
  LoopView extremeNumber(const Combiner &combiner, bool tellsNone) {
    using enum tn::MapKind;
    const double loser = combiner.kind == tn::ReduceKind::Max ? -HUGE_VAL : HUGE_VAL;
    auto withoutNaNs = [&](Value terms) { return b_.map(Select, {b_.isNaN(terms), loser, terms}); };
    auto numbersAsZeros = [&](Value terms) {
      const Value zero = b_.scalar(elementTypeOf(terms), 0);
      return b_.map(Select, {b_.isNaN(terms), loser, zero});
    };
    LoopView extreme = fold(combiner, withoutNaNs);
    if (tellsNone) {
      const Value hasNumber = b_.map(Eq, {fold(combiner, numbersAsZeros).tensor, 0.0});
      extreme.tensor = b_.map(Select, {hasNumber, extreme.tensor, double{NAN}});
    }
    return extreme;
  }

  LoopView totalOf(const Combiner &combiner, Value start) {
    if (std::optional<LoopView> sums = sumOfProducts(combiner))
      return *sums;
    if (isa<arith::MaxNumFOp, arith::MinNumFOp>(combiner.op)) {
      const auto number = dyn_cast_if_present<FloatAttr>(tn::splatValue(start));
      return extremeNumber(combiner, /*tellsNone=*/!number || number.getValue().isNaN());
    }
    const bool isUnsigned =
        isa<arith::MaxUIOp, arith::MinUIOp, arith::OrIOp, arith::AndIOp>(combiner.op);
    return fold(combiner, [&](Value terms) { return isUnsigned ? asUnsigned(b_, terms) : terms; });
  }

  std::optional<Combiner> combinerFor(OpOperand &init) {
    return combinerOf(op_.getMatchingBlockArgument(&init), op_.getMatchingYieldValue(&init)->get());
  }

  Value reduce(OpOperand &init, ArrayRef<int64_t> loops) {
    const Value start = b_.reshape(raiser_[init.get()], space_.rangesOf(loops));
    auto isCombined = [&](OpOperand &each) { return combinerFor(each).has_value(); };
    const std::optional<Combiner> combiner = combinerFor(init);
    if (!combiner || !llvm::all_of(op_.getDpsInitsMutable(), isCombined)) {
      (void)b_.refuse("a reduction must apply one add, subtract, multiply, max, min, and or or to "
                      "each accumulator and a term that does not depend on any");
      return start;
    }
    const Value total =
        b_.cast(totalOf(*combiner, start).spread(b_, space_, loops), elementTypeOf(start));
    const TypedAttr number = tn::splatValue(start);
    if (isa<arith::AddFOp, arith::AddIOp>(combiner->op) && number &&
        (matchPattern(number, m_Zero()) || matchPattern(number, m_AnyZeroFloat())))
      return total;
    return raiseArithmetic(b_, *combiner->op, {start, total}).front();
  }

  Raiser &raiser_;
  Builder &b_;
  linalg::LinalgOp op_;
  Block &body_;
  /// For each of the body's arguments.
  SmallVector<OpOperand *> operands_;
  IterationSpace space_;
  bool hasRunBody_ = false;
};

} // namespace

Values raiseLinalgOp(Raiser &raiser, linalg::LinalgOp op) {
  // The body's ops belong to its node.
  op.getBlock()->walk([&](Operation *inner) {
    if (isa<arith::ArithDialect, math::MathDialect>(inner->getDialect()))
      inner->setLoc(op.getLoc());
  });
  return StructuredOp(raiser, op).raise();
}

} // namespace tenon::importer
