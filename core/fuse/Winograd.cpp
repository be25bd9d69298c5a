// Winograd's F(m x m, 3 x 3), after Lavin and Gray, "Fast Algorithms for Convolutional Neural
// Networks" (2016). For each tile d of the input and each filter g,
//
//   y = A' [(G g G') * (B' d B)] A
//
// takes (m + 2)^2 products where the definition takes 9 m^2. Each transform is two contractions
// with a small matrix, so the scheduler tiles and stitches them like any others.

#include "core/evaluate/HostTensor.h"
#include "core/exec/Ops.h"
#include "core/fuse/Fuse.h"
#include "core/fuse/StatementBuilder.h"
#include "core/schedule/WeightMemory.h"

using namespace mlir;

namespace tenon {
namespace {

constexpr int64_t kTaps = 3;
/// The transforms reach about this share of the rate of a large product.
constexpr double kTransformEfficiency = 0.4;
/// Prefetching overlaps the weights' traffic with arithmetic, but for this share of the shorter.
constexpr double kUnhiddenShare = 0.25;
/// A smaller gain is not worth the larger weights.
constexpr double kMostTime = 0.8;

/// Row-major.
struct Matrix {
  int64_t rows;
  int64_t columns;
  SmallVector<double> elements = SmallVector<double>(rows * columns);

  double &at(int64_t row, int64_t column) { return elements[row * columns + column]; }
  double at(int64_t row, int64_t column) const { return elements[row * columns + column]; }
};

/// The Toom-Cook matrices for some points and infinity.
struct Transforms {
  int64_t span;
  int64_t tile = span - kTaps + 1;
  Matrix input{span, span};
  Matrix filter{span, kTaps};
  Matrix output{tile, span};

  explicit Transforms(ArrayRef<double> points) : span(std::ssize(points) + 1) {
    for (const int64_t row : llvm::seq(span)) {
      input.at(row, 0) = 1;
      for (auto [other, point] : llvm::enumerate(points))
        if (static_cast<int64_t>(other) != row)
          multiplyByRoot(row, point);
    }
    for (const int64_t row : llvm::seq(span - 1)) {
      double divisor = 0;
      for (const int64_t power : llvm::seq(span))
        divisor += input.at(row, power) * std::pow(points[row], power);
      for (const int64_t tap : llvm::seq(kTaps))
        filter.at(row, tap) = std::pow(points[row], tap) / divisor;
      for (const int64_t place : llvm::seq(tile))
        output.at(place, row) = std::pow(points[row], place);
    }
    filter.at(span - 1, kTaps - 1) = 1;
    output.at(tile - 1, span - 1) = 1;
  }

  /// Multiplies the polynomial in a row of `input` by `x - root`.
  void multiplyByRoot(int64_t row, double root) {
    for (const int64_t power : llvm::reverse(llvm::seq(span)))
      input.at(row, power) =
          (power > 0 ? input.at(row, power - 1) : 0) - root * input.at(row, power);
  }
};

/// For tiles of 2 and of 4. The points' powers are exact in f32 and near 1, which keeps the error
/// within a few times the definition's.
const std::array<Transforms, 2> &allTransforms() {
  static const std::array all = {Transforms({0, 1, -1}), Transforms({0, 0.625, -0.625, 1.5, -1.5})};
  return all;
}

struct Sizes {
  int64_t batch, height, width, inputs, outputs;

  explicit Sizes(tn::ConvolveOp op)
      : batch(op.getType().getDimSize(0)), height(op.getType().getDimSize(1)),
        width(op.getType().getDimSize(2)), inputs(op.getInput().getType().getDimSize(3)),
        outputs(op.getType().getDimSize(3)) {}
};

bool suits(tn::ConvolveOp op) {
  auto areOnes = [](ArrayRef<int64_t> steps) { return steps == ArrayRef<int64_t>{1, 1}; };
  return op.getType().getElementType().isF32() && !tn::isBounded(op.getType()) &&
         areOnes(op.getStrides()) && areOnes(op.getDilations()) && op.getGroups() == 1 &&
         op.getFilter().getDefiningOp<tn::ConstantOp>() &&
         op.getFilter().getType().getShape().take_front(2) == ArrayRef{kTaps, kTaps};
}

/// The fastest by a roofline, or null if the definition is about as fast.
const Transforms *choose(const Sizes &sizes, const sdk::Machine &machine) {
  const sdk::Engine *engine = machine.findEngine(TENON_ENGINE_VECTOR);
  const sdk::Intrinsic *vector = engine ? engine->findIntrinsic(TENON_TYPE_F32) : nullptr;
  if (!vector || sizes.inputs < 2)
    return nullptr;
  auto timeOf = [&](int64_t tile, int64_t span, int64_t transformMacs) {
    const int64_t tiles = sizes.batch * llvm::divideCeilSigned(sizes.height, tile) *
                          llvm::divideCeilSigned(sizes.width, tile);
    const auto weights = static_cast<double>(span * span * sizes.inputs * sizes.outputs);
    const double macs = weights + static_cast<double>(transformMacs) / kTransformEfficiency;
    const double compute =
        static_cast<double>(tiles) * macs / vector->operationsPerNs / machine.cores;
    const double traffic = weights * sizeof(float) / machine.memories.front().bytesPerNs;
    return std::max(compute, traffic) + kUnhiddenShare * std::min(compute, traffic);
  };
  const Transforms *best = nullptr;
  double least = kMostTime * timeOf(1, kTaps, 0);
  for (const Transforms &transforms : allTransforms()) {
    const int64_t span = transforms.span;
    const int64_t tile = transforms.tile;
    const double time =
        timeOf(tile, span,
               2 * span * span * span * sizes.inputs + span * tile * (span + tile) * sizes.outputs);
    if (time < least)
      std::tie(best, least) = std::pair(&transforms, time);
  }
  return best;
}

/// G g G', as `[span, span, inputs, outputs]`.
HostTensor transformFilter(const HostTensor &filter, const Matrix &g) {
  const int64_t outputs = filter.shape().back();
  const int64_t plane = filter.size() / (kTaps * kTaps);
  HostTensor result(filter.type().clone({g.rows, g.rows, plane / outputs, outputs}));
  std::vector<double> taps(kTaps * kTaps * outputs);
  std::vector<double> sums(outputs);
  auto tapsAt = [&](int64_t tap) { return MutableArrayRef(taps).slice(tap * outputs, outputs); };
  for (int64_t start = 0; start < plane; start += outputs) {
    for (const int64_t tap : llvm::seq(kTaps * kTaps))
      filter.read<double>(tap * plane + start, tapsAt(tap));
    for (const int64_t point : llvm::seq(g.rows * g.rows)) {
      llvm::fill(sums, 0);
      for (const int64_t tap : llvm::seq(kTaps * kTaps))
        if (const double weight =
                g.at(point / g.rows, tap / kTaps) * g.at(point % g.rows, tap % kTaps);
            weight != 0)
          for (auto [sum, element] : llvm::zip_equal(sums, tapsAt(tap)))
            sum += weight * element;
      result.write<double>(point * plane + start, sums);
    }
  }
  return result;
}

class Rewriter {
public:
  Rewriter(tn::ConvolveOp op, const Transforms &transforms, const sdk::Machine &machine)
      : op_(op), builder_(op.getLoc(), op), transforms_(transforms), machine_(machine), sizes_(op),
        tile_(transforms.tile), span_(transforms.span),
        down_(llvm::divideCeilSigned(sizes_.height, tile_)),
        across_(llvm::divideCeilSigned(sizes_.width, tile_)) {}

  Value build() {
    const Value tiles = transformOutput(multiply(transformInput(paddedInput())));
    const Value whole = tn::ReshapeOp::create(
        builder_,
        op_.getType().clone({sizes_.batch, down_ * tile_, across_ * tile_, sizes_.outputs}), tiles);
    if (whole.getType() == op_.getType())
      return whole;
    return placed(tn::SliceOp::create(builder_, op_.getType(), whole, SmallVector<int64_t>(4, 0),
                                      SmallVector<int64_t>(4, 1)));
  }

private:
  Value placed(Value value) {
    exec::setDevice(value.getDefiningOp(), exec::deviceOf(op_));
    return value;
  }

  /// To whole tiles. A border of zeros that it has already just grows.
  Value paddedInput() {
    Value input = op_.getInput();
    SmallVector<int64_t> low(4, 0);
    SmallVector<int64_t> high = {0, down_ * tile_ - sizes_.height, across_ * tile_ - sizes_.width,
                                 0};
    if (low == high)
      return input;
    const FloatAttr zero = builder_.getF32FloatAttr(0);
    if (auto pad = input.getDefiningOp<tn::PadOp>(); pad && pad.getValue() == zero) {
      input = pad.getInput();
      low.assign(pad.getLow());
      for (auto [total, own] : llvm::zip_equal(high, pad.getHigh()))
        total += own;
    }
    return placed(tn::PadOp::create(builder_, input, low, high, zero));
  }

  Value constant(const Matrix &matrix) {
    HostTensor tensor(op_.getType().clone({matrix.rows, matrix.columns}));
    tensor.write<double>(0, matrix.elements);
    return tn::ConstantOp::create(builder_, tensor.toAttribute());
  }

  /// The indices are in the loops of the result, and then the one over the `terms`.
  Value contract(ArrayRef<int64_t> shape, int64_t terms, Value lhs, ArrayRef<AffineExpr> lhsIndices,
                 Value rhs, ArrayRef<AffineExpr> rhsIndices) {
    StatementBuilder statement(builder_, llvm::to_vector_of<tn::Extent>(shape));
    statement.addReductionLoop(terms);
    statement.addInput(lhs, lhsIndices);
    statement.addInput(rhs, rhsIndices);
    return placed(statement.reduce(tn::ReduceKind::Sum, machine_));
  }

  template <size_t Count>
  std::array<AffineExpr, Count> loops() {
    std::array<AffineExpr, Count> all;
    bindDimsList(builder_.getContext(), MutableArrayRef<AffineExpr>(all));
    return all;
  }

  // Below, n counts images, y and x tiles, i and j points, p and q places in a tile, w columns, c
  // and o channels, and k terms.

  Value transformInput(Value input) {
    const Value matrix = constant(transforms_.input);
    const Value rows = [&] {
      const auto [n, y, i, w, c, k] = loops<6>();
      return contract({sizes_.batch, down_, span_, across_ * tile_ + kTaps - 1, sizes_.inputs},
                      span_, matrix, {i, k}, input, {n, y * tile_ + k, w, c});
    }();
    const auto [i, j, n, y, x, c, k] = loops<7>();
    return contract({span_, span_, sizes_.batch, down_, across_, sizes_.inputs}, span_, matrix,
                    {j, k}, rows, {n, y, i, x * tile_ + k, c});
  }

  Value multiply(Value points) {
    const HostTensor filter(op_.getFilter().getDefiningOp<tn::ConstantOp>().getValue());
    const Value weights =
        tn::ConstantOp::create(builder_, transformFilter(filter, transforms_.filter).toAttribute());
    const auto [i, j, n, y, x, o, c] = loops<7>();
    return contract({span_, span_, sizes_.batch, down_, across_, sizes_.outputs}, sizes_.inputs,
                    points, {i, j, n, y, x, c}, weights, {i, j, c, o});
  }

  Value transformOutput(Value products) {
    const Value matrix = constant(transforms_.output);
    const Value columns = [&] {
      const auto [n, y, i, x, q, o, k] = loops<7>();
      return contract({sizes_.batch, down_, span_, across_, tile_, sizes_.outputs}, span_, matrix,
                      {q, k}, products, {i, k, n, y, x, o});
    }();
    const auto [n, y, p, x, q, o, k] = loops<7>();
    return contract({sizes_.batch, down_, tile_, across_, tile_, sizes_.outputs}, span_, matrix,
                    {p, k}, columns, {n, y, k, x, q, o});
  }

  tn::ConvolveOp op_;
  ImplicitLocOpBuilder builder_;
  const Transforms &transforms_;
  const sdk::Machine &machine_;
  Sizes sizes_;
  int64_t tile_;
  int64_t span_;
  /// The numbers of tiles.
  int64_t down_;
  int64_t across_;
};

} // namespace

void applyWinograd(func::FuncOp main, Machines machines) {
  SmallVector<tn::ConvolveOp> convolutions;
  main.walk([&](tn::ConvolveOp op) {
    if (op->hasAttr(exec::kDeviceAttr) &&
        machines[exec::deviceOf(op)]->hasFlags(TENON_MACHINE_WINOGRAD) && suits(op))
      convolutions.push_back(op);
  });
  WeightMemory memory(main->getParentOfType<ModuleOp>());
  for (tn::ConvolveOp op : convolutions) {
    const sdk::Machine &machine = *machines[exec::deviceOf(op)];
    const Transforms *transforms = choose(Sizes(op), machine);
    if (!transforms)
      continue;
    auto filter = op.getFilter().getDefiningOp<tn::ConstantOp>();
    IRRewriter(op).replaceOp(op, Rewriter(op, *transforms, machine).build());
    memory.eraseIfUnused(filter);
  }
}

} // namespace tenon
