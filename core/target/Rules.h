// A plugin's legalization rules, compiled to PDL bytecode.
#pragma once

#include "core/target/RuleFunctions.h"

#include <mlir/IR/BuiltinOps.h>
#include <mlir/Rewrite/FrozenRewritePatternSet.h>

#include <memory>
#include <optional>
#include <string>

namespace tenon {

/// Thread-safe. After a fault the IR is valid only to be destroyed.
class Rules {
public:
  /// `dialect` is the plugin's, or null. `pdl` may be empty.
  static llvm::Expected<std::unique_ptr<Rules>> load(mlir::MLIRContext *context,
                                                     llvm::StringRef pdl, mlir::Dialect *dialect,
                                                     const RuleFunctions &functions);

  Rules(mlir::Dialect *dialect, mlir::FrozenRewritePatternSet patterns)
      : dialect_(dialect), patterns_(std::move(patterns)) {}

  bool owns(mlir::Operation *op) const { return dialect_ && op->getDialect() == dialect_; }

  /// Applies at most one rule to `op`. Returns the op that replaced it; or null, and then
  /// stores any reason in `refusal`, which may be null. See Backend::claim.
  llvm::Expected<mlir::Operation *>
  claim(mlir::Operation *op, std::string *refusal,
        llvm::function_ref<void(mlir::Operation *)> onErase) const;

  /// Applies rules until none matches. Returns why the first op that still needs one got none.
  llvm::Expected<std::optional<std::string>> legalize(mlir::ModuleOp kernel) const;

private:
  bool isLegal(mlir::Operation *op) const;

  mlir::Dialect *dialect_;
  mlir::FrozenRewritePatternSet patterns_;
};

} // namespace tenon
