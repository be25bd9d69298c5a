// Nests as the affine scheduler and the plugin see them, and as keys.
#pragma once

#include "core/schedule/Chain.h"

#include <tenon/sdk/Schedule.h>

namespace tenon {

/// One statement for each nest, with their tensors numbered alike.
llvm::SmallVector<sdk::Statement, 1> describe(llvm::ArrayRef<LoopNest> nests);

TenonOpClass classOf(const LoopNest &nest);

/// Other than a contraction's multiplication and addition.
TenonOperations operationsPerTerm(const LoopNest &nest);
TenonOperations operationsPerResult(const LoopNest &nest);

/// Of all the values that it computes.
mlir::Type widestTypeOf(const LoopNest &nest);

/// The work while each loop runs for its size. Local tensors cause no traffic.
TenonGroupWork workOf(const LoopNest &nest, llvm::ArrayRef<int64_t> sizes);

/// The nests as one group.
sdk::FusionGroup summarize(llvm::ArrayRef<LoopNest> nests);

/// Text that is equal for nests on which the same schedules fit and take the same time.
std::string signatureOf(llvm::ArrayRef<LoopNest> nests);

} // namespace tenon
