#include <tenon/sim/Isa.h>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tenon::sim {
namespace {

VectorOpInfo::Accepts classOf(Type type) {
  if (type == Type::Bool)
    return VectorOpInfo::Bools;
  return isFloat(type) ? VectorOpInfo::Floats : VectorOpInfo::Integers;
}

template <size_t... Opcodes>
auto blankInstructions(std::index_sequence<Opcodes...>) {
  return std::array{Instruction(std::in_place_index<Opcodes>)...};
}

} // namespace

Instruction blankInstruction(size_t opcode) {
  static const auto blanks = blankInstructions(std::make_index_sequence<kMnemonics.size()>());
  return blanks[opcode];
}

std::optional<std::string> VectorOpInfo::refuse(Type result, std::span<const Type> sources) const {
  if (op == VectorOp::Select) {
    if (sources.front() != Type::Bool)
      return fmt::format("select's condition must be bool, not {}", nameOf(sources.front()));
    sources = sources.subspan(1);
  }
  Type first = sources.front();
  for (Type source : sources) {
    if ((accepted & classOf(source)) == 0 || (op == VectorOp::Requantize && source == Type::Int64))
      return fmt::format("the vector engine has no {} of {}", name, nameOf(source));
    if (classOf(source) != classOf(first))
      return fmt::format("{} cannot mix {} and {}", name, nameOf(first), nameOf(source));
  }
  bool compares = op >= VectorOp::Equal && op <= VectorOp::GreaterEqual;
  if (op != VectorOp::Cast && classOf(result) != (compares ? Bools : classOf(first)))
    return fmt::format("{} of {} cannot give {}", name, nameOf(first), nameOf(result));
  return std::nullopt;
}

std::span<const VectorOpInfo> vectorOps() {
  using enum VectorOp;
  using enum VectorOpInfo::Accepts;
  constexpr bool kSlow = true;
  static constexpr auto kOps = std::to_array<VectorOpInfo>({
      {Add, "add", 2, Numbers},
      {Sub, "sub", 2, Numbers},
      {Mul, "mul", 2, Numbers},
      {Div, "div", 2, Numbers, kSlow},
      {Max, "max", 2, All},
      {Min, "min", 2, All},
      {Pow, "pow", 2, Floats, kSlow},
      {Mac, "mac", 3, Numbers},
      {Neg, "neg", 1, Numbers},
      {Abs, "abs", 1, Numbers},
      {Exp, "exp", 1, Floats, kSlow},
      {Log, "log", 1, Floats, kSlow},
      {Sqrt, "sqrt", 1, Floats, kSlow},
      {Tanh, "tanh", 1, Floats, kSlow},
      {Erf, "erf", 1, Floats, kSlow},
      {Floor, "floor", 1, Floats},
      {Ceil, "ceil", 1, Floats},
      {Round, "round", 1, Floats},
      {Equal, "eq", 2, All},
      {NotEqual, "ne", 2, All},
      {Less, "lt", 2, All},
      {LessEqual, "le", 2, All},
      {Greater, "gt", 2, All},
      {GreaterEqual, "ge", 2, All},
      {And, "and", 2, Bits},
      {Or, "or", 2, Bits},
      {Xor, "xor", 2, Bits},
      {Not, "not", 1, Bits},
      {Select, "select", 3, All},
      {Cast, "cast", 1, All},
      {Requantize, "requantize", 4, Integers},
  });
  static_assert(kOps.size() == static_cast<size_t>(Requantize) + 1);
  return kOps;
}

} // namespace tenon::sim
