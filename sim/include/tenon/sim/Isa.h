#pragma once

#include <tenon/sim/Chip.h>
#include <tenon/sim/Type.h>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

/// The instruction set. Each instruction lists its members once, in `fields`, in the order in
/// which they are encoded.
namespace tenon::sim {

/// One of the scalar unit's 64-bit registers, which all start at zero. `kZero` cannot be written.
using Register = uint8_t;
inline constexpr Register kZero = 0;
inline constexpr size_t kRegisterCount = 256;

/// Every view has this rank, outermost dimension first. Unused dimensions have extent 1.
inline constexpr size_t kRank = 4;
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
  Register index = kZero;
  int64_t offset = 0;

  void fields(auto &visit) { visit(memory, binding, index, offset); }
};

/// A strided array whose first element is at `address`. The instruction gives its extents.
struct View {
  Address address;
  Strides strides{};

  void fields(auto &visit) { visit(address, strides); }
};

// The scalar unit.

struct Constant {
  Register result;
  int64_t value;

  void fields(auto &visit) { visit(result, value); }
};

struct CoreId {
  Register result;

  void fields(auto &visit) { visit(result); }
};

enum class ScalarOp : uint8_t { Add, Sub, Mul, Div, Rem, Min, Max };

/// Signed arithmetic that wraps. Division truncates, and faults on zero.
struct Arithmetic {
  ScalarOp op;
  Register result;
  Register lhs;
  Register rhs;

  void fields(auto &visit) { visit(op, result, lhs, rhs); }
};

/// Repeats up to its `End` with `counter` from `lower` to below `upper`. The bounds are read once,
/// and a step that is not positive faults.
struct Loop {
  Register counter;
  Register lower;
  Register upper;
  Register step;

  void fields(auto &visit) { visit(counter, lower, upper, step); }
};

/// Runs up to its `Else` or `End` if the registers are equal, and otherwise what follows `Else`.
struct IfEqual {
  Register lhs;
  Register rhs;

  void fields(auto &visit) { visit(lhs, rhs); }
};

struct Else {
  void fields(auto &) {}
};

struct End {
  void fields(auto &) {}
};

// The engines. An instruction reads all its sources before it writes.

/// Copies between two memories along one of the engine's routes.
struct Dma {
  EngineId engine;
  Type type;
  Extents extents;
  View destination;
  View source;

  void fields(auto &visit) { visit(engine, type, extents, destination, source); }
};

/// result[m, n] = (accumulate ? result : 0) + lhs[m, k] x rhs[k, n], all dense and row-major.
/// Products are rounded to `widened(type)` and added one by one, in the order of k.
struct Matmul {
  Type type;
  bool accumulate;
  int32_t m;
  int32_t n;
  int32_t k;
  Address result;
  Address lhs;
  Address rhs;

  void fields(auto &visit) { visit(type, accumulate, m, n, k, result, lhs, rhs); }
};

/// Sets every element to the low bytes of `bits`.
struct Fill {
  Type type;
  uint32_t bits;
  Extents extents;
  View result;

  void fields(auto &visit) { visit(type, bits, extents, result); }
};

// clang-format off
enum class VectorOp : uint8_t {
  Add, Sub, Mul, Div, Max, Min, Pow,
  Neg, Abs, Exp, Log, Sqrt, Tanh, Erf, Floor, Ceil, Round,
  Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual,
  And, Or, Xor, Not,
  Select, Cast,
};
// clang-format on

/// One operation on each element. `type` is that of the sources, but for the first source of a
/// select, which is bool. Sources beyond the operation's arity are ignored.
struct Map {
  VectorOp op;
  Type type;
  Type resultType;
  Extents extents;
  View result;
  std::array<View, 3> sources;

  void fields(auto &visit) { visit(op, type, resultType, extents, result, sources); }
};

/// Folds the dimensions whose result extent is 1 with Add, Mul, Max or Min, in row-major order and
/// in `widened(type)`.
struct Reduce {
  VectorOp op;
  Type type;
  Extents resultExtents;
  Extents sourceExtents;
  View result;
  View source;

  void fields(auto &visit) { visit(op, type, resultExtents, sourceExtents, result, source); }
};

/// A counter by which one engine of a core tells another of its progress.
struct Event {
  EngineId from;
  EngineId to;
  uint8_t id;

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
using Instruction = std::variant<Constant, CoreId, Arithmetic, Loop, IfEqual, Else, End, Dma,
                                 Matmul, Fill, Map, Reduce, Signal, Wait>;

std::string_view mnemonicOf(const Instruction &instruction);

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

  bool accepts(Type type) const;
  bool compares() const { return op >= VectorOp::Equal && op <= VectorOp::GreaterEqual; }
};

/// All vector operations, in the order of `VectorOp`.
std::span<const VectorOpInfo> vectorOps();

inline const VectorOpInfo &infoOf(VectorOp op) {
  return vectorOps()[static_cast<size_t>(op)];
}

} // namespace tenon::sim
