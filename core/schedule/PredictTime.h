// A plan's time in closed form, from the plugin's cost for each of its steps.
#pragma once

#include "core/schedule/TilePlan.h"
#include "core/target/Backend.h"

namespace tenon {

/// The nanoseconds of the busiest core, without the launch; infinity if an engine cannot do its
/// step at the plan's sizes. A failure has emitted an error.
mlir::FailureOr<double> predictTime(const TilePlan &plan, const Backend &backend);

/// How many whole tiles of `loops` would take as long as theirs, of which the last may be short.
double effectiveTileCount(const LoopNest &nest, const Schedule &schedule,
                          llvm::ArrayRef<unsigned> loops);

} // namespace tenon
