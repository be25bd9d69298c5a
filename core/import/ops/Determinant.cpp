// Det, by Gaussian elimination with partial pivoting.
#include "core/import/Converters.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;
using tn::ReduceKind;

/// Each step of the elimination has kernels of its own.
constexpr int64_t kLargestOrder = 64;

/// The matrices are [batch, rows, columns].
constexpr int64_t kRows = 1;
constexpr int64_t kColumns = 2;

/// Reduces each matrix to one row, and keeps the axis.
Value reduceRows(Builder &b, ReduceKind kind, Value matrices) {
  Shape shape = shapeOf(matrices);
  shape[kRows] = 1;
  return b.reshape(b.reduce(kind, matrices, kRows), shape);
}

/// The first row whose first element is NaN or of the largest magnitude.
Value findPivot(Builder &b, Value matrices) {
  Value sizes = b.map(Abs, {b.slice(matrices, kColumns, 0, 1)});
  Value isLargest = b.map(Eq, {sizes, reduceRows(b, ReduceKind::Max, sizes)});
  Value isBest = b.map(Or, {isLargest, b.isNaN(sizes)});
  Value rows = b.map(Select, {isBest, b.iota(shapeOf(sizes), kRows), shapeOf(sizes)[kRows]});
  return reduceRows(b, ReduceKind::Min, rows);
}

/// A matrix's determinant is `factor` times that of `rest`, which is smaller by one.
struct Step {
  Value factor;
  Value rest;
};

Step eliminate(Builder &b, Value matrices, int64_t order) {
  Value position = findPivot(b, matrices);
  Value isPivot = b.map(Eq, {b.iota(shapeOf(matrices), kRows), position});
  Value pivotRow = reduceRows(b, ReduceKind::Sum, b.map(Select, {isPivot, matrices, 0.0}));
  Value pivot = b.slice(pivotRow, kColumns, 0, 1);
  Value swapped = b.map(Select, {isPivot, b.slice(matrices, kRows, 0, 1), matrices});

  Value ratios = b.map(Div, {b.slice(swapped, kColumns, 0, 1), pivot});
  ratios = b.map(Select, {b.map(Eq, {pivot, 0.0}), 0.0, ratios});
  Value cleared = b.map(Sub, {swapped, b.map(Mul, {ratios, pivotRow})});
  return {b.map(Select, {b.map(Eq, {position, 0.0}), pivot, b.map(Neg, {pivot})}),
          b.slice(b.slice(cleared, kRows, 1, order - 1), kColumns, 1, order - 1)};
}

Outputs convertDet(Node &node, Builder &b) {
  Value x = node.input(0);
  Sizes shape = b.sizesOf(x);
  if (!isFloat(x) || shape.size() < 2 || shape.back() != shape[shape.size() - 2])
    return b.refuse("the input must hold square matrices of floats, but is {0}",
                    describe(x.getType()));
  int64_t order = shape.back();
  if (order > kLargestOrder)
    return b.refuse("the matrices have {0} rows, and at most {1} are supported", order,
                    kLargestOrder);
  shape.pop_back_n(2);

  return b.composite("determinant", x, {}, [&](ValueRange inputs) {
    Value matrices = b.reshape(b.widen(inputs.front()), {product(shape), order, order});
    Value result = b.broadcastTo(b.scalar(elementTypeOf(matrices), 1), {product(shape), 1, 1});
    for (; order > 0; --order) {
      auto [factor, rest] = eliminate(b, matrices, order);
      result = b.map(Mul, {result, factor});
      matrices = rest;
    }
    return b.cast(b.reshape(result, shape), elementTypeOf(x));
  });
}

} // namespace

void addDeterminant(Converters &converters) {
  converters["Det"] = {1, convertDet};
}

} // namespace tenon::importer
