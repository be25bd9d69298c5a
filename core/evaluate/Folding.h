#pragma once

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

/// On constants that hold one weight in different arrangements, as tied weights do, this attribute
/// has the same value.
inline constexpr llvm::StringLiteral kTiedAttr = "tn.tied";

/// Replaces the `tn` ops in `function`, its branches and its loops that depend only on constants
/// by their values, and erases the ops that this leaves unused. A broadcast stays, as does any op
/// whose result is much larger than the data it comes from; their users may still fold.
///
/// Frees a resource once no constant in the module holds it. So no clone outside the module may
/// share its constants, and no other thread may work on the module.
void foldConstants(mlir::func::FuncOp function);

} // namespace tenon
