#include "core/target/RuleRewriter.h"

#include "core/target/Faults.h"

#include <mlir/Dialect/PDL/IR/PDLOps.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

using namespace mlir;

namespace tenon {
namespace {

std::string registeredName(StringRef name, bool isNegated) {
  return isNegated ? "not " + name.str() : name.str();
}

/// PDL orders the checks of all patterns as it likes, so a constraint might see, and give a reason
/// for, an op that its rule does not match. Made the first steps of the rewrite, constraints run
/// after the match and in the order written, and a refusal comes before anything has changed.
void deferConstraints(pdl::PatternOp pattern) {
  auto builder = OpBuilder::atBlockBegin(&pattern.getRewriter().getBodyRegion().front());
  for (auto check : llvm::make_early_inc_range(pattern.getOps<pdl::ApplyNativeConstraintOp>())) {
    pdl::ApplyNativeRewriteOp::create(builder, check.getLoc(), TypeRange(),
                                      registeredName(check.getName(), check.getIsNegated()),
                                      check.getArgs());
    check.erase();
  }
}

} // namespace

FrozenRewritePatternSet RuleRewriter::compile(OwningOpRef<ModuleOp> rules,
                                              const RuleFunctions &functions) {
  if (rules->getBody()->empty())
    return {};
  for (auto pattern : rules->getOps<pdl::PatternOp>())
    deferConstraints(pattern);

  PDLPatternModule module(std::move(rules));
  for (const auto &[name, function] : functions)
    for (bool isNegated : {false, true})
      module.registerRewriteFunction(registeredName(name, isNegated),
                                     adapt(name, function, isNegated));
  return RewritePatternSet(std::move(module));
}

PDLRewriteFunction RuleRewriter::adapt(StringRef name, const RuleFunction &function,
                                       bool isNegated) {
  return [name = name.str(), function, isNegated](PatternRewriter &base, PDLResultList &results,
                                                  ArrayRef<PDLValue> arguments) {
    auto &self = static_cast<RuleRewriter &>(base);
    llvm::Expected<RuleFunction::Answer> answer = function.call(self.getContext(), arguments);
    if (!answer)
      return self.fail(answer.takeError());
    if (function.isConstraint) {
      if (!isNegated && self.outcome_.refusal.empty())
        self.outcome_.refusal = answer->reason;
      return success(answer->holds != isNegated);
    }
    if (!answer->result)
      return self.fail(fault("the rewrite '{0}' returned no attribute", name));
    results.push_back(answer->result);
    return success();
  };
}

RuleRewriter::RuleRewriter(MLIRContext *context, const FrozenRewritePatternSet &patterns,
                           function_ref<void(Operation *)> onErase)
    : PatternRewriter(context), applicator_(patterns), onErase_(onErase) {
  setListener(this);
  applicator_.applyDefaultCostModel();
}

llvm::Expected<RuleRewriter::Outcome> RuleRewriter::apply(Operation *op) {
  OperationName name = op->getName();
  outcome_ = {};
  orphans_.clear();
  outcome_.isRewritten = succeeded(
      applicator_.matchAndRewrite(op, *this, [&](const Pattern &) { return fault_.empty(); }));
  if (!fault_.empty())
    return fault("in a rule for {0}, {1}", name, fault_);
  return std::move(outcome_);
}

void RuleRewriter::eraseOrphans() {
  while (!orphans_.empty())
    if (Operation *orphan = orphans_.pop_back_val(); isOpTriviallyDead(orphan))
      PatternRewriter::eraseOp(orphan);
}

void RuleRewriter::replaceOp(Operation *op, ValueRange values) {
  if (llvm::is_contained(outcome_.erased, op))
    (void)fail(fault("an op is removed twice"));
  else if (!llvm::equal(op->getResultTypes(), values.getTypes()))
    (void)fail(fault("{0} is replaced by values of other types", op->getName()));
  else
    PatternRewriter::replaceOp(op, values);
}

void RuleRewriter::eraseOp(Operation *op) {
  if (llvm::is_contained(outcome_.erased, op))
    (void)fail(fault("an op is removed twice"));
  else if (!op->use_empty())
    (void)fail(fault("{0} is erased while its result is in use", op->getName()));
  else
    PatternRewriter::eraseOp(op);
}

void RuleRewriter::notifyOperationInserted(Operation *op, InsertPoint) {
  outcome_.created.push_back(op);
}

void RuleRewriter::notifyOperationErased(Operation *op) {
  if (onErase_)
    onErase_(op);
  outcome_.erased.push_back(op);
  orphans_.remove(op);
  for (const Value operand : op->getOperands())
    if (Operation *producer = operand.getDefiningOp())
      orphans_.insert(producer);
}

LogicalResult RuleRewriter::fail(llvm::Error error) {
  std::string message = toString(std::move(error));
  if (fault_.empty())
    fault_ = std::move(message);
  return failure();
}

} // namespace tenon
