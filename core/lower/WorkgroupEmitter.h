// One nest's tiles, as the program of each thread of a workgroup.
#pragma once

#include "core/lower/ThreadPoints.h"

namespace tenon {

/// The workgroup runs the `part`th run of `length` tiles.
void emitWorkgroupTiles(mlir::ImplicitLocOpBuilder &builder, const ScheduledNest &scheduled,
                        const WorkgroupContext &context, mlir::Value part, int64_t length);

} // namespace tenon
