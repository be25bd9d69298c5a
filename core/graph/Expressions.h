// Builds `tn` arithmetic on static tensors. Nothing is checked: the operands must suit the ops.
#pragma once

#include "core/tn/Ops.h"

namespace tenon::graph {

using Axes = llvm::SmallVector<int64_t>;

inline mlir::RankedTensorType typeOf(mlir::Value tensor) {
  return llvm::cast<mlir::RankedTensorType>(tensor.getType());
}

class Expressions {
public:
  Expressions(mlir::OpBuilder &ops, mlir::Location location) : ops_(ops), location_(location) {}

  mlir::OpBuilder &ops() { return ops_; }

  template <typename Op, typename... Arguments>
  mlir::Value create(Arguments &&...arguments) {
    return Op::create(ops_, location_, std::forward<Arguments>(arguments)...);
  }

  mlir::Value map(tn::MapKind kind, std::initializer_list<mlir::Value> inputs);
  mlir::Value cast(mlir::Value x, mlir::Type elementType);
  mlir::Value reshape(mlir::Value x, llvm::ArrayRef<int64_t> shape);
  /// Aligns the axes of `x` with `axes` of `shape`.
  mlir::Value spread(mlir::Value x, llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> axes);
  /// A tensor of integers that are all `number`.
  mlir::Value splat(mlir::RankedTensorType type, int64_t number);

  /// A `tn.composite` whose decomposition `build` makes from stand-ins for `inputs`.
  mlir::Value composite(llvm::StringRef name, mlir::ValueRange inputs,
                        llvm::ArrayRef<mlir::NamedAttribute> parameters,
                        llvm::function_ref<mlir::Value(mlir::ValueRange)> build);

private:
  mlir::OpBuilder &ops_;
  mlir::Location location_;
};

} // namespace tenon::graph
