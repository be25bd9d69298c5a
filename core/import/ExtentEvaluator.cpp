#include "core/import/ExtentEvaluator.h"

#include "core/evaluate/Primitives.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;
using Element = std::optional<Extent>;
using Elements = SmallVector<Element>;

/// Lists of sizes are shorter, and the computations of shapes shallower.
constexpr int64_t kMostElements = 64;
constexpr int64_t kMostDepth = 512;
/// Keeps a product of sums from growing without limit.
constexpr int64_t kMostExpressionNodes = 64;

int64_t elementCount(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getNumElements();
}

bool isShortList(Value tensor) {
  return !tn::isBounded(tensor.getType()) && elementCount(tensor) <= kMostElements;
}

Element truth(std::optional<bool> known) {
  return known ? Element(*known ? 1 : 0) : std::nullopt;
}

class ExtentEvaluator {
public:
  ExtentEvaluator(Builder &b, function_ref<std::optional<HostTensor>(Value)> known)
      : b_(b), known_(known) {}

  /// `value` must be a short list.
  Elements elementsOf(Value value) {
    if (auto found = memo_.find(value); found != memo_.end())
      return found->second;
    Elements elements;
    if (++depth_ <= kMostDepth)
      elements = compute(value);
    --depth_;
    elements.resize(elementCount(value));
    return memo_[value] = elements;
  }

private:
  /// Gives no elements if it knows none.
  Elements compute(Value value) {
    Operation *op = value.getDefiningOp();
    if (auto extent = dyn_cast_if_present<tn::ExtentOp>(op))
      return {b_.tighten({b_.ops().getAffineSymbolExpr(extent.getSymbol()), 0})};
    if (b_.originOf(value) == Origin::Constants || !op || op->getNumOperands() == 0 ||
        !llvm::all_of(op->getOperands(), isShortList))
      return numbersOf(value);
    return TypeSwitch<Operation *, Elements>(op)
        .Case([&](tn::MapOp map) { return apply(map); })
        .Case([&](tn::ReduceOp reduction) { return reduce(reduction); })
        .Case([&](tn::ReshapeOp reshape) { return elementsOf(reshape.getInput()); })
        .Case<tn::BroadcastOp, tn::TransposeOp, tn::SliceOp, tn::ConcatOp, tn::GatherOp>(
            [&](auto movement) { return move(movement); })
        .Default([&](Operation *) { return numbersOf(value); });
  }

  Elements numbersOf(Value value) {
    std::optional<HostTensor> tensor = known_(value);
    if (!tensor)
      return {};
    return llvm::map_to_vector(llvm::seq(tensor->size()), [&](int64_t index) {
      int64_t whole = tensor->get<int64_t>(index);
      return static_cast<double>(whole) == tensor->get<double>(index) ? Element(whole)
                                                                      : std::nullopt;
    });
  }

  /// Lets the evaluator move each element's number in a table.
  template <typename Op>
  Elements move(Op op) {
    if (elementTypeOf(op).getIntOrFloatBitWidth() < 32)
      return elementCount(op->getOperand(0)) == 1 && op->getNumOperands() == 1
                 ? Elements(elementCount(op), elementsOf(op->getOperand(0)).front())
                 : Elements();
    Elements table;
    SmallVector<HostTensor> operands;
    for (OpOperand &operand : op->getOpOperands()) {
      bool holdsIndices = isa<tn::GatherOp>(op) && operand.getOperandNumber() == 1;
      HostTensor &numbers = operands.emplace_back(cast<RankedTensorType>(operand.get().getType()));
      for (auto [index, element] : llvm::enumerate(elementsOf(operand.get()))) {
        if (holdsIndices && (!element || !element->isStatic()))
          return {};
        numbers.template set<int64_t>(index, holdsIndices ? element->bound() : std::ssize(table));
        table.push_back(element);
      }
    }
    return llvm::map_to_vector(primitives::evaluate(op, operands).template values<int64_t>(),
                               [&](int64_t number) { return table[number]; });
  }

  Elements reduce(tn::ReduceOp op) {
    Elements terms = elementsOf(op.getInput());
    if (elementCount(op) != 1 || terms.empty())
      return {};
    Element total = terms.front();
    for (Element term : llvm::drop_begin(terms))
      total = inRange(combine(tn::combinerOf(op.getKind()), total, term), elementTypeOf(op));
    return {total};
  }

  Elements apply(tn::MapOp op) {
    auto inputs = llvm::map_to_vector<3>(op.getInputs(), [&](Value v) { return elementsOf(v); });
    Type type = elementTypeOf(op);
    return llvm::map_to_vector(llvm::seq(elementCount(op)), [&](int64_t index) -> Element {
      Element first = inputs.front()[index];
      if (op.getKind() == Select)
        return first && first->isStatic() ? inputs[*first != 0 ? 1 : 2][index] : std::nullopt;
      if (op.getKind() == Cast && type.isInteger(1))
        return combine(Ne, first, 0);
      if (op.getKind() == Not && type.isInteger(1))
        return combine(Eq, first, 0);
      if (type.isInteger(1) && (op.getKind() == And || op.getKind() == Or))
        return connect(op.getKind() == Or ? 1 : 0, first, inputs.back()[index]);
      Element second = inputs.back()[index];
      if (op.getKind() == Div && isFloat(op))
        return first && second && b_.least(*second) > 0 ? inRange(first->exactDiv(*second), type)
                                                        : std::nullopt;
      return inRange(combine(op.getKind(), first, second), type);
    });
  }

  /// `and` or `or`, for which one operand that is `decisive` is enough.
  static Element connect(Extent decisive, Element lhs, Element rhs) {
    if (lhs == decisive || rhs == decisive)
      return decisive;
    return lhs ? rhs : std::nullopt;
  }

  /// An expression neither wraps nor rounds, so it must be sure to fit `type`.
  Element inRange(Element element, Type type) const {
    if (!element || type.isInteger(1))
      return element;
    int64_t nodes = 0;
    element->expression(type.getContext()).walk([&](AffineExpr) { ++nodes; });
    auto real = dyn_cast<FloatType>(type);
    int64_t limit = llvm::maxIntN(real ? real.getFPMantissaWidth() : type.getIntOrFloatBitWidth());
    bool fits =
        b_.least(*element) > (type.isUnsignedInteger() ? -1 : -limit) && b_.most(*element) < limit;
    return fits && nodes <= kMostExpressionNodes ? Element(b_.tighten(*element)) : std::nullopt;
  }

  /// For a kind with one operand, both are that.
  Element combine(tn::MapKind kind, Element first, Element second) {
    if (!first || !second)
      return std::nullopt;
    auto [x, y] = std::pair(*first, *second);
    bool dividesDown = b_.least(x) >= 0 && b_.least(y) >= 0;
    switch (kind) {
    case Cast:
    case Floor:
    case Ceil:
    case Round:
      return x;
    case Neg:
      return 0 - x;
    case Abs:
      return b_.max(x, 0 - x);
    case Add:
      return x + y;
    case Sub:
      return x - y;
    case Mul:
      return x * y;
    case Div:
      return dividesDown ? Element(b_.divide(x, y)) : std::nullopt;
    case Rem:
      return dividesDown && b_.least(y) > 0 ? Element(x - b_.divide(x, y) * y) : std::nullopt;
    case Min:
      return b_.min(x, y);
    case Max:
      return b_.max(x, y);
    default:
      return compare(kind, x, y);
    }
  }

  Element compare(tn::MapKind kind, Extent x, Extent y) {
    switch (kind) {
    case Le:
      return truth(b_.isAtMost(x, y));
    case Lt:
      return truth(b_.isAtMost(x + 1, y));
    case Ge:
      return compare(Le, y, x);
    case Gt:
      return compare(Lt, y, x);
    case Eq:
      return connect(0, compare(Le, x, y), compare(Le, y, x));
    case Ne:
      return connect(1, compare(Lt, x, y), compare(Lt, y, x));
    default:
      return std::nullopt;
    }
  }

  Builder &b_;
  function_ref<std::optional<HostTensor>(Value)> known_;
  DenseMap<Value, Elements> memo_;
  int64_t depth_ = 0;
};

} // namespace

std::optional<Shape> evaluateExtents(Builder &b, Value value,
                                     function_ref<std::optional<HostTensor>(Value)> known) {
  if (b.hasFailed() || !isShortList(value))
    return std::nullopt;
  Shape extents;
  for (Element element : ExtentEvaluator(b, known).elementsOf(value)) {
    if (!element)
      return std::nullopt;
    extents.push_back(*element);
  }
  return extents;
}

} // namespace tenon::importer
