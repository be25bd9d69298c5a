// Runs a `tn` graph through the whole compiler and runtime, and compares it with the evaluator.
#pragma once

#include "core/evaluate/HostTensor.h"
#include "hal/Compiler.h"

#include <gtest/gtest.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/Builders.h>

namespace tenon::test {

/// A model under construction, with a value for each of its inputs.
class Graph {
public:
  Graph();

  mlir::ImplicitLocOpBuilder &builder() { return builder_; }

  mlir::Value addInput(HostTensor value);
  void finish(mlir::ValueRange outputs);

  void forbidFallback() { mayFallBack_ = false; }

  /// Floats must be within `tolerance` of the element's magnitude, or of the output's largest if
  /// `relativeToLargest`. Integers, infinities and NaNs must be the same.
  testing::AssertionResult matchesEvaluator(std::string_view target, hal::FusionLevel fusion,
                                            double tolerance, bool relativeToLargest);

private:
  hal::Result<std::vector<hal::Tensor>> run(std::string_view target, hal::FusionLevel fusion);
  std::string text();

  mlir::MLIRContext context_;
  mlir::ImplicitLocOpBuilder builder_;
  mlir::OwningOpRef<mlir::ModuleOp> model_;
  mlir::func::FuncOp main_;
  llvm::SmallVector<HostTensor> inputs_;
  bool mayFallBack_ = true;
};

} // namespace tenon::test
