// Follows a model's arithmetic on shapes when their sizes are known only at run time.
#pragma once

#include "core/evaluate/HostTensor.h"
#include "core/import/Builder.h"

namespace tenon::importer {

/// The elements of a small tensor as expressions in the model's symbols, in row-major
/// order. Nothing if one is no such expression. `known` is asked for the parts that do not
/// depend on symbols.
std::optional<Shape>
evaluateExtents(Builder &b, mlir::Value value,
                llvm::function_ref<std::optional<HostTensor>(mlir::Value)> known);

} // namespace tenon::importer
