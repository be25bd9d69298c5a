// The place stage.
#pragma once

#include "core/schedule/Scheduler.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

/// Gives each node to the first backend that claims it or can run it, opens the composites that
/// none claims, and inserts transfers between devices. Constants, reshapes and the model's inputs
/// belong to no device: they are wherever they are needed. A quantized composite goes to the first
/// backend that takes all of its parts.
///
/// The first `requestedCount` backends are the user's choice. A node that goes to a later one is
/// recorded on the model as a fallback, with the reasons why those declined it.
mlir::LogicalResult placeNodes(mlir::func::FuncOp main, const Backends &backends,
                               llvm::ArrayRef<Scheduler> schedulers, unsigned requestedCount);

} // namespace tenon
