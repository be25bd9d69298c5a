#include "core/graph/AffineForm.h"

#include "core/graph/Quantization.h"

#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace tenon::graph {
namespace {

using enum tn::MapKind;
using Form = std::optional<AffineForm>;

/// Bounds the search, whose cost doubles with each level where values are shared.
constexpr int kDeepestForm = 6;
/// So many 8-bit elements cannot overflow a 32-bit sum.
constexpr int64_t kLongestSum = 1 << 23;

template <typename Operator>
Coefficient combine(const Coefficient &lhs, const Coefficient &rhs, Operator apply) {
  return llvm::map_to_vector(llvm::seq(std::max(lhs.size(), rhs.size())), [&](size_t index) {
    return apply(lhs[index % lhs.size()], rhs[index % rhs.size()]);
  });
}

Form scaled(Form form, const Coefficient &factor) {
  if (form)
    form->scaleBy(factor);
  return form;
}

Form added(Form lhs, const Form &rhs) {
  if (!lhs || !rhs)
    return std::nullopt;
  lhs->terms.append(rhs->terms);
  lhs->offset = combine(lhs->offset, rhs->offset, std::plus());
  return lhs;
}

/// `(integers - zero) * scale`.
AffineForm centered(Value integers, const Coefficient &zero, const Coefficient &scale) {
  AffineForm form{{{integers, {1}}}, combine({0}, zero, std::minus())};
  form.scaleBy(scale);
  return form;
}

/// How many elements each sum of a `tn.reduce` or `tn.window` has, if that is fixed.
std::optional<int64_t> sumLength(Operation *op) {
  if (auto window = dyn_cast<tn::WindowOp>(op); window && window.getKind() == tn::ReduceKind::Sum)
    return llvm::product_of(window.getSizes());
  auto reduce = dyn_cast<tn::ReduceOp>(op);
  if (!reduce || reduce.getKind() != tn::ReduceKind::Sum)
    return std::nullopt;
  return staticCount(reduce.getInput(), reduce.getAxes());
}

class Reader {
public:
  explicit Reader(Expressions &e) : e_(e) {}

  Form read(Value value, int depth) {
    Operation *op = value.getDefiningOp();
    if (!op || depth == 0)
      return std::nullopt;
    if (std::optional<Scaled> tensor = integersOf(e_, value))
      return readDequantized(*tensor);
    if (auto map = dyn_cast<tn::MapOp>(op))
      return readMap(map, depth - 1);
    if (std::optional<int64_t> length = sumLength(op))
      return *length <= kLongestSum ? readSum(op, static_cast<double>(*length)) : std::nullopt;
    return readConstant(value);
  }

  const Axes &axes() const { return axes_; }

private:
  /// The elements of `constant`, whose axes are `axes` of the form. All that vary must agree in
  /// them.
  std::optional<Coefficient> coefficient(Value constant, ArrayRef<int64_t> axes) {
    Coefficient elements = knownElements(constant);
    if (elements.empty())
      return std::nullopt;
    if (llvm::all_equal(elements))
      return Coefficient{elements.front()};
    Axes varying;
    for (auto [size, axis] : llvm::zip_equal(typeOf(constant).getShape(), axes))
      if (size != 1)
        varying.push_back(axis);
    if (!axes_.empty() && axes_ != varying)
      return std::nullopt;
    axes_ = varying;
    return elements;
  }

  Form readConstant(Value value) {
    Axes axes = llvm::to_vector(llvm::seq(typeOf(value).getRank()));
    while (auto broadcast = value.getDefiningOp<tn::BroadcastOp>()) {
      axes = llvm::map_to_vector(broadcast.getDimensions(), [&](int64_t at) { return axes[at]; });
      value = broadcast.getInput();
    }
    std::optional<Coefficient> offset = coefficient(value, axes);
    return offset ? Form({{}, *offset}) : std::nullopt;
  }

  Form readDequantized(const Scaled &tensor) {
    std::optional<Coefficient> zero = coefficient(tensor.zero, tensor.axes);
    std::optional<Coefficient> scale = coefficient(tensor.scale, tensor.axes);
    return zero && scale ? Form(centered(tensor.values, *zero, *scale)) : std::nullopt;
  }

  Form readMap(tn::MapOp op, int depth) {
    auto operand = [&](unsigned index) { return read(op.getOperand(index), depth); };
    switch (op.getKind()) {
    case Add: {
      Form lhs = operand(0);
      return added(lhs, operand(1));
    }
    case Sub: {
      Form lhs = operand(0);
      return added(lhs, scaled(operand(1), {-1}));
    }
    case Neg:
      return scaled(operand(0), {-1});
    case Mul:
      return readProduct(op, depth);
    case Div: {
      Form divisor = operand(1);
      if (!divisor || !divisor->terms.empty())
        return std::nullopt;
      return scaled(operand(0), combine({1}, divisor->offset, std::divides()));
    }
    case Cast:
      if (tn::isDefinedOn(Requantize, getElementTypeOrSelf(op.getOperand(0))))
        return centered(op.getOperand(0), {0}, {1});
      return std::nullopt;
    default:
      return std::nullopt;
    }
  }

  Form readProduct(tn::MapOp op, int depth) {
    Form lhs = read(op.getOperand(0), depth);
    Form rhs = read(op.getOperand(1), depth);
    if (!lhs || !rhs)
      return std::nullopt;
    if (lhs->terms.empty() || rhs->terms.empty())
      return lhs->terms.empty() ? scaled(rhs, lhs->offset) : scaled(lhs, rhs->offset);

    SmallVector<Value> inputs;
    double scale = 1;
    for (Value factor : op.getInputs()) {
      std::optional<Scaled> tensor = integersOf(e_, factor);
      std::optional<Grid> grid = tensor ? gridOf(*tensor) : std::nullopt;
      if (!grid)
        return std::nullopt;
      inputs.append({tensor->values, e_.constant({}, e_.ops().getI32Type(), grid->zero)});
      scale *= grid->scale;
    }
    auto decompose = [&](ValueRange own) {
      auto lessZero = [&](Value x, Value zero) {
        return e_.map(Sub, {e_.cast(x, e_.ops().getI32Type()), e_.spread(zero, x.getType(), {})});
      };
      return e_.map(Mul, {lessZero(own[0], own[1]), lessZero(own[2], own[3])});
    };
    return centered(e_.composite("integer_mul", inputs, accumulatorParameter(e_.ops()), decompose),
                    {0}, {scale});
  }

  Form readSum(Operation *op, double length) {
    std::optional<Scaled> tensor = integersOf(e_, op->getOperand(0));
    std::optional<Grid> grid = tensor ? gridOf(*tensor) : std::nullopt;
    if (!grid)
      return std::nullopt;
    SmallVector<NamedAttribute> parameters(op->getAttrDictionary().getValue());
    parameters.push_back(accumulatorParameter(e_.ops()));
    Value sums = e_.composite(
        ("integer_" + op->getName().stripDialect()).str(), tensor->values, parameters,
        [&](ValueRange own) { return e_.redo(op, e_.cast(own[0], e_.ops().getI32Type())); });
    return centered(sums, {length * grid->zero}, {grid->scale});
  }

  Expressions &e_;
  Axes axes_;
};

} // namespace

void AffineForm::scaleBy(const Coefficient &factor) {
  for (Term &term : terms)
    term.factor = combine(term.factor, factor, std::multiplies());
  offset = combine(offset, factor, std::multiplies());
}

std::optional<AffineForm> affineFormOf(Expressions &e, Value value) {
  Reader reader(e);
  Form form = reader.read(value, kDeepestForm);
  if (!form || form->terms.empty())
    return std::nullopt;
  form->axes = reader.axes();
  return form;
}

} // namespace tenon::graph
