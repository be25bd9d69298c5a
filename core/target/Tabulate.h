// Evaluates part of a graph for a plugin, which may build a lookup table from the results.
#pragma once

#include "core/evaluate/HostTensor.h"

#include <llvm/Support/Error.h>

namespace tenon {

/// What an element of `output` is when that of `input` is each of `samples`, which are bytes of
/// `input`'s element type. Only maps, splats and composites of those may lie between the two.
llvm::Expected<HostTensor> tabulate(mlir::Value input, mlir::Value output,
                                    llvm::ArrayRef<char> samples);

} // namespace tenon
