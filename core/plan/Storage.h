// On which device each step of a model reads and writes, and which tensors share their memory.
#pragma once

#include "core/exec/ControlFlow.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

class StepDevices {
public:
  explicit StepDevices(mlir::func::FuncOp main);

  mlir::ModuleOp kernelOf(exec::LaunchOp launch) const {
    return kernels_.lookup<mlir::ModuleOp>(launch.getKernel());
  }

  /// Where a launch, a transfer, a branch or a loop leaves a result.
  unsigned writtenOn(mlir::OpResult result) const;
  /// Where a step or a terminator finds an operand.
  unsigned readOn(mlir::OpOperand &operand) const;

private:
  mlir::SymbolTable kernels_;
  /// For what no kernel reads. It is one that the program needs anyway.
  unsigned spareDevice_ = 0;
};

/// The result that overwrites the operand's memory, or null. A loop takes over its initial values,
/// and a launch the input that it updates in place.
mlir::OpResult successorOf(mlir::OpOperand &operand);

/// The first tensor to have had the memory of `tensor`, back through reshapes and takeovers.
mlir::Value originOf(mlir::Value tensor);

} // namespace tenon
