// The place stage.
#pragma once

#include "core/place/Wishes.h"
#include "core/schedule/Scheduler.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

/// Gives each node a device, opens the composites that no device claims, and inserts transfers. A
/// pinned node goes where its pin says. One requested target gets all else that it can run, and
/// several share the nodes by cost. Constants, reshapes and the model's inputs belong to no device:
/// they are wherever they are needed. A quantized composite goes only where all of its parts can.
///
/// It records on the model why each requested target did not get a node.
mlir::LogicalResult placeNodes(mlir::func::FuncOp main, const Backends &backends,
                               llvm::ArrayRef<Scheduler> schedulers, const Wishes &wishes);

/// Once the kernels are scheduled, records on the model what a run is predicted to cost. Each
/// launch counts once, even in a branch or a loop.
mlir::LogicalResult predictRun(mlir::func::FuncOp main, llvm::ArrayRef<Scheduler> schedulers);

} // namespace tenon
