#pragma once

#include "core/import/Converters.h"

namespace tenon::importer {

/// For each axis of `mask`, a list with the index of each true element, in row-major order.
llvm::SmallVector<mlir::Value> trueCoordinates(Node &node, Builder &b, mlir::Value mask);

Outputs convertNonMaxSuppression(Node &node, Builder &b);

} // namespace tenon::importer
