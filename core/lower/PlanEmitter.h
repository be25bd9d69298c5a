// The loops of one plan around its steps.
#pragma once

#include "core/lower/Buffers.h"
#include "core/schedule/TilePlan.h"

namespace tenon {

/// `core` counts from the first of the nest's cores. `block` has the indices along the band, if the
/// nest has one.
void emitPlan(mlir::ImplicitLocOpBuilder &builder, const TilePlan &plan, const Buffers &buffers,
              mlir::Value core, mlir::ValueRange block);

/// A signal and its wait.
void emitPair(mlir::ImplicitLocOpBuilder &builder, unsigned from, unsigned to, unsigned event);

} // namespace tenon
