// A product of 16-bit floats sums in f32. Like one of integers, it states that by widening its
// factors, which a matrix engine does as it reads them.
#include "core/graph/Passes.h"
#include "core/graph/Quantization.h"

#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_WIDENPRODUCTS
#include "core/graph/Passes.h.inc"

namespace {

void widen(Operation *product) {
  Type narrow = getElementTypeOrSelf(product->getResult(0));
  Type wide = graph::workingType(narrow);
  if (wide == narrow)
    return;
  OpBuilder builder(product);
  graph::Expressions e(builder, product->getLoc());
  Value sums =
      e.redo(product, {e.cast(product->getOperand(0), wide), e.cast(product->getOperand(1), wide)});
  for (Operation *user : product->getUsers()) {
    auto cast = dyn_cast<tn::MapOp>(user);
    if (cast && cast.getKind() == tn::MapKind::Cast && cast.getType() == sums.getType())
      cast.replaceAllUsesWith(sums);
  }
  product->getResult(0).replaceAllUsesWith(e.cast(sums, narrow));
}

struct WidenProducts : impl::WidenProductsBase<WidenProducts> {
  void runOnOperation() override {
    // A product is widened before its readers add casts of their own, which must round.
    llvm::for_each(graph::productsUnder(getOperation()), widen);
    graph::eraseUnused(getOperation());
  }
};

} // namespace
} // namespace tenon
