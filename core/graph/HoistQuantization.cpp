// Brings each 8-bit `quantize` next to the arithmetic whose result it takes. What lay between, such
// as a clip, a max pool, a concatenation or a view, then works on integers. All of this is exact.
#include "core/graph/EarlyConversion.h"
#include "core/graph/Passes.h"
#include "core/graph/Quantization.h"

#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_HOISTQUANTIZATION
#include "core/graph/Passes.h.inc"

namespace graph {
namespace {

using enum tn::MapKind;

constexpr double kSignBit = -128;

Value flipSignBit(Expressions &e, Value x) {
  return e.map(Xor, {x, e.splat(x.getType(), e.ops().getI8Type(), kSignBit)});
}

/// Subtracts 128 from a ui8 tensor.
Value lowered(Expressions &e, Value x) {
  return flipSignBit(e, e.cast(x, e.ops().getI8Type()));
}

/// Adds 128 to an i8 tensor.
Value raised(Expressions &e, Value x) {
  return e.cast(flipSignBit(e, x), e.ops().getIntegerType(8, /*isSigned=*/false));
}

/// The tensor from which `raised` made `x`; otherwise null.
Value beforeRaising(Value x) {
  auto cast = x.getDefiningOp<tn::MapOp>();
  auto flip =
      cast && cast.getKind() == Cast ? cast.getOperand(0).getDefiningOp<tn::MapOp>() : nullptr;
  if (!flip || flip.getKind() != Xor || !getElementTypeOrSelf(flip).isSignlessInteger(8) ||
      uniformElement(flip.getOperand(1)) != kSignBit)
    return nullptr;
  return flip.getOperand(0);
}

/// Restates a `quantize` or `dequantize` of ui8 in i8, so that passes and targets have one case.
void makeSigned(tn::CompositeOp op, EarlyConversion &toSigned) {
  bool quantizes = op.getName() == kQuantize;
  std::optional<Scaled> tensor = scaledOperand(op, quantizes ? kQuantize : kDequantize);
  if (!tensor || !getElementTypeOrSelf(tensor->zero).isUnsignedInteger(8))
    return;
  tensor->zero = toSigned.convert(tensor->zero);
  if (!quantizes)
    tensor->values = toSigned.convert(tensor->values);
  OpBuilder builder(op);
  Expressions e(builder, op.getLoc());
  op.getResult(0).replaceAllUsesWith(quantizes ? raised(e, quantize(e, *tensor))
                                               : dequantize(e, *tensor));
}

void hoist(tn::CompositeOp op) {
  std::optional<Scaled> numbers = scaledOperand(op, kQuantize);
  std::optional<Grid> grid = numbers ? gridOf(*numbers) : std::nullopt;
  if (!grid)
    return;
  auto apply = [&](Expressions &at, Value x) {
    Expressions e(at.ops(), op.getLoc());
    return quantize(e, grid->over(e, x));
  };
  auto undo = [&](Value x) {
    std::optional<Scaled> integers = scaledOperand(x.getDefiningOp(), kDequantize);
    return integers && gridOf(*integers) == grid ? integers->values : nullptr;
  };
  op.getResult(0).replaceAllUsesWith(EarlyConversion(apply, undo).convert(numbers->values));
}

} // namespace
} // namespace graph

namespace {

struct HoistQuantization : impl::HoistQuantizationBase<HoistQuantization> {
  void runOnOperation() override {
    graph::EarlyConversion toSigned(graph::lowered, graph::beforeRaising);
    for (tn::CompositeOp op : graph::opsUnder<tn::CompositeOp>(getOperation()))
      graph::makeSigned(op, toSigned);
    graph::eraseUnused(getOperation());
    llvm::for_each(graph::opsUnder<tn::CompositeOp>(getOperation()), graph::hoist);
    graph::eraseUnused(getOperation());
  }
};

} // namespace
} // namespace tenon
