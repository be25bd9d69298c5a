#include "sim/Compute.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <type_traits>

namespace tenon::sim {
namespace {

/// Integers add and multiply as unsigned, so that they wrap rather than overflow.
template <typename Lane>
using Ring = std::conditional_t<std::is_integral_v<Lane>, uint64_t, Lane>;

constexpr auto kAdd = []<typename T>(T x, T y) { return static_cast<T>(Ring<T>(x) + Ring<T>(y)); };
constexpr auto kSub = []<typename T>(T x, T y) { return static_cast<T>(Ring<T>(x) - Ring<T>(y)); };
constexpr auto kMul = []<typename T>(T x, T y) { return static_cast<T>(Ring<T>(x) * Ring<T>(y)); };
constexpr auto kNeg = []<typename T>(T x) { return static_cast<T>(-Ring<T>(x)); };

// Both give NaN if either operand is.
constexpr auto kMax = [](auto x, auto y) { return x > y || std::isnan(x) ? x : y; };
constexpr auto kMin = [](auto x, auto y) { return x < y || std::isnan(x) ? x : y; };

struct Limits {
  int64_t least;
  int64_t most;
};

Limits limitsOf(Type integer) {
  if (integer == Type::Uint8)
    return {0, std::numeric_limits<uint8_t>::max()};
  int64_t most = std::numeric_limits<int64_t>::max() >> (64 - 8 * sizeOf(integer));
  return {-most - 1, most};
}

/// Truncates towards zero and saturates. NaN becomes zero.
int64_t toInteger(double value, Limits limits) {
  if (std::isnan(value))
    return 0;
  if (value >= static_cast<double>(limits.most))
    return limits.most;
  return value <= static_cast<double>(limits.least) ? limits.least : static_cast<int64_t>(value);
}

/// value / 2^shift, to the nearest and with halves to even.
int64_t shiftRounding(int64_t value, int64_t shift) {
  if (shift == 0)
    return value;
  int64_t justUnderHalf = (int64_t{1} << (shift - 1)) - 1;
  return (value + justUnderHalf + ((value >> shift) & 1)) >> shift;
}

/// Computes a map whose sources widen to `Lane`.
template <typename Lane>
class Mapper {
public:
  Mapper(const Map &map, std::span<const Array> operands, Workspace &workspace)
      : map_(map), operands_(operands), workspace_(workspace) {}

  void run() {
    using enum VectorOp;
    switch (map_.op) {
    case Add:
      return binary(kAdd);
    case Sub:
      return binary(kSub);
    case Mul:
      return binary(kMul);
    case Max:
      return binary(kMax);
    case Min:
      return binary(kMin);
    case Mac:
      return produce([](Lane x, Lane y, Lane z) { return kAdd(kMul(x, y), z); }, source(0),
                     source(1), source(2));
    case Neg:
      return unary(kNeg);
    case Equal:
      return binary<int64_t>(std::equal_to{});
    case NotEqual:
      return binary<int64_t>(std::not_equal_to{});
    case Less:
      return binary<int64_t>(std::less{});
    case LessEqual:
      return binary<int64_t>(std::less_equal{});
    case Greater:
      return binary<int64_t>(std::greater{});
    case GreaterEqual:
      return binary<int64_t>(std::greater_equal{});
    case Select:
      return produce([](int64_t condition, Lane x, Lane y) { return condition ? x : y; },
                     source<int64_t>(0), source(1), source(2));
    default:
      return runParticular();
    }
  }

private:
  /// Runs the operations that only one kind of lane has, or that differ between the two.
  void runParticular();

  Type resultType() const { return map_.result.type; }

  template <typename T = Lane>
  const T *source(size_t index) {
    return load<T>(operands_[kSource + index], workspace_[kSource + index]).data();
  }

  template <typename Result = Lane>
  void produce(auto function, const auto *...sources) {
    Staging &staging = workspace_[kResult];
    std::span<Result> result = staging.lanes.allocate<Result>(operands_[kResult].size());
    for (size_t i = 0; i < result.size(); ++i)
      result[i] = static_cast<Result>(function(sources[i]...));
    store<Result>(result, operands_[kResult], staging);
  }

  template <typename Result = Lane>
  void unary(auto function) {
    produce<Result>(function, source(0));
  }

  template <typename Result = Lane>
  void binary(auto function) {
    produce<Result>(function, source(0), source(1));
  }

  const Map &map_;
  std::span<const Array> operands_;
  Workspace &workspace_;
};

/// Transcendentals are computed in double, whose error the rounding to float all but always hides.
template <>
void Mapper<float>::runParticular() {
  using enum VectorOp;
  switch (map_.op) {
  case Div:
    return binary(std::divides{});
  case Pow:
    return binary([](double x, double y) { return std::pow(x, y); });
  case Abs:
    return unary([](float x) { return std::abs(x); });
  case Exp:
    return unary([](double x) { return std::exp(x); });
  case Log:
    return unary([](double x) { return std::log(x); });
  case Sqrt:
    return unary([](float x) { return std::sqrt(x); });
  case Tanh:
    return unary([](double x) { return std::tanh(x); });
  case Erf:
    return unary([](double x) { return std::erf(x); });
  case Floor:
    return unary([](float x) { return std::floor(x); });
  case Ceil:
    return unary([](float x) { return std::ceil(x); });
  case Round:
    return unary([](float x) { return std::nearbyint(x); });
  case Cast:
    if (isFloat(resultType()))
      return unary(std::identity{});
    if (resultType() == Type::Bool)
      return unary<int64_t>([](float x) { return x != 0; });
    return unary<int64_t>(
        [limits = limitsOf(resultType())](float x) { return toInteger(x, limits); });
  default:
    __builtin_unreachable();
  }
}

template <>
void Mapper<int64_t>::runParticular() {
  using enum VectorOp;
  switch (map_.op) {
  case Div:
    return binary([](int64_t x, int64_t y) { return y == 0 ? 0 : y == -1 ? kNeg(x) : x / y; });
  case Abs:
    return unary([](int64_t x) { return x < 0 ? kNeg(x) : x; });
  case And:
    return binary(std::bit_and{});
  case Or:
    return binary(std::bit_or{});
  case Xor:
    return binary(std::bit_xor{});
  case Not:
    return resultType() == Type::Bool ? unary(std::logical_not{}) : unary(std::bit_not{});
  case Cast:
    return isFloat(resultType()) ? unary<float>(std::identity{}) : unary(std::identity{});
  case Requantize:
    return produce(
        [limits = limitsOf(resultType())](int64_t x, int64_t factor, int64_t shift, int64_t zero) {
          int64_t scaled = shiftRounding(x * factor, std::clamp<int64_t>(shift, 0, 62));
          return std::clamp(scaled + zero, limits.least, limits.most);
        },
        source(0), source(1), source(2), source(3));
  default:
    __builtin_unreachable();
  }
}

/// Moves the folded dimensions to the front, so that the source reads as a sequence of arrays of
/// the result's shape.
Array foldedDimsFirst(const Array &source, const Extents &resultExtents) {
  Array reordered = source;
  size_t next = 0;
  for (bool folded : {true, false}) {
    for (size_t dim = 0; dim < kRank; ++dim) {
      if ((resultExtents[dim] == 1) != folded)
        continue;
      reordered.extents[next] = source.extents[dim];
      reordered.strides[next++] = source.strides[dim];
    }
  }
  return reordered;
}

template <typename Lane>
void fold(std::span<const Array> operands, Workspace &workspace, auto function) {
  std::span<const Lane> source =
      load<Lane>(foldedDimsFirst(operands[kSource], operands[kResult].extents), workspace[kSource]);
  std::span<Lane> result = workspace[kResult].lanes.allocate<Lane>(operands[kResult].size());
  std::ranges::copy(source.first(result.size()), result.begin());
  for (size_t next = result.size(); next < source.size(); next += result.size())
    for (size_t i = 0; i < result.size(); ++i)
      result[i] = function(result[i], source[next + i]);
  store<Lane>(result, operands[kResult], workspace[kResult]);
}

template <typename Lane>
void reduceLanes(VectorOp op, std::span<const Array> operands, Workspace &workspace) {
  if (op == VectorOp::Add)
    fold<Lane>(operands, workspace, kAdd);
  else if (op == VectorOp::Mul)
    fold<Lane>(operands, workspace, kMul);
  else if (op == VectorOp::Max)
    fold<Lane>(operands, workspace, kMax);
  else
    fold<Lane>(operands, workspace, kMin);
}

} // namespace

void compute(const Map &map, std::span<const Array> operands, Workspace &workspace) {
  if (isFloat(operands.back().type))
    Mapper<float>(map, operands, workspace).run();
  else
    Mapper<int64_t>(map, operands, workspace).run();
}

void compute(const Reduce &reduce, std::span<const Array> operands, Workspace &workspace) {
  if (isFloat(reduce.source.type))
    reduceLanes<float>(reduce.op, operands, workspace);
  else
    reduceLanes<int64_t>(reduce.op, operands, workspace);
}

} // namespace tenon::sim
