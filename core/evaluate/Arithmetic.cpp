// The primitives that compute. Each works in double, int64_t or uint64_t and rounds or wraps once,
// on storing, so a long sum is more exact here than on a target.
#include "core/evaluate/Primitives.h"
#include "core/tn/Constants.h"

#include <cmath>
#include <vector>

using namespace mlir;

namespace tenon::primitives {
namespace {

using tn::MapKind;
using Offsets = std::vector<int64_t>;

/// Calls `visitor` with a zero of the type that holds any element of `tensor` exactly.
template <typename Visitor>
void visitWideType(const HostTensor &tensor, Visitor visitor) {
  Type type = tensor.type().getElementType();
  if (isa<FloatType>(type))
    visitor(double{});
  else if (type.isUnsignedInteger())
    visitor(uint64_t{});
  else
    visitor(int64_t{});
}

double compute(MapKind kind, double x, double y) {
  switch (kind) {
    // clang-format off
  case MapKind::Add: return x + y;
  case MapKind::Sub: return x - y;
  case MapKind::Mul: return x * y;
  case MapKind::Div: return x / y;
  case MapKind::Rem: return std::fmod(x, y);
  case MapKind::Max: return std::isnan(x) || x > y ? x : y;
  case MapKind::Min: return std::isnan(x) || x < y ? x : y;
  case MapKind::Pow: return std::pow(x, y);
  case MapKind::Neg: return -x;
  case MapKind::Abs: return std::abs(x);
  case MapKind::Exp: return std::exp(x);
  case MapKind::Log: return std::log(x);
  case MapKind::Sqrt: return std::sqrt(x);
  case MapKind::Tanh: return std::tanh(x);
  case MapKind::Erf: return std::erf(x);
  case MapKind::Sin: return std::sin(x);
  case MapKind::Cos: return std::cos(x);
  case MapKind::Floor: return std::floor(x);
  case MapKind::Ceil: return std::ceil(x);
  case MapKind::Round: return std::nearbyint(x);
  default: llvm_unreachable("not arithmetic on floats");
    // clang-format on
  }
}

template <std::integral T>
T compute(MapKind kind, T x, T y) {
  // Unsigned arithmetic wraps, where signed overflow is undefined.
  uint64_t xBits = x;
  uint64_t yBits = y;
  bool negates = std::cmp_equal(y, -1);
  switch (kind) {
    // clang-format off
  case MapKind::Add: return xBits + yBits;
  case MapKind::Sub: return xBits - yBits;
  case MapKind::Mul: return xBits * yBits;
  case MapKind::Div: return y == 0 ? 0 : negates ? -xBits : x / y;
  case MapKind::Rem: return y == 0 || negates ? 0 : x % y;
  case MapKind::Max: return std::max(x, y);
  case MapKind::Min: return std::min(x, y);
  case MapKind::Neg: return -xBits;
  case MapKind::Abs: return std::cmp_less(x, 0) ? -xBits : xBits;
  case MapKind::And: return x & y;
  case MapKind::Or: return x | y;
  case MapKind::Xor: return x ^ y;
  case MapKind::Not: return ~x;
  default: llvm_unreachable("not arithmetic on integers");
    // clang-format on
  }
}

template <typename T>
bool compare(MapKind kind, T x, T y) {
  switch (kind) {
    // clang-format off
  case MapKind::Eq: return x == y;
  case MapKind::Ne: return x != y;
  case MapKind::Lt: return x < y;
  case MapKind::Le: return x <= y;
  case MapKind::Gt: return x > y;
  case MapKind::Ge: return x >= y;
  default: llvm_unreachable("not a comparison");
    // clang-format on
  }
}

/// Leaves the results in place of the `first` operands. Those of a cast are converted on storing.
template <typename T>
void mapRun(MapKind kind, bool isLogical, MutableArrayRef<T> first, ArrayRef<T> second,
            ArrayRef<T> last) {
  if (kind == MapKind::Cast)
    return;
  const bool isComparison = tn::isComparison(kind);
  for (const size_t i : llvm::seq(first.size())) {
    if (kind == MapKind::Select)
      first[i] = first[i] != 0 ? second[i] : last[i];
    else if (kind == MapKind::Not && isLogical)
      first[i] = first[i] == 0;
    else
      first[i] = isComparison ? compare(kind, first[i], last[i]) : compute(kind, first[i], last[i]);
  }
}

/// Whole models' weights pass through here, so types are told apart once for a run of elements.
template <typename T>
void map(MapKind kind, Inputs inputs, HostTensor &result) {
  constexpr int64_t kLongestRun = 1024;
  const bool isLogical = result.type().getElementType().isInteger(1);
  const int64_t size = result.size();
  SmallVector<std::vector<T>, 3> runs(inputs.size());
  for (int64_t start = 0; start < size; start += kLongestRun) {
    for (auto [run, input] : llvm::zip_equal(runs, inputs)) {
      run.resize(std::min(kLongestRun, size - start));
      input.template read<T>(start, run);
    }
    mapRun<T>(kind, isLogical, runs.front(), runs[runs.size() / 2], runs.back());
    result.write<T>(start, runs.front());
  }
}

int64_t shiftRoundingToEven(int64_t x, int64_t shift) {
  if (shift == 0)
    return x;
  int64_t belowHalf = (int64_t{1} << (shift - 1)) - 1;
  return (x + belowHalf + ((x >> shift) & 1)) >> shift;
}

void requantize(Inputs inputs, HostTensor &result) {
  unsigned bits = result.type().getElementTypeBitWidth();
  for (int64_t i : llvm::seq(result.size())) {
    int64_t product = inputs[0].get<int64_t>(i) * inputs[1].get<int64_t>(i);
    int64_t shift = std::clamp<int64_t>(inputs[2].get<int64_t>(i), 0, tn::kLargestShift);
    int64_t exact = shiftRoundingToEven(product, shift) + inputs[3].get<int64_t>(i);
    result.set(i, std::clamp(exact, llvm::minIntN(bits), llvm::maxIntN(bits)));
  }
}

/// The offset of each point of `shape`, in row-major order.
Offsets offsetsOf(ArrayRef<int64_t> shape, ArrayRef<int64_t> strides) {
  Offsets offsets = {0};
  for (auto [size, stride] : llvm::zip_equal(shape, strides)) {
    Offsets refined;
    for (int64_t outer : offsets)
      for (int64_t i = 0; i < size; ++i)
        refined.push_back(outer + i * stride);
    offsets = std::move(refined);
  }
  return offsets;
}

/// The offsets in `tensor` of the points whose indices are 0 except along `axes`.
Offsets offsetsAlong(const HostTensor &tensor, ArrayRef<int64_t> axes) {
  auto pick = [&](ArrayRef<int64_t> values) {
    return llvm::map_to_vector(axes, [&](int64_t axis) { return values[axis]; });
  };
  return offsetsOf(pick(tensor.shape()), pick(stridesOf(tensor.shape())));
}

/// Multiplies the strides of `tensor`, starting with that of `firstAxis`, by `steps`.
SmallVector<int64_t> scaledStrides(const HostTensor &tensor, ArrayRef<int64_t> steps,
                                   size_t firstAxis = 0) {
  SmallVector<int64_t> strides = stridesOf(tensor.shape());
  for (auto [stride, step] : llvm::zip(llvm::drop_begin(strides, firstAxis), steps))
    stride *= step;
  return strides;
}

/// Result element i reduces the elements of `input` at `origins[i]` plus each of `taps`.
HostTensor reduce(tn::ReduceKind kind, RankedTensorType type, const HostTensor &input,
                  const Offsets &origins, const Offsets &taps) {
  HostTensor result(type);
  HostTensor identity(tn::scalarValue(tn::identityOf(kind, type.getElementType())));
  MapKind combiner = tn::combinerOf(kind);
  visitWideType(input, [&]<typename T>(T total) {
    for (auto [index, origin] : llvm::enumerate(origins)) {
      total = identity.get<T>(0);
      for (int64_t tap : taps)
        total = compute(combiner, total, input.get<T>(origin + tap));
      result.set(index, total);
    }
  });
  return result;
}

/// A matrix inside a tensor: element (i, j) is at `origin + rows[i] + columns[j]`.
struct Matrix {
  int64_t origin;
  ArrayRef<int64_t> rows;
  ArrayRef<int64_t> columns;
};

template <typename T>
void multiplyAs(Inputs inputs, Matrix lhs, Matrix rhs, HostTensor &result, Matrix product) {
  std::vector<T> denseRhs;
  for (int64_t row : rhs.rows)
    for (int64_t column : rhs.columns)
      denseRhs.push_back(inputs[1].get<T>(rhs.origin + row + column));

  for (auto [lhsRow, productRow] : llvm::zip_equal(lhs.rows, product.rows)) {
    std::vector<T> sums(product.columns.size());
    auto nextRhs = denseRhs.begin();
    for (int64_t column : lhs.columns) {
      T factor = inputs[0].get<T>(lhs.origin + lhsRow + column);
      for (T &sum : sums)
        sum += factor * *nextRhs++;
    }
    for (auto [column, sum] : llvm::zip_equal(product.columns, sums))
      result.set(product.origin + productRow + column, sum);
  }
}

void multiply(Inputs inputs, Matrix lhs, Matrix rhs, HostTensor &result, Matrix product) {
  if (isa<FloatType>(result.type().getElementType()))
    multiplyAs<double>(inputs, lhs, rhs, result, product);
  else
    multiplyAs<uint64_t>(inputs, lhs, rhs, result, product);
}

} // namespace

HostTensor evaluate(tn::MapOp op, Inputs inputs) {
  if (op.getKind() == MapKind::Bitcast)
    return {cast<RankedTensorType>(op.getType()), inputs[0].bytes()};
  HostTensor result(cast<RankedTensorType>(op.getType()));
  if (op.getKind() == MapKind::Requantize)
    requantize(inputs, result);
  else
    visitWideType(inputs.back(), [&]<typename T>(T) { map<T>(op.getKind(), inputs, result); });
  return result;
}

HostTensor evaluate(tn::ReduceOp op, Inputs inputs) {
  const HostTensor &input = inputs[0];
  return reduce(op.getKind(), op.getType(), input,
                offsetsAlong(input, tn::otherAxes(input.type().getRank(), op.getAxes())),
                offsetsAlong(input, op.getAxes()));
}

HostTensor evaluate(tn::WindowOp op, Inputs inputs) {
  const HostTensor &input = inputs[0];
  return reduce(op.getKind(), op.getType(), input,
                offsetsOf(op.getType().getShape(), scaledStrides(input, op.getStrides())),
                offsetsOf(op.getSizes(), scaledStrides(input, op.getDilations())));
}

HostTensor evaluate(tn::ContractOp op, Inputs inputs) {
  HostTensor result(op.getType());
  Offsets lhsRows = offsetsAlong(inputs[0], op.getLhsFree());
  Offsets lhsColumns = offsetsAlong(inputs[0], op.getLhsContracting());
  Offsets rhsRows = offsetsAlong(inputs[1], op.getRhsContracting());
  Offsets rhsColumns = offsetsAlong(inputs[1], op.getRhsFree());
  Offsets rows = offsetsOf(std::ssize(lhsRows), std::ssize(rhsColumns));
  Offsets columns = offsetsOf(std::ssize(rhsColumns), 1);

  int64_t origin = 0;
  for (auto [lhsOrigin, rhsOrigin] : llvm::zip_equal(offsetsAlong(inputs[0], op.getLhsBatch()),
                                                     offsetsAlong(inputs[1], op.getRhsBatch()))) {
    multiply(inputs, {lhsOrigin, lhsRows, lhsColumns}, {rhsOrigin, rhsRows, rhsColumns}, result,
             {origin, rows, columns});
    origin += std::ssize(rows) * std::ssize(columns);
  }
  return result;
}

/// Each group multiplies a matrix of positions by taps with one of taps by output channels.
HostTensor evaluate(tn::ConvolveOp op, Inputs inputs) {
  HostTensor result(op.getType());
  ArrayRef<int64_t> positionShape = result.shape().drop_back();
  ArrayRef<int64_t> tapShape = inputs[1].shape().drop_back();
  int64_t outputs = result.shape().back();
  int64_t groups = op.getGroups();

  Offsets positions =
      offsetsOf(positionShape, ArrayRef(scaledStrides(inputs[0], op.getStrides(), 1)).drop_back());
  Offsets taps =
      offsetsOf(tapShape, ArrayRef(scaledStrides(inputs[0], op.getDilations(), 1)).drop_front());
  Offsets filterRows = offsetsOf(std::ssize(taps), outputs);
  Offsets resultRows = offsetsOf(std::ssize(positions), outputs);
  Offsets columns = offsetsOf(outputs / groups, 1);
  for (int64_t group = 0; group < groups; ++group) {
    int64_t firstOutput = group * std::ssize(columns);
    multiply(inputs, {group * tapShape.back(), positions, taps}, {firstOutput, filterRows, columns},
             result, {firstOutput, resultRows, columns});
  }
  return result;
}

HostTensor evaluate(tn::ScanOp op, Inputs inputs) {
  const HostTensor &input = inputs[0];
  HostTensor result(op.getType());
  int64_t axis = op.getAxis();
  Offsets steps = offsetsAlong(input, axis);
  MapKind combiner = tn::combinerOf(op.getKind());
  visitWideType(input, [&]<typename T>(T total) {
    for (int64_t line : offsetsAlong(input, tn::otherAxes(op.getType().getRank(), axis))) {
      for (int64_t step : steps) {
        T next = input.get<T>(line + step);
        total = step == 0 ? next : compute(combiner, total, next);
        result.set(line + step, total);
      }
    }
  });
  return result;
}

HostTensor evaluate(tn::SortOp op, Inputs inputs) {
  const HostTensor &input = inputs[0];
  HostTensor result(op.getType());
  int64_t axis = op.getAxis();
  Offsets steps = offsetsAlong(input, axis);
  int64_t direction = op.getDescending() ? -1 : 1;
  visitWideType(input, [&]<typename T>(T) {
    for (int64_t line : offsetsAlong(input, tn::otherAxes(op.getType().getRank(), axis))) {
      // A descending order is read from the end, so there the later of equals must come first.
      std::vector<std::tuple<bool, T, int64_t>> keys;
      for (auto [position, step] : llvm::enumerate(steps)) {
        T value = input.get<T>(line + step);
        bool isNaN = std::isnan(value);
        keys.emplace_back(isNaN, isNaN ? 0 : value, direction * static_cast<int64_t>(position));
      }
      llvm::sort(keys);
      if (op.getDescending())
        std::ranges::reverse(keys);
      for (auto [key, step] : llvm::zip_equal(keys, steps))
        result.set(line + step, direction * std::get<2>(key));
    }
  });
  return result;
}

HostTensor evaluate(tn::ScatterOp op, Inputs inputs) {
  HostTensor result(op.getType(), inputs[0].bytes());
  int64_t width = result.shape()[1];
  std::optional<tn::ReduceKind> kind = op.getKind();
  visitWideType(result, [&]<typename T>(T) {
    for (int64_t update : llvm::seq(inputs[1].size())) {
      int64_t row = inputs[1].get<int64_t>(update);
      if (row < 0 || row >= result.shape()[0])
        continue;
      for (int64_t column : llvm::seq(width)) {
        int64_t target = row * width + column;
        T value = inputs[2].get<T>(update * width + column);
        result.set(target,
                   kind ? compute(tn::combinerOf(*kind), result.get<T>(target), value) : value);
      }
    }
  });
  return result;
}

} // namespace tenon::primitives
