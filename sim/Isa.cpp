#include <tenon/sim/Isa.h>

namespace tenon::sim {

std::string_view mnemonicOf(const Instruction &instruction) {
  static constexpr std::array<std::string_view, std::variant_size_v<Instruction>> kMnemonics = {
      "constant", "core_id", "arithmetic", "loop", "if_equal", "else",   "end",
      "dma",      "matmul",  "fill",       "map",  "reduce",   "signal", "wait"};
  return kMnemonics[instruction.index()];
}

bool VectorOpInfo::accepts(Type type) const {
  if (type == Type::Bool)
    return (accepted & Bools) != 0;
  return (accepted & (isFloat(type) ? Floats : Integers)) != 0;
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
  });
  static_assert(kOps.size() == static_cast<size_t>(Cast) + 1);
  return kOps;
}

} // namespace tenon::sim
