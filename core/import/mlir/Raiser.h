// Raises functions in upstream's dialects to `tn`, by running them on symbolic tensors.
//
// A scalar becomes a tensor: of rank 0, or in a Linalg body one with an element for each iteration.
// Sizes are those of the actual arguments, so a function with dynamic shapes serves any.
#pragma once

#include "core/evaluate/Evaluator.h"
#include "core/import/Builder.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

namespace tenon::importer {

using Values = llvm::SmallVector<mlir::Value>;

/// The functions that define custom ops, by name.
using LinalgFunctions = llvm::StringMap<mlir::func::FuncOp>;

/// An `index` is an int64. Null for a type that `tn` lacks.
mlir::Type raisedElementType(mlir::Type type);

/// Failures go to the builder, and leave results that must not be used.
class Raiser {
public:
  /// A function that is only declared is looked up in `library`.
  Raiser(Builder &builder, const LinalgFunctions &library);

  Values call(mlir::func::FuncOp function, mlir::ValueRange arguments);

  Builder &builder() const { return b_; }
  /// What a value of the source stands for.
  mlir::Value operator[](mlir::Value source) const { return raised_.lookup(source); }
  Values operator[](mlir::ValueRange sources) const;
  void define(mlir::ValueRange sources, mlir::ValueRange raised);

  void raise(mlir::Operation &op);
  /// Gives the operands of the terminator.
  Values run(mlir::Block &block, mlir::ValueRange arguments);
  /// While `body` runs, `linalg.index` counts along the axes of `ranges`.
  void iterating(llvm::ArrayRef<int64_t> ranges, llvm::function_ref<void()> body);

  /// The integer that a raised scalar holds, if constants decide it.
  std::optional<int64_t> peek(mlir::Value raised);
  /// The same for sizes of the source, which must be known.
  Sizes sizes(llvm::ArrayRef<mlir::OpFoldResult> sources);
  /// `operands` has the dimensions, and then the symbols.
  mlir::Value affine(mlir::AffineExpr expression, unsigned dimensions, mlir::ValueRange operands);

private:
  static constexpr int64_t kMostOps = 1 << 20;

  Values convert(mlir::Operation &op);
  Values convertCall(mlir::func::CallOp op);
  Values convertIf(mlir::scf::IfOp op);
  Values convertFor(mlir::scf::ForOp op);
  Values rollFor(mlir::scf::ForOp op, mlir::Value first, mlir::Value end, mlir::Value step);
  void checkType(mlir::Type declared, mlir::Value raised);

  Builder &b_;
  const LinalgFunctions &library_;
  Evaluator evaluator_;
  llvm::DenseMap<mlir::Value, mlir::Value> raised_;
  Sizes ranges_;
  llvm::SmallVector<mlir::func::FuncOp> callers_;
  int64_t opsLeft_ = kMostOps;
};

// Each gives nothing for an op that it does not know.

/// RaiseArithmetic.cpp: `arith` and `math`.
Values raiseArithmetic(Builder &b, mlir::Operation &op, mlir::ValueRange operands);
/// RaiseTensors.cpp
Values raiseTensorOp(Raiser &raiser, mlir::Operation &op);
/// RaiseLinalg.cpp
Values raiseLinalgOp(Raiser &raiser, mlir::linalg::LinalgOp op);
/// RaiseTosa.cpp: the ops that `lowerUpstream` leaves.
Values raiseTosaOp(Raiser &raiser, mlir::Operation &op);

/// Of integers, towards minus infinity and towards plus infinity.
mlir::Value floorDivide(Builder &b, mlir::Value x, mlir::Value y);
mlir::Value ceilDivide(Builder &b, mlir::Value x, mlir::Value y);
/// The same bits, as the integers that `tn` takes for unsigned.
mlir::Value asUnsigned(Builder &b, mlir::Value x);
/// The elements of `tensor` at `indices`, one tensor for each of its axes.
mlir::Value lookUp(Builder &b, mlir::Value tensor, mlir::ValueRange indices);

} // namespace tenon::importer
