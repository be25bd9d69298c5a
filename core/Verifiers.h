// What may cross each border between stages, beyond what the ops' own verifiers check.
#pragma once

#include "core/target/Backend.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

/// The model's entry function, which has one block. Null, after an error, if there is none.
mlir::func::FuncOp findMain(mlir::ModuleOp model);

/// Only `tn` ops, on static or bounded tensors whose symbols are bound, behind a valid interface.
mlir::LogicalResult verifyGraph(mlir::func::FuncOp main);

/// Each op that computes is a primitive or a plugin's, and has one of the devices.
mlir::LogicalResult verifyPlacement(mlir::func::FuncOp main, const Backends &backends);

/// All computation is in kernels, and each has one of the devices.
mlir::LogicalResult verifyLaunches(mlir::func::FuncOp main, const Backends &backends);

} // namespace tenon
