#pragma once

#include <tenon/sim/Chip.h>
#include <tenon/sim/Type.h>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

/// The instruction set. Each instruction lists its members once, in `fields`, in the order in
/// which a binary encodes them and assembly spells them.
namespace tenon::sim {

/// One of the scalar unit's 64-bit registers, which all start at zero. Number 0 cannot be written.
struct Register {
  uint8_t number = 0;

  bool operator==(const Register &) const = default;
  void fields(auto &visit) { visit(number); }
};

inline constexpr Register kZero;
inline constexpr size_t kRegisterCount = 256;

/// A register's value plus an immediate.
struct Scalar {
  Register base;
  int64_t immediate = 0;

  bool operator==(const Scalar &) const = default;
  void fields(auto &visit) { visit(base, immediate); }
};

/// Every view has this rank, outermost dimension first. Unused dimensions have extent 1.
inline constexpr size_t kRank = 5;
using Extents = std::array<int32_t, kRank>;
using Strides = std::array<int32_t, kRank>; ///< In elements.

/// The most elements that one operand may have.
inline constexpr int64_t kMaxElements = int64_t{1} << 26;

constexpr int64_t elementCount(const Extents &extents) {
  int64_t count = 1;
  for (int32_t extent : extents)
    count *= extent;
  return count;
}

/// The strides of a dense row-major array.
constexpr Strides denseStrides(const Extents &extents) {
  Strides strides{};
  strides.back() = 1;
  for (size_t dim = kRank - 1; dim > 0; --dim)
    strides[dim - 1] = strides[dim] * extents[dim];
  return strides;
}

/// The place `offset` bytes and `index` elements into a scratchpad or, in DRAM, into one of the
/// launch's bindings.
struct Address {
  MemoryId memory = 0;
  uint16_t binding = 0;
  Register index;
  int64_t offset = 0;

  void fields(auto &visit) { visit(memory, binding, index, offset); }
};

/// A strided array whose first element is at `address`. The instruction gives its extents.
struct View {
  Type type = Type::Fp32;
  Address address;
  Strides strides{};

  void fields(auto &visit) { visit(type, address, strides); }
};

// The scalar unit.

struct CoreId {
  Register result;

  void fields(auto &visit) { visit(result); }
};

enum class ScalarOp : uint8_t { Add, Sub, Mul, Div, Rem, Min, Max };

/// In the order of `ScalarOp`.
inline constexpr auto kScalarOpNames =
    std::to_array<std::string_view>({"add", "sub", "mul", "div", "rem", "min", "max"});

/// Signed arithmetic that wraps. Division truncates, and faults on zero.
struct Arithmetic {
  ScalarOp op;
  Register result;
  Scalar lhs;
  Scalar rhs;

  void fields(auto &visit) { visit(op, result, lhs, rhs); }
};

/// The integers from `begin` up to but not including `end`.
struct Range {
  Scalar begin;
  Scalar end;

  bool operator==(const Range &) const = default;
  void fields(auto &visit) { visit(begin, end); }
};

/// Repeats up to its `End` with `counter` at each of the range, which is read once.
struct Loop {
  Register counter;
  Range range;

  void fields(auto &visit) { visit(counter, range); }
};

/// Runs up to its `Else` or `End` if the two are equal, and otherwise what follows `Else`.
struct IfEqual {
  Scalar lhs;
  Scalar rhs;

  void fields(auto &visit) { visit(lhs, rhs); }
};

struct Else {
  void fields(auto &) {}
};

struct End {
  void fields(auto &) {}
};

// The engines. An instruction reads all its sources before it writes.

/// Copies along one of the engine's routes.
struct Copy {
  EngineId engine;
  Extents extents;
  View result;
  View source;

  void fields(auto &visit) { visit(engine, extents, result, source); }
};

/// The range of an unused dimension.
inline constexpr Range kUnitRange = {.end = {.immediate = 1}};

/// Copies the elements whose indices are within `box`, and sets the others to the low bytes of
/// `bits`. Their sources are not accessed, and so may be out of bounds.
struct Pad {
  Copy copy;
  std::array<Range, kRank> box;
  int64_t bits;

  void fields(auto &visit) { visit(copy, box, bits); }
};

/// Copies with each source moved by `stride` elements times its index: on a DMA engine from DRAM,
/// or on the vector engine. The indices are int32 or int64, in a scratchpad.
struct Gather {
  Copy copy;
  View indices;
  int64_t stride;
  /// The bytes of the source's memory or binding that an index may lead to. Any other faults.
  int64_t tableOffset;
  int64_t tableBytes;

  void fields(auto &visit) { visit(copy, indices, stride, tableOffset, tableBytes); }
};

/// result[m, n] = (accumulate ? result : 0) + lhs[m, k] x rhs[k, n], all dense and row-major.
/// Products are rounded to `accumulatorOf(type)` and added one by one, in the order of k.
struct Matmul {
  Type type;
  int32_t m;
  int32_t n;
  int32_t k;
  Address result;
  Address lhs;
  Address rhs;
  bool accumulate;

  void fields(auto &visit) { visit(type, m, n, k, result, lhs, rhs, accumulate); }
};

/// Sets every element to the low bytes of `bits`.
struct Fill {
  Extents extents;
  View result;
  int64_t bits;

  void fields(auto &visit) { visit(extents, result, bits); }
};

// clang-format off
enum class VectorOp : uint8_t {
  Add, Sub, Mul, Div, Max, Min, Pow, Mac,
  Neg, Abs, Exp, Log, Sqrt, Tanh, Erf, Floor, Ceil, Round,
  Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual,
  And, Or, Xor, Not,
  Select, Cast, Requantize,
};
// clang-format on

/// What the validator, the timing and a compiler need to know of a vector operation.
struct VectorOpInfo {
  enum Accepts : uint8_t {
    Floats = 1,
    Integers = 2,
    Bools = 4,
    Numbers = Floats | Integers,
    Bits = Integers | Bools,
    All = Numbers | Bools,
  };

  VectorOp op;
  std::string_view name;
  size_t arity;
  Accepts accepted;
  bool slow = false; ///< A transcendental or a division.

  /// Why the operation cannot take these types, or nothing if it can.
  std::optional<std::string> refuse(Type result, std::span<const Type> sources) const;
};

/// All vector operations, in the order of `VectorOp`.
std::span<const VectorOpInfo> vectorOps();

inline const VectorOpInfo &infoOf(VectorOp op) {
  return vectorOps()[static_cast<size_t>(op)];
}

inline constexpr size_t kMaxArity = 4;

/// One operation on each element. Floats of any widths may mix, as may integers.
struct Map {
  VectorOp op;
  Extents extents;
  View result;
  std::array<View, kMaxArity> sources; ///< As many as the operation takes.

  void fields(auto &visit) {
    visit(op, extents, result);
    for (size_t source = 0; source < infoOf(op).arity; ++source)
      visit(sources[source]);
  }
};

/// Folds the dimensions whose result extent is 1 with Add, Mul, Max or Min, in row-major order.
struct Reduce {
  VectorOp op;
  Extents resultExtents;
  View result;
  Extents sourceExtents;
  View source;

  void fields(auto &visit) { visit(op, resultExtents, result, sourceExtents, source); }
};

/// A counter by which one engine of a core tells another of its progress.
struct Event {
  EngineId from;
  EngineId to;
  int32_t id;

  auto operator<=>(const Event &) const = default;
  void fields(auto &visit) { visit(from, to, id); }
};

/// Adds one to the event when all earlier instructions of engine `from` have finished.
struct Signal {
  Event event;

  void fields(auto &visit) { visit(event); }
};

/// Holds engine `to` until the event is positive, then takes one from it.
struct Wait {
  Event event;

  void fields(auto &visit) { visit(event); }
};

/// An instruction's opcode is its index here.
using Instruction = std::variant<CoreId, Arithmetic, Loop, IfEqual, Else, End, Copy, Pad, Gather,
                                 Matmul, Fill, Map, Reduce, Signal, Wait>;

/// By opcode.
inline constexpr std::array<std::string_view, std::variant_size_v<Instruction>> kMnemonics = {
    "core_id", "scalar", "loop", "if_equal", "else",   "end",    "copy", "pad",
    "gather",  "matmul", "fill", "map",      "reduce", "signal", "wait"};

/// The instruction that has a valid `opcode`, with all its fields zero.
Instruction blankInstruction(size_t opcode);

/// A kernel: instructions that run on each of the first `cores` cores.
struct Code {
  uint32_t cores = 1;
  std::vector<Instruction> instructions;
};

} // namespace tenon::sim
