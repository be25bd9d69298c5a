#include "sim/Compute.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <type_traits>

namespace tenon::sim {
namespace {

/// Integers are computed in 64 bits, so that they wrap, rather than overflow, when they return to
/// their lanes.
template <typename Lane>
using Exact = std::conditional_t<std::is_integral_v<Lane>, int64_t, Lane>;

// Both give NaN if either operand is.
constexpr auto kMaximum = [](auto x, auto y) { return x > y || std::isnan(x) ? x : y; };
constexpr auto kMinimum = [](auto x, auto y) { return x < y || std::isnan(x) ? x : y; };

/// Truncates towards zero and saturates. NaN becomes zero.
int32_t toInteger(float value, Type type) {
  if (type == Type::Bool)
    return value != 0 ? 1 : 0;
  if (std::isnan(value))
    return 0;
  double limit = std::ldexp(1.0, static_cast<int>(8 * sizeOf(type) - 1));
  return static_cast<int32_t>(std::clamp<double>(value, -limit, limit - 1));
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
      return binary(std::plus{});
    case Sub:
      return binary(std::minus{});
    case Mul:
      return binary(std::multiplies{});
    case Max:
      return binary(kMaximum);
    case Min:
      return binary(kMinimum);
    case Neg:
      return unary(std::negate{});
    case Abs:
      return unary([](auto x) { return std::abs(x); });
    case Equal:
      return binary<int32_t>(std::equal_to{});
    case NotEqual:
      return binary<int32_t>(std::not_equal_to{});
    case Less:
      return binary<int32_t>(std::less{});
    case LessEqual:
      return binary<int32_t>(std::less_equal{});
    case Greater:
      return binary<int32_t>(std::greater{});
    case GreaterEqual:
      return binary<int32_t>(std::greater_equal{});
    case Select:
      return select();
    default:
      return runParticular();
    }
  }

private:
  /// Runs the operations that only one kind of lane has, or that differ between the two.
  void runParticular();

  template <typename T = Lane>
  std::span<T> source(size_t index) {
    return load<T>(operands_[1 + index], workspace_.sources[index]);
  }

  template <typename Result>
  void produce(auto element) {
    std::span<Result> result = workspace_.result.allocate<Result>(operands_[0].size());
    for (size_t i = 0; i < result.size(); ++i)
      result[i] = static_cast<Result>(element(i));
    narrow(workspace_.result, result.size(), map_.resultType);
  }

  template <typename Result = Lane>
  void unary(auto function) {
    produce<Result>([&, x = source(0)](size_t i) { return function(Exact<Lane>{x[i]}); });
  }

  template <typename Result = Lane>
  void binary(auto function) {
    produce<Result>([&, x = source(0), y = source(1)](size_t i) {
      return function(Exact<Lane>{x[i]}, Exact<Lane>{y[i]});
    });
  }

  void select() {
    produce<Lane>([condition = source<int32_t>(0), x = source(1), y = source(2)](size_t i) {
      return condition[i] ? x[i] : y[i];
    });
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
    if (isFloat(map_.resultType))
      return unary(std::identity{});
    return unary<int32_t>([type = map_.resultType](float x) { return toInteger(x, type); });
  default:
    __builtin_unreachable();
  }
}

template <>
void Mapper<int32_t>::runParticular() {
  using enum VectorOp;
  switch (map_.op) {
  case Div:
    return binary([](int64_t x, int64_t y) { return y == 0 ? 0 : x / y; });
  case And:
    return binary(std::bit_and{});
  case Or:
    return binary(std::bit_or{});
  case Xor:
    return binary(std::bit_xor{});
  case Not:
    return map_.type == Type::Bool ? unary(std::logical_not{}) : unary(std::bit_not{});
  case Cast:
    return isFloat(map_.resultType) ? unary<float>(std::identity{}) : unary(std::identity{});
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
void fold(const Reduce &reduce, std::span<const Array> operands, Workspace &workspace,
          auto function) {
  std::span<Lane> source =
      load<Lane>(foldedDimsFirst(operands[1], reduce.resultExtents), workspace.sources[0]);
  std::span<Lane> result = workspace.result.allocate<Lane>(operands[0].size());
  std::ranges::copy(source.first(result.size()), result.begin());
  for (size_t next = result.size(); next < source.size(); next += result.size())
    for (size_t i = 0; i < result.size(); ++i)
      result[i] =
          static_cast<Lane>(function(Exact<Lane>{result[i]}, Exact<Lane>{source[next + i]}));
  narrow(workspace.result, result.size(), reduce.type);
}

template <typename Lane>
void reduceLanes(const Reduce &reduce, std::span<const Array> operands, Workspace &workspace) {
  if (reduce.op == VectorOp::Add)
    fold<Lane>(reduce, operands, workspace, std::plus{});
  else if (reduce.op == VectorOp::Mul)
    fold<Lane>(reduce, operands, workspace, std::multiplies{});
  else if (reduce.op == VectorOp::Max)
    fold<Lane>(reduce, operands, workspace, kMaximum);
  else
    fold<Lane>(reduce, operands, workspace, kMinimum);
}

} // namespace

void compute(const Fill &fill, std::span<const Array>, Workspace &workspace) {
  uint32_t bits = fill.bits;
  gather({fill.type, fill.extents, Strides{}, reinterpret_cast<std::byte *>(&bits)},
         workspace.result);
}

void compute(const Map &map, std::span<const Array> operands, Workspace &workspace) {
  if (isFloat(map.type))
    Mapper<float>(map, operands, workspace).run();
  else
    Mapper<int32_t>(map, operands, workspace).run();
}

void compute(const Reduce &reduce, std::span<const Array> operands, Workspace &workspace) {
  if (isFloat(reduce.type))
    reduceLanes<float>(reduce, operands, workspace);
  else
    reduceLanes<int32_t>(reduce, operands, workspace);
}

} // namespace tenon::sim
