// Index arithmetic and control flow in the `tile` dialect, folded where it is known.
#pragma once

#include "core/tile/Ops.h"

namespace tenon {

/// Emits at the builder's insertion point.
class TileIndices {
public:
  explicit TileIndices(mlir::ImplicitLocOpBuilder &builder) : builder_(builder) {}

  mlir::Value constant(int64_t value);
  mlir::Value add(mlir::Value lhs, mlir::Value rhs);
  mlir::Value sub(mlir::Value lhs, mlir::Value rhs);
  mlir::Value max(mlir::Value lhs, mlir::Value rhs);
  mlir::Value mul(mlir::Value lhs, int64_t rhs);
  mlir::Value div(mlir::Value lhs, int64_t rhs);
  mlir::Value rem(mlir::Value lhs, int64_t rhs);

  /// The begin and end of the `part`th of `parts` even shares of [0, total).
  std::pair<mlir::Value, mlir::Value> evenShare(int64_t total, mlir::Value part, int64_t parts);

  /// The indices of element `number` in a row-major array of that shape.
  llvm::SmallVector<mlir::Value> delinearize(mlir::Value number, llvm::ArrayRef<int64_t> shape);

  /// Emits `body` for each index in [begin, end); without a loop if there is known to be one.
  void loop(mlir::Value begin, mlir::Value end, llvm::function_ref<void(mlir::Value)> body);

  /// `otherwise` may be null.
  void ifEqual(mlir::Value lhs, mlir::Value rhs, llvm::function_ref<void()> then,
               llvm::function_ref<void()> otherwise = nullptr);

private:
  mlir::Value apply(llvm::StringRef kind, mlir::Value lhs, mlir::Value rhs,
                    llvm::function_ref<int64_t(int64_t, int64_t)> fold);

  mlir::ImplicitLocOpBuilder &builder_;
};

/// Moves each index computation out of the loops that do not change it.
void hoistIndices(tile::KernelOp kernel);

} // namespace tenon
