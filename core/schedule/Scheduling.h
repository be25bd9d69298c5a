// The schedule stage.
#pragma once

#include "core/schedule/Scheduler.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

/// Passes each claimed op its constants in the form that its plugin wants, if that has an encoder.
mlir::LogicalResult encodeConstants(mlir::func::FuncOp main, const Backends &backends);

/// Records the schedule of each of the kernel's chains, and the cost that the quick search
/// predicts: at tile level, in cycles too.
mlir::LogicalResult scheduleKernel(mlir::ModuleOp kernel, const Scheduler &scheduler,
                                   hal::Search search);

/// Gives each launch a further result, which nothing reads, for each scratch buffer of its kernel.
void addScratch(mlir::func::FuncOp main);

/// Passes each launch the packed form of the constants that its scheduled kernel packs.
void packConstants(mlir::func::FuncOp main);

/// Records each device's roofline on the model: the larger of the cycles that its MACs take at the
/// peak rate, and those in which its weights, inputs and outputs cross main memory once.
void measureRoofline(mlir::func::FuncOp main, const Backends &backends);

} // namespace tenon
