// Replaces a `quantize`, and the float arithmetic between it and dequantized tensors, by integer
// arithmetic: a weighted sum in fixed point if it is one, and otherwise a table of 256 results.
#include "core/graph/AffineForm.h"
#include "core/graph/FixedPoint.h"
#include "core/graph/Passes.h"
#include "core/graph/Quantization.h"

#include <mlir/IR/IRMapping.h>
#include <mlir/IR/TypeUtilities.h>

#include <cmath>

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_FORMINTEGERLAYERS
#include "core/graph/Passes.h.inc"

namespace graph {
namespace {

/// With more, a sum that saturates its 32 bits might not saturate the 8 of the result.
constexpr int kMostFractionBits = 22;
/// With fewer, too many results would round to the other neighbour.
constexpr int kFewestFractionBits = 12;
constexpr int kDeepestTable = 32;

double largestMagnitude(const Coefficient &coefficient) {
  double largest = 0;
  for (double element : coefficient)
    largest = std::isnan(element) ? INFINITY : std::max(largest, std::abs(element));
  return largest;
}

bool isWide(const AffineForm::Term &term) {
  return getElementTypeOrSelf(term.integers).isInteger(32);
}

/// How many bits the partial sums of `form` can spare. The last sum may saturate.
int fractionBits(const AffineForm &form) {
  double bound = largestMagnitude(form.offset) + 1;
  for (const AffineForm::Term &term : llvm::drop_end(form.terms))
    bound += std::ldexp(largestMagnitude(term.factor), isWide(term) ? 31 : 7);
  return std::isfinite(bound) ? std::min(kMostFractionBits, 29 - std::ilogb(bound)) : 0;
}

/// `quantized_sum`, for a form in steps of the result; null if 32 bits do not hold it.
Value weightedSum(Expressions &e, AffineForm form, Value zero) {
  if (auto *wide = llvm::find_if(form.terms, isWide); wide != form.terms.end())
    std::swap(*wide, form.terms.back());
  bool roundsOnce = form.terms.size() == 1 && largestMagnitude(form.offset) == 0;
  int bits = roundsOnce ? 0 : fractionBits(form);
  if (!roundsOnce && bits < kFewestFractionBits)
    return nullptr;
  form.scaleBy({std::ldexp(1.0, bits)});

  Axes shape = llvm::map_to_vector(form.axes, [&](int64_t axis) {
    return typeOf(form.terms.front().integers).getDimSize(axis);
  });
  SmallVector<Value> inputs;
  for (const AffineForm::Term &term : form.terms) {
    std::optional<FixedPoint> factor = fixedPoint(e, term.factor, shape);
    if (!factor)
      return nullptr;
    inputs.append({term.integers, factor->multiplier, factor->shift});
  }
  for (double &offset : form.offset)
    offset = std::round(offset);
  Type i32 = e.ops().getI32Type();
  inputs.append(
      {e.constant(llvm::all_equal(form.offset) ? Axes() : shape, i32, form.offset), zero});

  auto decompose = [&](ValueRange own) {
    Value total = roundsOnce ? own.back() : own.drop_back().back();
    for (ValueRange term = own.drop_back(2); !term.empty(); term = term.drop_front(3))
      total = requantize(e, term[0], {term[1], term[2]}, total, form.axes);
    if (roundsOnce)
      return total;
    return requantize(e, total, {e.constant({}, i32, 1), e.constant({}, i32, bits)}, own.back(),
                      {});
  };
  return e.composite("quantized_sum", inputs,
                     {axesParameter(e.ops(), form.axes),
                      NamedAttribute("fraction_bits", e.ops().getI64IntegerAttr(bits)),
                      accumulatorParameter(e.ops()), roundingParameter(e.ops())},
                     decompose);
}

/// Repeats an elementwise function of one dequantized tensor on all 256 integers.
class Tabulation {
public:
  explicit Tabulation(Expressions &e) : e_(e) {}

  /// Null if `value` is no such function.
  Value repeat(Value value, int depth) {
    if (!repeated_.contains(value) && depth > 0)
      if (Value result = build(value, depth - 1))
        repeated_.map(value, result);
    return repeated_.lookupOrNull(value);
  }

  /// The integers that the function reads.
  Value argument() const { return argument_; }

private:
  static constexpr int64_t kEntries = 256;

  Value build(Value value, int depth) {
    auto type = RankedTensorType::get(kEntries, getElementTypeOrSelf(value));
    if (std::optional<Scaled> tensor = integersOf(e_, value))
      return dequantizeAll(*tensor);
    Operation *op = value.getDefiningOp();
    if (!isa_and_present<tn::MapOp, tn::CompositeOp>(op)) {
      std::optional<double> number = uniformElement(value);
      return number ? e_.splat(type, type.getElementType(), *number) : nullptr;
    }

    SmallVector<Value> operands;
    for (Value operand : op->getOperands())
      if (!operands.emplace_back(repeat(operand, depth)))
        return nullptr;
    if (auto map = dyn_cast<tn::MapOp>(op))
      return e_.create<tn::MapOp>(type, map.getKind(), operands);
    Block *body = cast<tn::CompositeOp>(op).getBody();
    repeated_.map(body->getArguments(), operands);
    return repeat(body->getTerminator()->getOperand(cast<OpResult>(value).getResultNumber()),
                  depth);
  }

  /// The negative integers come last, where a gather looks for them.
  Value dequantizeAll(const Scaled &tensor) {
    std::optional<Grid> grid = gridOf(tensor);
    if (!grid || (argument_ && argument_ != tensor.values))
      return nullptr;
    argument_ = tensor.values;
    Value positions =
        e_.create<tn::IotaOp>(RankedTensorType::get(kEntries, e_.ops().getI32Type()), 0);
    return dequantize(e_, grid->over(e_, e_.cast(positions, e_.ops().getI8Type())));
  }

  Expressions &e_;
  IRMapping repeated_;
  Value argument_;
};

/// `quantized_lookup`, if `numbers` can be tabulated; otherwise null.
Value lookup(Expressions &e, Value numbers, const Grid &grid) {
  Tabulation tabulation(e);
  Value entries = tabulation.repeat(numbers, kDeepestTable);
  if (!entries || !tabulation.argument() ||
      typeOf(tabulation.argument()).getShape() != typeOf(numbers).getShape())
    return nullptr;
  Value table = e.folded(quantize(e, grid.over(e, entries)));
  return e.composite("quantized_lookup", {tabulation.argument(), table}, {}, [&](ValueRange own) {
    return e.create<tn::GatherOp>(own[1], e.cast(own[0], e.ops().getI32Type()), 0);
  });
}

void form(tn::CompositeOp op) {
  std::optional<Scaled> numbers = scaledOperand(op, kQuantize);
  std::optional<Grid> grid = numbers ? gridOf(*numbers) : std::nullopt;
  if (!grid)
    return;
  OpBuilder builder(op);
  Expressions e(builder, builder.getFusedLoc({numbers->values.getLoc(), op.getLoc()}));
  Value result;
  if (std::optional<AffineForm> sum = affineFormOf(e, numbers->values)) {
    sum->scaleBy({1 / grid->scale});
    result = weightedSum(e, *sum, numbers->zero);
  }
  if (!result)
    result = lookup(e, numbers->values, *grid);
  if (result)
    op.getResult(0).replaceAllUsesWith(result);
}

} // namespace
} // namespace graph

namespace {

struct FormIntegerLayers : impl::FormIntegerLayersBase<FormIntegerLayers> {
  void runOnOperation() override {
    llvm::for_each(graph::opsUnder<tn::CompositeOp>(getOperation()), graph::form);
    graph::eraseUnused(getOperation());
  }
};

} // namespace
} // namespace tenon
