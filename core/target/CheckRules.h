// PDL fails silently: a misspelled op never matches, and an unknown constraint always holds. So
// every name in a plugin's rules is checked when they load.
#pragma once

#include "core/target/RuleFunctions.h"

#include <mlir/IR/BuiltinOps.h>

namespace tenon {

/// The rules may name the ops of `tn`, `tile` and `pluginDialect`, which may be null.
llvm::Error checkRules(mlir::ModuleOp rules, mlir::Dialect *pluginDialect,
                       const RuleFunctions &functions);

} // namespace tenon
