// On which device each step of a model reads and writes.
#pragma once

#include "core/exec/Ops.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

class StepDevices {
public:
  explicit StepDevices(mlir::func::FuncOp main) : kernels_(main->getParentOp()) {}

  mlir::ModuleOp kernelOf(exec::LaunchOp launch) const {
    return kernels_.lookup<mlir::ModuleOp>(launch.getKernel());
  }

  /// Where a launch or a transfer leaves its results.
  unsigned writtenOn(mlir::Operation *step) const {
    if (auto transfer = mlir::dyn_cast<exec::TransferOp>(step))
      return transfer.getDevice();
    return exec::deviceOf(kernelOf(mlir::cast<exec::LaunchOp>(step)));
  }

  /// Where a step or the model's return finds an operand. A launch reads its own device. The others
  /// read where the tensor was written, or device 0 for an input or a constant.
  unsigned readOn(mlir::OpOperand &operand) const {
    if (mlir::isa<exec::LaunchOp>(operand.getOwner()))
      return writtenOn(operand.getOwner());
    mlir::Operation *producer = exec::storageOf(operand.get()).getDefiningOp();
    return mlir::isa_and_nonnull<exec::LaunchOp, exec::TransferOp>(producer) ? writtenOn(producer)
                                                                             : 0;
  }

private:
  mlir::SymbolTable kernels_;
};

} // namespace tenon
