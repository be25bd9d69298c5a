// Where the values of branches and loops are. The host steers these ops, so they have no device.
#pragma once

#include "core/exec/Ops.h"
#include "core/tn/Ops.h"

namespace tenon::exec {

inline bool isControlFlow(mlir::Operation *op) {
  return mlir::isa<tn::IfOp, tn::LoopOp>(op);
}

/// The step's result that `storage` is, or will be once the loop that carries it has ended. Null
/// for a constant or an input of the model, which are wherever they are needed.
inline mlir::OpResult resultOf(mlir::Value storage) {
  if (auto argument = mlir::dyn_cast<mlir::BlockArgument>(storage)) {
    auto loop = mlir::dyn_cast<tn::LoopOp>(argument.getOwner()->getParentOp());
    return loop ? loop->getOpResult(argument.getArgNumber()) : nullptr;
  }
  return storage.getDefiningOp<tn::ConstantOp>() ? nullptr : mlir::cast<mlir::OpResult>(storage);
}

/// The device that holds a result of a branch or a loop; nothing before placement decides it.
inline std::optional<unsigned> homeOf(mlir::OpResult result) {
  if (auto homes = result.getOwner()->getAttrOfType<mlir::DenseI64ArrayAttr>(kHomesAttr))
    return homes[result.getResultNumber()];
  return std::nullopt;
}

} // namespace tenon::exec
