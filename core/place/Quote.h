// What an op would cost on a device, before anything is fused or scheduled.
#pragma once

#include "core/place/Workload.h"
#include "core/schedule/Advisor.h"

namespace tenon {

Workload::Fusion fusionOf(mlir::Operation *op);

/// Its two prices. The body of a branch or a loop counts as if each of its ops ran once.
Workload::Option quote(mlir::Operation *op, const Advisor &advisor);

bool knowsEnergy(const Advisor &advisor);

} // namespace tenon
