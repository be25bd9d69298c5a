// A plan's time in closed form, from the plugin's cost for each of its steps.
#pragma once

#include "core/schedule/StepCosts.h"
#include "core/schedule/TileCounts.h"
#include "core/schedule/TilePlan.h"

namespace tenon {

/// About how many ops the scalar unit runs before a core's first step, and to address one operand
/// that moves.
inline constexpr double kStartingOps = 30;
inline constexpr double kAddressingOps = 3;

/// The nanoseconds of the busiest core, without the launch; infinity if an engine cannot do its
/// step at the plan's sizes.
double predictTime(const TilePlan &plan, const TileCounts &counts, StepCosts &costs);

} // namespace tenon
