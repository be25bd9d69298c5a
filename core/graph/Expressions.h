// Builds `tn` arithmetic. Nothing is checked: the operands must suit the ops.
#pragma once

#include "core/tn/Ops.h"

namespace tenon::graph {

using Axes = llvm::SmallVector<int64_t>;

inline mlir::RankedTensorType typeOf(mlir::Value tensor) {
  return llvm::cast<mlir::RankedTensorType>(tensor.getType());
}

/// A tensor with the elements of `value` in their order, or with the one that it repeats.
mlir::Value withoutViews(mlir::Value value);

/// The elements of `withoutViews(value)`, if a few ops compute them from constants; else none.
llvm::SmallVector<double> knownElements(mlir::Value value);

/// The number that all of `knownElements(value)` are.
std::optional<double> uniformElement(mlir::Value value);

/// The product of the extents of `tensor` along `axes`, if they are static.
std::optional<int64_t> staticCount(mlir::Value tensor, llvm::ArrayRef<int64_t> axes);

/// The ops of type `Op` under `root`, in the order in which they run.
template <typename Op>
llvm::SmallVector<Op> opsUnder(mlir::Operation *root) {
  llvm::SmallVector<Op> ops;
  root->walk([&](Op op) { ops.push_back(op); });
  return ops;
}

/// Likewise the contractions and convolutions.
llvm::SmallVector<mlir::Operation *> productsUnder(mlir::Operation *root);

/// Erases the ops under `root` that nothing needs.
void eraseUnused(mlir::Operation *root);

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
  /// A copy of `op` whose first operands are `operands`. The result has the last one's element
  /// type.
  mlir::Value redo(mlir::Operation *op, mlir::ValueRange operands);

  // These three take only the extents from `like`.
  mlir::Value reshape(mlir::Value x, mlir::Type like);
  /// Aligns the axes of `x` with `axes` of the result.
  mlir::Value spread(mlir::Value x, mlir::Type like, llvm::ArrayRef<int64_t> axes);
  mlir::Value splat(mlir::Type like, mlir::Type elementType, double number);

  mlir::Value scalar(mlir::TypedAttr value);
  mlir::Value constant(llvm::ArrayRef<int64_t> shape, mlir::Type elementType,
                       llvm::ArrayRef<double> elements);
  /// A constant for `x`, which must depend on nothing but constants.
  mlir::Value folded(mlir::Value x);

  /// A `tn.composite` whose decomposition `build` makes from stand-ins for `inputs`.
  mlir::Value composite(llvm::StringRef name, mlir::ValueRange inputs,
                        llvm::ArrayRef<mlir::NamedAttribute> parameters,
                        llvm::function_ref<mlir::Value(mlir::ValueRange)> build);

private:
  mlir::OpBuilder &ops_;
  mlir::Location location_;
};

} // namespace tenon::graph
