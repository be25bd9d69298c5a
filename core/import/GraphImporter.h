#pragma once

#include "core/import/Inputs.h"
#include "core/import/ModelFile.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon::importer {

/// Fills `function`, which has an argument for each of `inputs`, with the graph of `model`. Calls
/// are inlined. The model must have passed `survey`, and gives up
/// its weights.
mlir::LogicalResult importGraph(ModelFile &model, const BoundInputs &inputs,
                                llvm::ArrayRef<hal::DeclaredTensor> outputs,
                                mlir::func::FuncOp function);

} // namespace tenon::importer
