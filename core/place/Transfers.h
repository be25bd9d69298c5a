// The second half of placement: bringing to each device what its ops read.
#pragma once

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

/// In a model whose computing ops all have devices: gives each result of a branch or a loop its
/// home, repeats each `tn.bind` for every device that has bounded ops, and inserts transfers.
void insertTransfers(mlir::func::FuncOp main);

} // namespace tenon
