// Functions that a plugin's rules call by name. Declare each in PDLL without a body:
//
//   Constraint FitsQueue(view: Value);
//   Rewrite Opcode(kind: Attr) -> Attr;
#pragma once

#include <tenon/abi/compiler.h>
#include <tenon/sdk/Ir.h>

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace tenon::sdk {

/// What a rule passed, by position. A range counts as one argument for each of its members.
class Arguments {
public:
  explicit Arguments(const TenonRuleCall &call) : call_(call) {}

  std::size_t size() const { return call_.argument_count; }
  Op op(std::size_t index) const { return get<Op>(index, &TenonRuleArgument::op, "an op"); }
  Value value(std::size_t index) const {
    return get<Value>(index, &TenonRuleArgument::value, "a value");
  }
  Type type(std::size_t index) const {
    return get<Type>(index, &TenonRuleArgument::type, "a type");
  }
  Attribute attribute(std::size_t index) const {
    return get<Attribute>(index, &TenonRuleArgument::attribute, "an attribute");
  }

  /// Has the host compute `output` for each sample of `input`, as for a lookup table. Both are
  /// bytes of their tensor's element type. Throws a refusal unless the function is elementwise.
  std::vector<std::uint8_t> evaluate(Value input, Value output,
                                     const std::vector<std::uint8_t> &samples) const {
    std::vector<std::uint8_t> results;
    const TenonSink sink = detail::appendTo(results);
    StringSink error;
    const TenonStatus status = call_.evaluate(input.raw(), output.raw(), samples.data(),
                                              samples.size(), &sink, error.get());
    if (status != TENON_OK)
      throw Error(status, error.take());
    return results;
  }

private:
  template <typename Handle, typename Member>
  Handle get(std::size_t index, Member member, const char *words) const {
    if (index >= size() || !(call_.arguments[index].*member))
      throw Error(TENON_ERROR_INVALID_ARGUMENT,
                  "argument " + std::to_string(index) + " is not " + words);
    return Handle(call_.ir, call_.arguments[index].*member);
  }

  const TenonRuleCall &call_;
};

/// A constraint's answer.
struct Verdict {
  bool accepted = false;
  std::string reason;

  static Verdict accept() { return {true, {}}; }
  /// Users see `reason` if no other rule takes the op. Leave it empty when there is nothing to say.
  static Verdict refuse(std::string reason = {}) { return {false, std::move(reason)}; }
};

/// A tensor's dense row-major elements.
struct Constant {
  TenonElementType element = TENON_TYPE_UNKNOWN;
  std::vector<std::int64_t> shape;
  std::vector<std::uint8_t> bytes;
};

/// A rewrite's answer, which becomes an attribute: an i64, an f64, a string, an array of i64 or
/// dense elements.
using AttributeValue =
    std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>, Constant>;

class Compiler;

/// Made by `constraint` or `rewrite`.
struct Callback {
  std::string name;
  TenonCallbackKind kind;
  std::function<Verdict(const Compiler &, const TenonRuleCall &)> call;
};

namespace detail {

struct AttributeReturner {
  const TenonRuleCall &call;

  void operator()(std::int64_t value) const { call.return_integer(call.context, value); }
  void operator()(double value) const { call.return_float(call.context, value); }
  void operator()(const std::string &value) const {
    call.return_string(call.context, {value.data(), value.size()});
  }
  void operator()(const std::vector<std::int64_t> &values) const {
    call.return_integers(call.context, {values.data(), values.size()});
  }
  void operator()(const Constant &value) const {
    StringSink error;
    const TenonStatus status =
        call.return_constant(call.context, value.element, {value.shape.data(), value.shape.size()},
                             value.bytes.data(), value.bytes.size(), error.get());
    if (status != TENON_OK)
      throw Error(status, error.take());
  }
};

} // namespace detail

/// The host calls `method` once the rule's ops, operands and attributes have matched.
template <typename Derived>
Callback constraint(std::string name, Verdict (Derived::*method)(const Arguments &) const) {
  return {std::move(name), TENON_CALLBACK_CONSTRAINT,
          [method](const Compiler &compiler, const TenonRuleCall &call) {
            return (static_cast<const Derived &>(compiler).*method)(Arguments(call));
          }};
}

template <typename Derived>
Callback rewrite(std::string name, AttributeValue (Derived::*method)(const Arguments &) const) {
  return {std::move(name), TENON_CALLBACK_REWRITE,
          [method](const Compiler &compiler, const TenonRuleCall &call) {
            std::visit(detail::AttributeReturner{call},
                       (static_cast<const Derived &>(compiler).*method)(Arguments(call)));
            return Verdict::accept();
          }};
}

/// These two are for functions that need no compiler.
inline Callback constraint(std::string name, Verdict (*function)(const Arguments &)) {
  return {std::move(name), TENON_CALLBACK_CONSTRAINT,
          [function](const Compiler &, const TenonRuleCall &call) {
            return function(Arguments(call));
          }};
}

inline Callback rewrite(std::string name, AttributeValue (*function)(const Arguments &)) {
  return {std::move(name), TENON_CALLBACK_REWRITE,
          [function](const Compiler &, const TenonRuleCall &call) {
            std::visit(detail::AttributeReturner{call}, function(Arguments(call)));
            return Verdict::accept();
          }};
}

} // namespace tenon::sdk
