#include <tenon/sim/Assembly.h>

#include <fmt/format.h>

#include <algorithm>

namespace tenon::sim {
namespace {

/// Spells an instruction's fields, each by its type.
class Printer {
public:
  explicit Printer(const Chip &chip) : chip_(chip) {}

  void operator()(auto... fields) { (add(fields), ...); }
  const std::vector<std::string> &fields() const { return fields_; }

private:
  void add(auto field) {
    if constexpr (requires { spell(field); })
      fields_.push_back(spell(field));
    else
      field.fields(*this);
  }

  static std::string spell(std::signed_integral auto number) { return fmt::to_string(number); }
  static std::string spell(bool accumulate) { return accumulate ? "add" : "set"; }
  static std::string spell(Type type) { return std::string(nameOf(type)); }
  static std::string spell(VectorOp op) { return std::string(infoOf(op).name); }
  static std::string spell(Register name) { return fmt::format("r{}", name.number); }

  static std::string spell(ScalarOp op) {
    return std::string(kScalarOpNames[static_cast<size_t>(op)]);
  }

  std::string spell(EngineId engine) const { return std::string(chip_.engineName(engine)); }

  static std::string spell(Scalar scalar) {
    if (scalar.base == kZero)
      return spell(scalar.immediate);
    return spell(scalar.base) + (scalar.immediate == 0 ? "" : " + " + spell(scalar.immediate));
  }

  static std::string spell(Range range) { return spell(range.begin) + ":" + spell(range.end); }
  static std::string spell(const Extents &extents) { return spellList(extents, 1); }
  static std::string spell(const std::array<Range, kRank> &box) {
    return spellList(box, kUnitRange);
  }

  std::string spell(const Address &address) const {
    std::string binding = address.memory == kDram ? fmt::format(".{}", address.binding) : "";
    std::string index = address.index == kZero ? "" : ", " + spell(address.index);
    return fmt::format("{}{}({}{})", chip_.memoryName(address.memory), binding, address.offset,
                       index);
  }

  std::string spell(const View &view) const {
    return fmt::format("{} {}{}", spell(view.type), spell(view.address),
                       spellList(view.strides, 0));
  }

  /// Leaves out the outer dimensions that are `unused`.
  template <typename T>
  static std::string spellList(const std::array<T, kRank> &list, const T &unused) {
    std::vector<std::string> items;
    for (size_t dim = 0; dim < kRank; ++dim)
      if (!items.empty() || list[dim] != unused || dim == kRank - 1)
        items.push_back(spell(list[dim]));
    return fmt::format("[{}]", fmt::join(items, ", "));
  }

  const Chip &chip_;
  std::vector<std::string> fields_;
};

std::string spell(Instruction instruction, const Chip &chip) {
  Printer printer(chip);
  std::visit([&](auto &specific) { specific.fields(printer); }, instruction);
  return fmt::format("{}{}{}", kMnemonics[instruction.index()], printer.fields().empty() ? "" : " ",
                     fmt::join(printer.fields(), ", "));
}

template <typename... Kinds>
bool isOneOf(const Instruction &instruction) {
  return (std::holds_alternative<Kinds>(instruction) || ...);
}

} // namespace

std::string disassemble(const Program &program) {
  std::string text = fmt::format("cores {}\n", program.code().cores);
  size_t depth = 0;
  for (size_t index = 0; index < program.size(); ++index) {
    if (isOneOf<Else, End>(program[index]))
      --depth;
    text += fmt::format("{}{}  # {}\n", std::string(2 * depth, ' '),
                        spell(program[index], program.chip()), index);
    if (isOneOf<Loop, IfEqual, Else>(program[index]))
      ++depth;
  }
  return text;
}

} // namespace tenon::sim
