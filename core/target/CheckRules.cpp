#include "core/target/CheckRules.h"

#include "core/target/Faults.h"
#include "core/tile/Ops.h"
#include "core/tn/Ops.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/PDL/IR/PDL.h>
#include <mlir/Dialect/PDL/IR/PDLOps.h>

using namespace mlir;

namespace tenon {
namespace {

class RuleChecker {
public:
  RuleChecker(Dialect *pluginDialect, const RuleFunctions &functions)
      : pluginDialect_(pluginDialect), functions_(functions) {}

  llvm::Error check(pdl::PatternOp pattern) const {
    pdl::RewriteOp rewrite = pattern.getRewriter();
    if (!rewrite.getRoot() || rewrite.getName())
      return fault("its rewrite must name its root, and have a body");
    for (Region *region : {&pattern.getBodyRegion(), &rewrite.getBodyRegion()})
      for (Operation &op : region->getOps())
        if (llvm::Error error = checkStep(&op))
          return error;
    return llvm::Error::success();
  }

private:
  llvm::Error checkStep(Operation *op) const {
    return llvm::TypeSwitch<Operation *, llvm::Error>(op)
        .Case([&](pdl::OperationOp operation) { return checkOperation(operation); })
        .Case([&](pdl::ApplyNativeConstraintOp call) {
          return checkCall(call, call.getName(), /*isConstraint=*/true);
        })
        .Case([&](pdl::ApplyNativeRewriteOp call) {
          return checkCall(call, call.getName(), /*isConstraint=*/false);
        })
        .Default([](Operation *) -> llvm::Error { return llvm::Error::success(); });
  }

  llvm::Error checkOperation(pdl::OperationOp operation) const {
    std::optional<StringRef> name = operation.getOpName();
    if (!name)
      return llvm::Error::success();

    MLIRContext *context = operation.getContext();
    StringRef dialectName = name->split('.').first;
    Dialect *dialect = context->getLoadedDialect(dialectName);
    if (!dialect || (dialect != pluginDialect_ && !isa<tn::TnDialect, tile::TileDialect>(dialect)))
      return fault("the dialect '{0}' of '{1}' is none of tn, tile and the plugin's own",
                   dialectName, *name);
    auto known = RegisteredOperationName::lookup(*name, context);
    if (!known)
      return fault("there is no op '{0}'", *name);
    for (auto attribute : operation.getAttributeValueNames().getAsRange<StringAttr>())
      if (!llvm::is_contained(known->getAttributeNames(), attribute))
        return fault("'{0}' has no attribute '{1}'", *name, attribute.getValue());
    return llvm::Error::success();
  }

  llvm::Error checkCall(Operation *call, StringRef name, bool isConstraint) const {
    StringRef kind = isConstraint ? "constraint" : "rewrite";
    auto function = functions_.find(name);
    if (function == functions_.end() || function->second.isConstraint != isConstraint)
      return fault("neither the host nor the plugin has the {0} '{1}'", kind, name);
    if (!function->second.accepts(call->getOperands()))
      return fault("the {0} '{1}' takes other arguments", kind, name);
    if (isConstraint && call->getNumResults() != 0)
      return fault("the constraint '{0}' cannot have results", name);
    if (!isConstraint &&
        (call->getNumResults() != 1 || !isa<pdl::AttributeType>(call->getResult(0).getType())))
      return fault("the rewrite '{0}' must have one attribute as its result", name);
    return llvm::Error::success();
  }

  Dialect *pluginDialect_;
  const RuleFunctions &functions_;
};

} // namespace

llvm::Error checkRules(ModuleOp rules, Dialect *pluginDialect, const RuleFunctions &functions) {
  RuleChecker checker(pluginDialect, functions);
  for (auto [index, op] : llvm::enumerate(rules.getOps())) {
    auto pattern = dyn_cast<pdl::PatternOp>(op);
    if (!pattern)
      return fault("its PDL holds {0}, which is not a pdl.pattern", op.getName());
    if (llvm::Error error = checker.check(pattern)) {
      std::optional<StringRef> name = pattern.getSymName();
      return fault("rule {0}: {1}", name ? "'" + name->str() + "'" : std::to_string(index + 1),
                   toString(std::move(error)));
    }
  }
  return llvm::Error::success();
}

} // namespace tenon
