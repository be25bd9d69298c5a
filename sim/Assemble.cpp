#include "sim/Fail.h"

#include <tenon/sim/Assembly.h>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

namespace tenon::sim {
namespace {

/// The tokens of one line: single marks, and the words between them and spaces.
class Tokens {
public:
  explicit Tokens(std::string_view line) : rest_(line.substr(0, line.find('#'))) { take(); }

  std::string_view peek() const { return next_; }

  std::string_view take() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kSpaces), rest_.size()));
    size_t size =
        std::min({rest_.find_first_of(kSpaces), rest_.find_first_of(kMarks), rest_.size()});
    std::string_view token = rest_.substr(0, std::max<size_t>(size, 1));
    rest_.remove_prefix(token.size());
    return std::exchange(next_, token);
  }

  bool takeIf(std::string_view token) {
    if (next_ != token)
      return false;
    take();
    return true;
  }

  void expect(std::string_view token) {
    if (!takeIf(token))
      reject(describe(token));
  }

  [[noreturn]] void reject(std::string_view wanted) const {
    fail("expected {}, not {}", wanted, describe(next_));
  }

private:
  static constexpr std::string_view kSpaces = " \t\r";
  static constexpr std::string_view kMarks = ",:.+()[]";

  static std::string describe(std::string_view token) {
    return token.empty() ? "the end of the line" : fmt::format("'{}'", token);
  }

  std::string_view rest_;
  std::string_view next_;
};

/// Decimal, or hexadecimal after "0x".
template <typename Integer>
std::optional<Integer> toInteger(std::string_view text) {
  bool isHex = text.starts_with("0x");
  text.remove_prefix(isHex ? 2 : 0);
  Integer value{};
  auto [end, error] = std::from_chars(text.begin(), text.end(), value, isHex ? 16 : 10);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

/// Reads an instruction's fields, each by its type.
class Parser {
public:
  Parser(Tokens &tokens, const Chip &chip) : tokens_(tokens), chip_(chip) {}

  void operator()(auto &...fields) { (field(fields), ...); }

  template <typename Integer>
  Integer integer() {
    std::optional<Integer> value = toInteger<Integer>(tokens_.peek());
    if (!value)
      tokens_.reject(fmt::format("an integer from {} to {}", std::numeric_limits<Integer>::min(),
                                 std::numeric_limits<Integer>::max()));
    tokens_.take();
    return *value;
  }

  Instruction instruction() {
    Instruction instruction = blankInstruction(choose(kMnemonics));
    std::visit([this](auto &specific) { specific.fields(*this); }, instruction);
    return instruction;
  }

private:
  void field(auto &value) {
    if constexpr (requires { read(value); }) {
      if (std::exchange(hasField_, true))
        tokens_.expect(",");
      read(value);
    } else {
      value.fields(*this);
    }
  }

  /// The index of the name that comes next.
  size_t choose(std::span<const std::string_view> names) {
    auto found = std::ranges::find(names, tokens_.peek());
    if (found == names.end())
      tokens_.reject(fmt::format("one of {}", fmt::join(names, ", ")));
    tokens_.take();
    return found - names.begin();
  }

  template <typename NameOf>
  size_t choose(size_t count, NameOf nameOf) {
    std::vector<std::string_view> names;
    for (size_t index = 0; index < count; ++index)
      names.push_back(nameOf(index));
    return choose(names);
  }

  template <std::signed_integral Integer>
  void read(Integer &number) {
    number = integer<Integer>();
  }

  void read(bool &accumulate) { accumulate = choose({{"set", "add"}}) == 1; }
  void read(Type &type) { type = static_cast<Type>(choose(kTypeNames)); }
  void read(ScalarOp &op) { op = static_cast<ScalarOp>(choose(kScalarOpNames)); }

  void read(VectorOp &op) {
    op = static_cast<VectorOp>(
        choose(vectorOps().size(), [](size_t index) { return vectorOps()[index].name; }));
  }

  void read(EngineId &engine) {
    engine = choose(chip_.engineCount(), [&](size_t index) { return chip_.engineName(index); });
  }

  void read(Register &name) {
    std::string_view token = tokens_.peek();
    auto number = token.starts_with('r') ? toInteger<uint8_t>(token.substr(1)) : std::nullopt;
    if (!number)
      tokens_.reject("a register from r0 to r255");
    tokens_.take();
    name.number = *number;
  }

  void read(Scalar &scalar) {
    if (tokens_.peek().starts_with('r')) {
      read(scalar.base);
      if (!tokens_.takeIf("+"))
        return;
    }
    read(scalar.immediate);
  }

  void read(Range &range) {
    read(range.begin);
    tokens_.expect(":");
    read(range.end);
  }

  void read(Extents &extents) { readList(extents, 1); }
  void read(std::array<Range, kRank> &box) { readList(box, kUnitRange); }

  void read(Address &address) {
    auto memoryAt = [](size_t index) { return index == 0 ? kDram : MemoryId(index - 1); };
    address.memory = memoryAt(choose(chip_.scratchpads.size() + 1, [&](size_t index) {
      return chip_.memoryName(memoryAt(index));
    }));
    if (address.memory == kDram) {
      tokens_.expect(".");
      address.binding = integer<uint16_t>();
    }
    tokens_.expect("(");
    read(address.offset);
    if (tokens_.takeIf(","))
      read(address.index);
    tokens_.expect(")");
  }

  void read(View &view) {
    read(view.type);
    read(view.address);
    readList(view.strides, 0);
  }

  /// The outer dimensions that the text leaves out are `unused`.
  template <typename T>
  void readList(std::array<T, kRank> &list, const T &unused) {
    list.fill(unused);
    tokens_.expect("[");
    size_t count = 0;
    do {
      std::shift_left(list.begin(), list.end(), 1);
      list.back() = {};
      read(list.back());
    } while (++count < kRank && tokens_.takeIf(","));
    tokens_.expect("]");
  }

  Tokens &tokens_;
  const Chip &chip_;
  bool hasField_ = false;
};

} // namespace

Program assemble(std::string_view text, std::string_view origin, const Chip &chip) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  text.remove_prefix(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  Code code;
  std::vector<size_t> lines; // By instruction.
  size_t coresLine = 1;
  for (size_t line = 1; !text.empty(); ++line) {
    size_t size = std::min(text.find('\n'), text.size() - 1) + 1;
    Tokens tokens(text.substr(0, text.find('\n')));
    text.remove_prefix(size);
    try {
      if (code.instructions.empty() && tokens.takeIf("cores")) {
        code.cores = Parser(tokens, chip).integer<uint32_t>();
        coresLine = line;
      } else if (!tokens.peek().empty()) {
        code.instructions.push_back(Parser(tokens, chip).instruction());
        lines.push_back(line);
      }
      tokens.expect("");
    } catch (const Error &error) {
      fail("{}:{}: {}", origin, line, error.what());
    }
  }
  try {
    return {std::move(code), chip};
  } catch (const InvalidInstruction &error) {
    fail("{}:{}: {}", origin, lines[error.index()], error.what());
  } catch (const Error &error) {
    fail("{}:{}: {}", origin, coresLine, error.what());
  }
}

} // namespace tenon::sim
