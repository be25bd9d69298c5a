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

/// Runs `body` if `condition` holds, or is null.
void emitIf(mlir::ImplicitLocOpBuilder &builder, mlir::Value condition,
            llvm::function_ref<void()> body);

/// The begin and end of the `part`th run of `length` numbers in [0, total).
std::pair<mlir::Value, mlir::Value> runOf(mlir::ImplicitLocOpBuilder &builder, int64_t total,
                                          mlir::Value part, int64_t length);

/// Calls `body` on each number of such a run, which is not empty.
void forEachInRun(mlir::ImplicitLocOpBuilder &builder, int64_t total, mlir::Value part,
                  int64_t length, llvm::function_ref<void(mlir::Value)> body);

/// The digits of `number`, which is less than the product of `counts`. The last changes fastest.
Values splitNumber(mlir::ImplicitLocOpBuilder &builder, mlir::Value number,
                   llvm::ArrayRef<int64_t> counts);

/// The begin and end of the `part`th of `parts` even shares of [0, total).
std::pair<mlir::Value, mlir::Value> evenShare(mlir::ImplicitLocOpBuilder &builder,
                                              mlir::Value total, mlir::Value part,
                                              mlir::Value parts);

/// Builds, before a kernel's function on tensors, one of the same name that only returns. It takes
/// a flat memref for each of `buffers`, then `part` and `parts`; or with workgroups, the numbers of
/// the workgroup and of the thread.
mlir::func::FuncOp createLoopKernel(mlir::func::FuncOp original,
                                    llvm::ArrayRef<mlir::ShapedType> buffers);

/// On the function of a machine with workgroups: how many run it, and how many of its buffers they
/// only read.
inline constexpr llvm::StringLiteral kWorkgroupsAttr = "tenon.workgroups";
inline constexpr llvm::StringLiteral kInputsAttr = "tenon.inputs";

void setGrid(mlir::func::FuncOp function, int64_t workgroups, int64_t inputs);

} // namespace tenon
