// Chooses among several targets by cost.
#pragma once

#include "core/place/Broker.h"
#include "core/place/Pins.h"
#include "core/place/RefusalLog.h"

namespace tenon {

/// Finds what each device would take, by offering it a copy of the model, and searches for the
/// cheapest placement. It marks ops with `exec.wanted`, and logs why the other targets do not get
/// them. A composite, a branch or a loop moves as a whole. A composite that no target takes so is
/// opened; such a branch or loop, and an op that all decline, is left unmarked.
mlir::LogicalResult surveyDevices(mlir::func::FuncOp main, llvm::ArrayRef<Scheduler> schedulers,
                                  const Wishes &wishes, const Pins &pins, Broker &broker,
                                  RefusalLog &log);

} // namespace tenon
