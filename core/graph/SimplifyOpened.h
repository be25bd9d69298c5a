#pragma once

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

/// Simplifies a placed model across the borders of the composites that placement opened. No work
/// changes its device, and no device gets arithmetic of a kind or a type that it has not accepted.
mlir::LogicalResult simplifyOpened(mlir::func::FuncOp main);

} // namespace tenon
