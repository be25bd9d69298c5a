// Tensors whose axes stand for the loops of a Linalg op.
#pragma once

#include "core/import/Builder.h"

namespace tenon::importer {

struct IterationSpace {
  Sizes ranges;
  /// The loops of each kind, in order.
  Sizes parallel;
  Sizes reduced;

  bool isReduced(int64_t loop) const { return llvm::is_contained(reduced, loop); }
  Sizes rangesOf(llvm::ArrayRef<int64_t> loops) const;
};

struct LoopView {
  /// An axis that a parallel loop and a reduction loop both move along.
  struct Window {
    int64_t axis;
    int64_t stride;
    int64_t tapLoop;
    int64_t dilation;
  };

  mlir::Value tensor;
  /// For each axis; of a window, its parallel loop.
  Sizes loops;
  llvm::SmallVector<Window> windows = {};

  bool has(int64_t loop) const { return llvm::is_contained(loops, loop); }
  Sizes axesOf(llvm::ArrayRef<int64_t> some) const;
  /// With its axes in the order of `all`, and repeated along those that it lacks. It has no
  /// windows.
  mlir::Value spread(Builder &b, const IterationSpace &space, llvm::ArrayRef<int64_t> all) const;
};

/// The part of `tensor` that `map` reads, unless slices cannot say that. Refuses a linear index
/// that leaves the tensor.
std::optional<LoopView> viewOf(Builder &b, mlir::Value tensor, mlir::AffineMap map,
                               const IterationSpace &space);

// These give nothing unless the views have the primitive's form.

std::optional<LoopView> contractViews(Builder &b, const LoopView &lhs, const LoopView &rhs,
                                      const IterationSpace &space);
std::optional<LoopView> convolveViews(Builder &b, const LoopView &input, const LoopView &kernel,
                                      const IterationSpace &space);
std::optional<LoopView> poolView(Builder &b, tn::ReduceKind kind, const LoopView &input,
                                 const IterationSpace &space);

} // namespace tenon::importer
