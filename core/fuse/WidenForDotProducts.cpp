// A tile widens a weight's vector once for all of its rows, but would widen each scalar of the
// other factor again for every panel. So that factor is widened once, by the op that produces it.

#include "core/exec/Ops.h"
#include "core/fuse/Fuse.h"
#include "core/tn/Ops.h"

using namespace mlir;

namespace tenon {
namespace {

/// The bytes that `factor` is widened from to i32; null if it is not.
Value bytesOf(Value factor) {
  tn::MapOp cast = tn::wideningCastOf(factor);
  const bool suits = cast && getElementTypeOrSelf(factor).isSignlessInteger(32) &&
                     getElementTypeOrSelf(cast.getOperand(0)).isSignlessInteger(8);
  return suits ? cast.getOperand(0) : Value();
}

/// A border is added afterwards, so that the producer can write into it.
Value widen(ImplicitLocOpBuilder &builder, Value bytes, unsigned device) {
  const IntegerType wide = builder.getI16Type();
  Operation *widened = nullptr;
  if (auto pad = bytes.getDefiningOp<tn::PadOp>(); pad && pad->hasOneUse()) {
    const int64_t border = cast<IntegerAttr>(pad.getValue()).getInt();
    widened = tn::PadOp::create(builder, widen(builder, pad.getInput(), device), pad.getLow(),
                                pad.getHigh(), builder.getIntegerAttr(wide, border));
  } else {
    const Type type = tn::tensorOf(tn::extentsOf(bytes.getType()), wide);
    widened = tn::MapOp::create(builder, type, tn::MapKind::Cast, bytes);
  }
  exec::setDevice(widened, device);
  return widened->getResult(0);
}

} // namespace

void widenForDotProducts(func::FuncOp main, Machines machines) {
  main.walk([&](Operation *product) {
    if (!isa<tn::ContractOp, tn::ConvolveOp>(product) || !product->hasAttr(exec::kDeviceAttr))
      return;
    const unsigned device = exec::deviceOf(product);
    const sdk::Intrinsic *dot = dotProductOf(*machines[device]);
    const Value input = bytesOf(product->getOperand(0));
    const Value weight = bytesOf(product->getOperand(1));
    auto convolve = dyn_cast<tn::ConvolveOp>(product);
    const bool isDepthwise = convolve && convolve.getFilter().getType().getShape().end()[-2] == 1;
    if (!dot || dot->operandType != TENON_TYPE_I16 || !input || !weight || isConstant(input) ||
        !isConstant(weight) || isDepthwise)
      return;
    Operation *cast = product->getOperand(0).getDefiningOp();
    Operation *source = input.getDefiningOp();
    ImplicitLocOpBuilder builder(cast->getLoc(), cast);
    cast->setOperand(0, widen(builder, input, device));
    if (isa_and_present<tn::PadOp>(source) && source->use_empty())
      source->erase();
  });
}

} // namespace tenon
