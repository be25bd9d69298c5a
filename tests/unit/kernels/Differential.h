// Runs a `tn` graph through the whole compiler and runtime, and compares it with the evaluator.
#pragma once

#include "core/evaluate/HostTensor.h"
#include "hal/Compiler.h"

#include <gtest/gtest.h>
#include <llvm/ADT/Sequence.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/Builders.h>

#include <map>

namespace tenon::test {

inline constexpr std::array kFusionLevels = {hal::FusionLevel::None, hal::FusionLevel::Loop,
                                             hal::FusionLevel::Stitch, hal::FusionLevel::All};

/// The seeds of a random test. TENON_RANDOM_GRAPHS asks for a longer run.
llvm::iota_range<uint32_t> seeds(uint32_t usualCount);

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

  /// The same at every level of fusion, relative to the largest magnitude.
  testing::AssertionResult matchesAtEveryLevel(std::string_view target, double tolerance);

  /// The launches and transfers of the last program that was compiled at `level`.
  size_t stepCount(hal::FusionLevel level) const { return stepCounts_.at(level); }

private:
  hal::Result<std::vector<hal::Tensor>> run(std::string_view target, hal::FusionLevel fusion);
  std::string text();

  mlir::MLIRContext context_;
  mlir::ImplicitLocOpBuilder builder_;
  mlir::OwningOpRef<mlir::ModuleOp> model_;
  mlir::func::FuncOp main_;
  llvm::SmallVector<HostTensor> inputs_;
  bool mayFallBack_ = true;
  std::map<hal::FusionLevel, size_t> stepCounts_;
};

} // namespace tenon::test
