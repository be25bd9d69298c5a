// MatMul and Gemm.
#include "core/import/Converters.h"
#include "core/import/ops/Layers.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

Outputs convertMatMul(Node &node, Builder &b) {
  return matMul(b, node.input(0), node.input(1));
}

Outputs convertGemm(Node &node, Builder &b) {
  auto scale = [&](Value x, double factor) { return factor == 1 ? x : b.map(Mul, {x, factor}); };
  Value result = scale(transposedProduct(node, b, node.input(0), node.input(1)),
                       node.real("alpha").value_or(1));
  double beta = node.real("beta").value_or(1);
  // As in BLAS, a bias that is scaled by 0 is not read, so its NaNs do not spread.
  if (Value bias = node.input(2); bias && beta != 0)
    result = addBias(b, result, scale(bias, beta));
  return result;
}

} // namespace

Value addBias(Builder &b, Value x, Value bias) {
  return bias ? b.map(Add, {x, b.broadcastTo(bias, shapeOf(x))}) : x;
}

Value matMul(Builder &b, Value lhs, Value rhs) {
  if (rankOf(lhs) == 0 || rankOf(rhs) == 0) {
    (void)b.refuse("the operands cannot be scalars");
    return lhs;
  }
  // A lone matrix on the right, or a vector on either side, needs no batch.
  Shape batch;
  if (rankOf(rhs) > 2 && rankOf(lhs) > 1) {
    batch = b.commonShape(shapeOf(lhs).dropLast(2), shapeOf(rhs).dropLast(2));
    for (Value *operand : {&lhs, &rhs})
      *operand = b.broadcastTo(*operand, batch + shapeOf(*operand).last(2));
  }
  Sizes batchAxes = axisRange(0, std::ssize(batch));
  return b.contract(lhs, rhs, batchAxes, batchAxes, Sizes{rankOf(lhs) - 1},
                    Sizes{std::max<int64_t>(rankOf(rhs) - 2, 0)});
}

Value transposedProduct(Node &node, Builder &b, Value lhs, Value rhs) {
  if (rankOf(lhs) != 2 || rankOf(rhs) != 2)
    (void)b.refuse("the operands must be matrices, but are {0} and {1}", describe(lhs.getType()),
                   describe(rhs.getType()));
  if (node.flag("transA"))
    lhs = b.transpose(lhs, {1, 0});
  if (node.flag("transB"))
    rhs = b.transpose(rhs, {1, 0});
  return matMul(b, lhs, rhs);
}

void addMatrixProducts(Converters &converters) {
  converters["Gemm"] = {2, convertGemm};
  converters["MatMul"] = {2, convertMatMul};
}

} // namespace tenon::importer
