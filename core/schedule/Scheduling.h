// The schedule stage.
#pragma once

#include "core/target/Backend.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

/// Gives each of the kernel's nests its cheapest schedule, and marks the arguments to pack. At
/// tile level it also records the cycles that it predicts.
mlir::LogicalResult scheduleKernel(mlir::ModuleOp kernel, const Backend &backend);

/// Passes each launch the packed form of the constants that its scheduled kernel marks.
void packConstants(mlir::func::FuncOp main);

/// Records each device's roofline on the model: the larger of the cycles that its MACs take at the
/// peak rate, and those in which its weights, inputs and outputs cross main memory once.
void measureRoofline(mlir::func::FuncOp main, const Backends &backends);

} // namespace tenon
