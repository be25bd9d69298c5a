// Builds statements of the form that Statements.h describes.
#pragma once

#include "core/schedule/Statements.h"
#include "core/tn/Ops.h"

#include <tenon/sdk/Machine.h>

namespace tenon {

mlir::Value createSplatConstant(mlir::ImplicitLocOpBuilder &builder, llvm::ArrayRef<int64_t> shape,
                                mlir::TypedAttr value);

llvm::SmallVector<int64_t> boundsOf(llvm::ArrayRef<tn::Extent> extents);

/// A statement's tensors are static, at their bounds. Only its loops have extents.
class StatementBuilder {
public:
  /// Computes one element, or one term of a reduction, from an element of each input.
  using Body = llvm::function_ref<mlir::Value(mlir::ImplicitLocOpBuilder &, mlir::ValueRange)>;

  /// Starts with a parallel loop for each dimension of the result.
  StatementBuilder(mlir::ImplicitLocOpBuilder &builder, llvm::ArrayRef<tn::Extent> resultExtents);

  mlir::AffineExpr parallelLoop(unsigned dimension) const;
  llvm::SmallVector<mlir::AffineExpr> parallelLoops() const;

  /// Returns the index of the new loop. For one iteration that is just 0, and no loop is added.
  mlir::AffineExpr addReductionLoop(tn::Extent extent);

  void addInput(mlir::Value tensor, llvm::ArrayRef<mlir::AffineExpr> indices);

  /// Each of these finishes the statement and returns its result.
  mlir::Value map(mlir::Type elementType, Body body);
  /// Yields the first input's elements.
  mlir::Value copy();
  /// Reduces the product of the inputs. Sums and products of 16-bit floats accumulate in f32. A
  /// reduction that is too long for one of the machine's workgroups becomes several statements.
  mlir::Value reduce(tn::ReduceKind kind, const sdk::Machine &machine);

private:
  mlir::Value accumulate(tn::ReduceKind kind, mlir::Type type, const sdk::Machine &machine);
  mlir::Value accumulateInParts(tn::ReduceKind kind, mlir::Type type, const sdk::Machine &machine,
                                int64_t parts);
  /// Among the reduction loops; their number if all are bounded.
  size_t firstStaticLoop() const;
  /// The same reduction over `count` ranges of `length` indices of that loop, from `begin`. If
  /// there are several, the result has a first dimension for them.
  StatementBuilder ranges(int64_t begin, int64_t length, int64_t count) const;
  mlir::Value create(mlir::Value init, Body body);
  void pinReductionLoops();

  mlir::ImplicitLocOpBuilder &builder_;
  llvm::SmallVector<tn::Extent> resultExtents_;
  llvm::SmallVector<tn::Extent> reductionExtents_;
  llvm::SmallVector<mlir::Value> inputs_;
  llvm::SmallVector<llvm::SmallVector<mlir::AffineExpr>> indices_;
};

} // namespace tenon
