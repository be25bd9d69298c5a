// Applies a plugin's rules without trusting them. MLIR is built without assertions, so a rule that
// erased a used op, say, would otherwise corrupt the IR.
#pragma once

#include "core/target/RuleFunctions.h"

#include <llvm/ADT/SetVector.h>
#include <mlir/Rewrite/PatternApplicator.h>

#include <string>

namespace tenon {

/// For one thread.
class RuleRewriter final : public mlir::PatternRewriter, private mlir::RewriterBase::Listener {
public:
  struct Outcome {
    bool isRewritten = false;
    /// The first reason that a constraint gave for refusing.
    std::string refusal;
    llvm::SmallVector<mlir::Operation *> created;
    llvm::SmallVector<mlir::Operation *> erased;
  };

  /// Compiles rules that `checkRules` has passed. Only a RuleRewriter can apply the result.
  static mlir::FrozenRewritePatternSet compile(mlir::OwningOpRef<mlir::ModuleOp> rules,
                                               const RuleFunctions &functions);

  /// `onErase`, if given, sees each op just before it is erased.
  RuleRewriter(mlir::MLIRContext *context, const mlir::FrozenRewritePatternSet &patterns,
               llvm::function_ref<void(mlir::Operation *)> onErase = nullptr);

  /// Applies the best rule rooted at `op`, if one matches.
  llvm::Expected<Outcome> apply(mlir::Operation *op);

  /// Erases the ops that nothing needs since the last rule erased their readers.
  void eraseOrphans();

  using PatternRewriter::replaceOp;
  void replaceOp(mlir::Operation *op, mlir::ValueRange values) override;
  void eraseOp(mlir::Operation *op) override;
  bool canRecoverFromRewriteFailure() const override { return true; }

private:
  static mlir::PDLRewriteFunction adapt(llvm::StringRef name, const RuleFunction &function,
                                        bool isNegated);
  void notifyOperationInserted(mlir::Operation *op, InsertPoint) override;
  void notifyOperationErased(mlir::Operation *op) override;
  mlir::LogicalResult fail(llvm::Error error);

  mlir::PatternApplicator applicator_;
  llvm::function_ref<void(mlir::Operation *)> onErase_;
  /// The producers of erased ops.
  llvm::SetVector<mlir::Operation *> orphans_;
  Outcome outcome_;
  /// The first one. No rule applies after it.
  std::string fault_;
};

} // namespace tenon
