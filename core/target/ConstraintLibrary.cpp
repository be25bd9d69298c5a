#include "core/target/IrView.h"
#include "core/target/RuleFunctions.h"
#include "core/tile/Ops.h"
#include "core/tn/Constants.h"

#include <mlir/Dialect/PDL/IR/PDLOps.h>
#include <mlir/Dialect/PDL/IR/PDLTypes.h>

using namespace mlir;

namespace tenon {
namespace {

/// Whether a value of a pattern can be the argument for a parameter of type `Parameter`.
template <typename Parameter>
bool fits(Value argument) {
  if constexpr (std::is_same_v<Parameter, Value>) {
    return isa<pdl::ValueType>(argument.getType());
  } else if constexpr (std::is_same_v<Parameter, Operation *>) {
    return isa<pdl::OperationType>(argument.getType());
  } else if constexpr (std::is_same_v<Parameter, Type>) {
    return isa<pdl::TypeType>(argument.getType());
  } else {
    auto literal = argument.getDefiningOp<pdl::AttributeOp>();
    return isa<pdl::AttributeType>(argument.getType()) &&
           (!literal || !literal.getValue() || isa<Parameter>(*literal.getValue()));
  }
}

/// Null if a matched attribute is of another kind.
template <typename Parameter>
Parameter convert(PDLValue argument) {
  if constexpr (std::is_base_of_v<Attribute, Parameter>)
    return dyn_cast_if_present<Parameter>(argument.cast<Attribute>());
  else
    return argument.cast<Parameter>();
}

template <typename Result, typename... Parameters>
RuleFunction wrap(std::function<Result(Parameters...)> body) {
  constexpr bool isConstraint = std::is_same_v<Result, bool>;
  auto accepts = [](ValueRange arguments) {
    size_t next = 0;
    return arguments.size() == sizeof...(Parameters) &&
           (fits<Parameters>(arguments[next++]) && ...);
  };
  auto call = [body](MLIRContext *, ArrayRef<PDLValue> arguments) {
    size_t next = 0;
    std::tuple converted{convert<Parameters>(arguments[next++])...};
    Result result = std::apply(
        [&](auto... values) { return (values && ...) ? body(values...) : Result(); }, converted);
    if constexpr (isConstraint)
      return RuleFunction::Answer{.holds = result};
    else
      return RuleFunction::Answer{.result = result};
  };
  return {isConstraint, accepts, call};
}

/// A body that returns bool is a constraint, and one that returns an Attribute is a rewrite.
template <typename Body>
void define(RuleFunctions &library, StringRef name, Body body) {
  library[name] = wrap(std::function(body));
}

int64_t integer(IntegerAttr attribute) {
  return attribute.getValue().sextOrTrunc(64).getSExtValue();
}

std::optional<int64_t> atAxis(std::optional<ArrayRef<int64_t>> values, IntegerAttr axis) {
  if (!values)
    return std::nullopt;
  int64_t rank = std::ssize(*values);
  int64_t index = integer(axis) + (integer(axis) < 0 ? rank : 0);
  if (index < 0 || index >= rank || ShapedType::isDynamic((*values)[index]))
    return std::nullopt;
  return (*values)[index];
}

std::optional<int64_t> dimOf(Value value, IntegerAttr axis) {
  return atAxis(shapeOf(value.getType()), axis);
}

bool isDense(Value value) {
  auto view = dyn_cast<tile::ViewType>(value.getType());
  if (!view)
    return false;
  int64_t expected = 1;
  for (auto [size, stride] : llvm::reverse(llvm::zip(view.getShape(), view.getStrides()))) {
    if (size != 1 && stride != expected)
      return false;
    expected *= size;
  }
  return true;
}

tn::ConstantOp constantOf(Value value) {
  while (auto reshape = value.getDefiningOp<tn::ReshapeOp>())
    value = reshape.getInput();
  return value.getDefiningOp<tn::ConstantOp>();
}

bool isZero(Value value) {
  const tn::ConstantOp constant = constantOf(value);
  return constant && llvm::all_of(tn::constantBytes(constant).getData(), std::logical_not());
}

Attribute parameterOf(Operation *op, StringAttr name) {
  auto composite = dyn_cast<tn::CompositeOp>(op);
  return composite ? composite.getParameters().get(name) : Attribute();
}

void defineTypeConstraints(RuleFunctions &library) {
  define(library, "HasElementType",
         [](Value value, Type element) { return elementTypeOf(value.getType()) == element; });
  define(library, "HasSameElementType", [](Value lhs, Value rhs) {
    return elementTypeOf(lhs.getType()) == elementTypeOf(rhs.getType());
  });
  define(library, "IsFloat",
         [](Value value) { return isa<FloatType>(elementTypeOf(value.getType())); });
  define(library, "IsInteger", [](Value value) {
    Type element = elementTypeOf(value.getType());
    return element.isInteger() && !element.isInteger(1);
  });
}

void defineShapeConstraints(RuleFunctions &library) {
  define(library, "HasRank", [](Value value, IntegerAttr rank) {
    auto shape = shapeOf(value.getType());
    return shape && std::ssize(*shape) == integer(rank);
  });
  define(library, "HasRankAtMost", [](Value value, IntegerAttr rank) {
    auto shape = shapeOf(value.getType());
    return shape && std::ssize(*shape) <= integer(rank);
  });
  define(library, "HasShape", [](Value value, DenseI64ArrayAttr shape) {
    return shapeOf(value.getType()) == shape.asArrayRef();
  });
  define(library, "HasSameShape", [](Value lhs, Value rhs) {
    auto shape = shapeOf(lhs.getType());
    return shape && ShapedType::isStaticShape(*shape) && shape == shapeOf(rhs.getType());
  });
  define(library, "HasDim", [](Value value, IntegerAttr axis, IntegerAttr size) {
    return dimOf(value, axis) == integer(size);
  });
  define(library, "HasDimAtMost", [](Value value, IntegerAttr axis, IntegerAttr size) {
    std::optional<int64_t> dim = dimOf(value, axis);
    return dim && *dim <= integer(size);
  });
  define(library, "HasDimMultipleOf", [](Value value, IntegerAttr axis, IntegerAttr factor) {
    std::optional<int64_t> dim = dimOf(value, axis);
    return dim && integer(factor) > 0 && *dim % integer(factor) == 0;
  });
  define(library, "Dim", [](Value value, IntegerAttr axis) -> Attribute {
    std::optional<int64_t> dim = dimOf(value, axis);
    return dim ? Builder(axis.getContext()).getI64IntegerAttr(*dim) : Attribute();
  });
}

void defineViewConstraints(RuleFunctions &library, const sdk::Machine &machine) {
  define(library, "HasStride", [](Value value, IntegerAttr axis, IntegerAttr stride) {
    auto view = dyn_cast<tile::ViewType>(value.getType());
    return view && atAxis(view.getStrides(), axis) == integer(stride);
  });
  define(library, "IsDense", isDense);
  define(library, "InMemory", [&machine](Value value, StringAttr name) {
    auto view = dyn_cast<tile::ViewType>(value.getType());
    return view && view.getMemory() < machine.memories.size() &&
           name.getValue() == machine.memories[view.getMemory()].name;
  });
  define(library, "OnEngine", [&machine](Operation *work, StringAttr name) {
    auto engine = work->getAttrOfType<IntegerAttr>("engine");
    return engine && engine.getValue().ult(machine.engines.size()) &&
           name.getValue() == machine.engines[integer(engine)].name;
  });
}

void defineAttributeConstraints(RuleFunctions &library) {
  define(library, "AreEqual", [](Attribute lhs, Attribute rhs) { return lhs == rhs; });
  define(library, "IsOneOf", [](Attribute attribute, ArrayAttr choices) {
    return llvm::is_contained(choices, attribute);
  });
  define(library, "HasParameter", [](Operation *composite, StringAttr name, Attribute expected) {
    return parameterOf(composite, name) == expected;
  });
  define(library, "Parameter", parameterOf);
}

} // namespace

RuleFunctions constraintLibrary(const sdk::Machine &machine) {
  RuleFunctions library;
  defineTypeConstraints(library);
  defineShapeConstraints(library);
  defineViewConstraints(library, machine);
  defineAttributeConstraints(library);
  define(library, "IsConstant", [](Value value) { return constantOf(value) != nullptr; });
  define(library, "IsZero", [](Value value) { return isZero(value); });
  define(library, "HasOneUse", [](Value value) { return value.hasOneUse(); });
  return library;
}

} // namespace tenon
