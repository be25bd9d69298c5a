// The pieces from which the lowerings build kernels in `scf` and `arith`.
#pragma once

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/Builders.h>

namespace tenon {

using Values = llvm::SmallVector<mlir::Value>;

/// A loop over [begin, end) that passes on the values that `body` returns. `body` emits through
/// `builder`.
Values emitLoop(mlir::ImplicitLocOpBuilder &builder, mlir::Value begin, mlir::Value end,
                mlir::ValueRange initial,
                llvm::function_ref<Values(mlir::Value, mlir::ValueRange)> body);
void emitLoop(mlir::ImplicitLocOpBuilder &builder, mlir::Value begin, mlir::Value end,
              llvm::function_ref<void(mlir::Value)> body);

/// The begin and end of the `part`th of `parts` even shares of [0, total).
std::pair<mlir::Value, mlir::Value> evenShare(mlir::ImplicitLocOpBuilder &builder,
                                              mlir::Value total, mlir::Value part,
                                              mlir::Value parts);

/// Builds, before a kernel's function on tensors, one of the same name that only returns. It takes
/// a flat memref for each of `buffers`, then `part` and `parts`.
mlir::func::FuncOp createLoopKernel(mlir::func::FuncOp original,
                                    llvm::ArrayRef<mlir::ShapedType> buffers);

} // namespace tenon
