#include "core/schedule/EstimateWork.h"

#include "core/exec/Ops.h"
#include "core/schedule/Statements.h"
#include "core/target/Types.h"
#include "core/tn/Ops.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace tenon {
namespace {

ShapedType typeOf(Value tensor) {
  return cast<ShapedType>(tensor.getType());
}

uint64_t elementsOf(Value tensor) {
  return typeOf(tensor).getNumElements();
}

/// A factor is read before it is widened, and a broadcast before it is stretched.
Value sourceOf(Value operand) {
  if (tn::MapOp widening = tn::wideningCastOf(operand))
    return widening.getOperand(0);
  auto broadcast = operand.getDefiningOp<tn::BroadcastOp>();
  return broadcast ? broadcast.getInput() : operand;
}

uint64_t bytesOf(Operation *op) {
  uint64_t written = 0;
  for (const Value result : op->getResults())
    written += tn::tensorBytes(typeOf(result));
  if (isa<tn::GatherOp, tn::SliceOp>(op))
    return 2 * written;
  uint64_t read = 0;
  for (const Value operand : op->getOperands())
    read += tn::tensorBytes(typeOf(sourceOf(operand)));
  return read + written;
}

TenonGroupWork arithmeticOf(Operation *op) {
  using Work = TenonGroupWork;
  return TypeSwitch<Operation *, Work>(op)
      .Case([](tn::ContractOp product) {
        uint64_t depth = 1;
        for (const int64_t axis : product.getLhsContracting())
          depth *= typeOf(product.getLhs()).getDimSize(axis);
        return Work{.macs = elementsOf(product) * depth};
      })
      .Case([](tn::ConvolveOp product) {
        const uint64_t depth = llvm::product_of(typeOf(product.getFilter()).getShape().drop_back());
        return Work{.macs = elementsOf(product) * depth};
      })
      .Case([](tn::MapOp map) {
        return isSlow(map.getKind()) ? Work{.slow_operations = elementsOf(map)}
                                     : Work{.simple_operations = elementsOf(map)};
      })
      .Case([](tn::WindowOp window) {
        return Work{.simple_operations = elementsOf(window) * llvm::product_of(window.getSizes())};
      })
      .Case<tn::ReduceOp, tn::ScanOp>(
          [](auto fold) { return Work{.simple_operations = elementsOf(fold.getInput())}; })
      // Its comparisons are not vectorized.
      .Case([](tn::SortOp sort) {
        const unsigned depth = llvm::Log2_64_Ceil(typeOf(sort).getDimSize(sort.getAxis()) + 1);
        return Work{.slow_operations = elementsOf(sort) * depth};
      })
      .Case([](tn::ScatterOp scatter) {
        return Work{.simple_operations = elementsOf(scatter.getUpdates())};
      })
      .Default([](Operation *other) {
        const auto recorded = other->getAttrOfType<DenseI64ArrayAttr>(exec::kWorkAttr);
        if (!recorded)
          return Work{};
        return Work{.macs = static_cast<uint64_t>(recorded[0]),
                    .simple_operations = static_cast<uint64_t>(recorded[1]),
                    .slow_operations = static_cast<uint64_t>(recorded[2])};
      });
}

} // namespace

TenonGroupWork estimateWork(Operation *op) {
  TenonGroupWork work{.bytes = bytesOf(op)};
  if (op->getNumOperands() != 0 || op->getNumResults() != 0) {
    const Value typical =
        op->getNumOperands() != 0 ? sourceOf(op->getOperand(0)) : op->getResult(0);
    work.type = toElementType(typeOf(typical).getElementType());
  }
  op->walk([&](Operation *part) { addArithmetic(work, arithmeticOf(part)); });
  return work;
}

void addArithmetic(TenonGroupWork &work, const TenonGroupWork &part) {
  work.macs += part.macs;
  work.simple_operations += part.simple_operations;
  work.slow_operations += part.slow_operations;
}

void recordWork(Operation *claimed, const TenonGroupWork &work) {
  const std::array counts = {static_cast<int64_t>(work.macs),
                             static_cast<int64_t>(work.simple_operations),
                             static_cast<int64_t>(work.slow_operations)};
  claimed->setAttr(exec::kWorkAttr, DenseI64ArrayAttr::get(claimed->getContext(), counts));
}

} // namespace tenon
