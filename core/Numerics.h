// What the targets and the user's precision mean for the types in which a model computes.
#pragma once

#include "core/Pipeline.h"
#include "core/graph/Passes.h"

namespace tenon {

/// The first target decides, since it is offered each node first.
GraphOptions graphOptionsFor(const PipelineSettings &settings);

/// Refuses a precision that no requested target multiplies. If none multiplies any float, but
/// the simplified graph does, says what to do: in a warning if there is a fallback, and otherwise
/// in an error. For a model that is quantized already, it warns of the layers left in floats.
mlir::LogicalResult checkFloats(mlir::func::FuncOp main, const PipelineSettings &settings);

} // namespace tenon
