// The composites that compute a contraction or a convolution of 8-bit tensors in 32-bit integers.
#pragma once

#include "core/graph/Quantization.h"

namespace tenon::graph {

/// The axes of a factor that no sum runs over, and where each is in the result.
struct KeptAxes {
  Axes inFactor;
  Axes inResult;
};

/// Of a `tn.contract` or `tn.convolve`.
KeptAxes keptOfRhs(mlir::Operation *op);

/// Takes sums to a result's own scale. All but `zero` may lie along the last axis.
struct Requantization {
  mlir::Value bias;
  /// A float, unless there is a shift.
  mlir::Value multiplier;
  mlir::Value shift;
  mlir::Value zero;
};

/// A `tn.contract` or `tn.convolve`, and the signed 8-bit factors that its operands stand for.
class IntegerProduct {
public:
  /// Nothing if a scale changes within a sum, since it then cannot be applied afterwards, or if the
  /// zero points need the length of a sum that has no fixed one.
  static std::optional<IntegerProduct> of(mlir::Operation *op, Scaled lhs, Scaled rhs);

  /// The factors, whose `axes` are now those of the result.
  const Scaled &lhs() const { return lhs_; }
  const Scaled &rhs() const { return rhs_; }
  /// A bound on the magnitude of any sum.
  int64_t largestSum() const;

  /// `integer_contract` or `integer_convolve`: the i32 sums of products, less the zero points.
  mlir::Value sums(Expressions &e) const;
  /// `quantized_contract` or `quantized_convolve`: those sums, requantized.
  mlir::Value requantized(Expressions &e, Requantization rule) const;

private:
  IntegerProduct(mlir::Operation *op, Scaled lhs, Scaled rhs)
      : op_(op), lhs_(std::move(lhs)), rhs_(std::move(rhs)) {}

  mlir::RankedTensorType type() const { return typeOf(op_->getResult(0)); }
  /// At the bounds, if a sum's length is not static.
  int64_t termCount() const;
  std::string name(llvm::StringRef prefix) const;
  llvm::SmallVector<mlir::Value> operands(mlir::Value rhsSums) const;
  llvm::SmallVector<mlir::NamedAttribute> parameters(mlir::Builder &builder) const;
  mlir::Value accumulate(Expressions &e, mlir::ValueRange inputs) const;
  /// What the left zero point adds to the sums, where `rhsSums` is a row.
  mlir::Value lhsCorrection(Expressions &e, mlir::Value rhsSums) const;
  mlir::Value lhsSums(Expressions &e, mlir::Value lhs) const;

  mlir::Operation *op_;
  Scaled lhs_;
  Scaled rhs_;
};

} // namespace tenon::graph
