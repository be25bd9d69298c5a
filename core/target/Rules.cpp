#include "core/target/Rules.h"

#include "core/target/CheckRules.h"
#include "core/target/Faults.h"
#include "core/target/IrView.h"
#include "core/target/RuleRewriter.h"
#include "core/tile/Ops.h"

#include <llvm/ADT/SetVector.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/PDL/IR/PDL.h>
#include <mlir/Dialect/PDLInterp/IR/PDLInterp.h>
#include <mlir/IR/Verifier.h>

using namespace mlir;

namespace tenon {
namespace {

/// Rules that have made this many rewrites for each op of a kernel are taken never to stop.
constexpr size_t kMaxRewritesPerOp = 32;

SmallVector<Operation *> opsIn(ModuleOp kernel) {
  SmallVector<Operation *> ops;
  kernel.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) { ops.push_back(op); });
  return ops;
}

/// Such as `no rule for tile.map "erf" on f32`.
std::string describeMissingRule(Operation *op) {
  std::string text;
  llvm::raw_string_ostream out(text);
  out << "no rule for " << op->getName();
  if (auto kind = op->getAttrOfType<StringAttr>("kind"))
    out << " " << kind;
  SetVector<Type> elements;
  for (Type type : op->getOperandTypes())
    elements.insert(elementTypeOf(type));
  if (!elements.empty())
    llvm::interleave(elements, out << " on ", " and ");
  return text;
}

using Refusals = DenseMap<Operation *, std::string>;

/// Sweeps the kernel until a sweep changes nothing, and returns the refusals of that last sweep.
llvm::Expected<Refusals> rewriteToFixpoint(ModuleOp kernel, RuleRewriter &rewriter) {
  size_t budget = kMaxRewritesPerOp * opsIn(kernel).size();
  while (true) {
    const size_t budgetBefore = budget;
    Refusals refusals;
    DenseSet<Operation *> erased;
    for (Operation *op : opsIn(kernel)) {
      if (erased.contains(op))
        continue;
      OperationName name = op->getName();
      llvm::Expected<RuleRewriter::Outcome> outcome = rewriter.apply(op);
      if (!outcome)
        return outcome.takeError();
      if (outcome->isRewritten && --budget == 0)
        return fault("its rules never converge: they keep rewriting {0}", name);
      if (!outcome->refusal.empty())
        refusals[op] = std::move(outcome->refusal);
      erased.insert_range(outcome->erased);
    }
    if (budget == budgetBefore)
      return refusals;
  }
}

} // namespace

llvm::Expected<std::unique_ptr<Rules>>
Rules::load(MLIRContext *context, StringRef pdl, Dialect *dialect, const RuleFunctions &functions) {
  context->loadDialect<pdl::PDLDialect, pdl_interp::PDLInterpDialect>();
  auto module = parsePluginText(context, pdl, "PDL");
  if (!module)
    return module.takeError();
  if (llvm::Error error = checkRules(**module, dialect, functions))
    return error;
  return std::make_unique<Rules>(dialect, RuleRewriter::compile(std::move(*module), functions));
}

llvm::Expected<Operation *> Rules::claim(Operation *op, std::string *refusal,
                                         function_ref<void(Operation *)> onErase) const {
  OperationName name = op->getName();
  RuleRewriter rewriter(op->getContext(), patterns_, onErase);
  llvm::Expected<RuleRewriter::Outcome> outcome = rewriter.apply(op);
  if (!outcome)
    return outcome.takeError();
  if (!outcome->isRewritten) {
    if (refusal)
      *refusal = std::move(outcome->refusal);
    return nullptr;
  }

  Operation *claimed = outcome->created.size() == 1 ? outcome->created.front() : nullptr;
  if (!claimed || llvm::is_contained(outcome->erased, claimed) || !owns(claimed) ||
      !llvm::is_contained(outcome->erased, op))
    return fault("a rule for {0} must replace it by one op of the plugin's dialect", name);
  if (failed(verify(claimed)))
    return fault("a rule for {0} left invalid IR", name);
  rewriter.eraseOrphans();
  return claimed;
}

llvm::Expected<std::optional<std::string>> Rules::legalize(ModuleOp kernel) const {
  RuleRewriter rewriter(kernel.getContext(), patterns_);
  llvm::Expected<Refusals> refusals = rewriteToFixpoint(kernel, rewriter);
  if (!refusals)
    return refusals.takeError();
  if (failed(verify(kernel)))
    return fault("its rules left invalid IR");

  for (Operation *op : opsIn(kernel)) {
    if (isLegal(op))
      continue;
    std::string reason = refusals->lookup(op);
    return reason.empty() ? describeMissingRule(op) : reason;
  }
  return std::nullopt;
}

bool Rules::isLegal(Operation *op) const {
  if (isa_and_present<tile::TileDialect>(op->getDialect()))
    return !tile::isWorkOp(op);
  return owns(op) || isa<func::FuncOp, func::ReturnOp>(op);
}

} // namespace tenon
