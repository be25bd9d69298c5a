#include "core/exec/Ops.h"
#include "core/fuse/Fuse.h"
#include "core/tn/Ops.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/Iterators.h>

using namespace mlir;

namespace tenon {
namespace {

/// The statement, after the reduction whose epilogue it is if they are to be one nest.
Group withAnchor(Statement last, const Arbiter &arbiter) {
  const Statement anchor = findAnchor(last, arbiter);
  if (!anchor || !arbiter.hasBuffersFor(anchor, last))
    return {last};
  const TenonFusionVerdict verdict = arbiter.verdict(anchor, last);
  const bool isWanted = verdict == TENON_VERDICT_MERGE ||
                        (verdict == TENON_VERDICT_DEFAULT && arbiter.paysToInline(anchor));
  Group both = {anchor, last};
  return isWanted && std::isfinite(arbiter.timeOf(both)) ? both : Group{last};
}

/// The groups that loop fusion alone makes of `statements`, from the last.
SmallVector<Group> plainGroupsOf(const Group &statements, const Arbiter &arbiter) {
  SmallVector<Group> groups;
  StatementSet grouped;
  for (const Statement statement : llvm::reverse(statements))
    if (!grouped.contains(statement))
      grouped.insert_range(groups.emplace_back(withAnchor(statement, arbiter)));
  return groups;
}

/// One veto of a plain group joining a reader prevails, and otherwise one wish for it.
TenonFusionVerdict verdictOnRows(const Group &rows, const Arbiter &arbiter) {
  TenonFusionVerdict overall = TENON_VERDICT_DEFAULT;
  const SmallVector<Group> parts = plainGroupsOf(rows, arbiter);
  for (const Group &producer : parts)
    for (const Group &consumer : parts)
      if (llvm::any_of(producer.back()->getUsers(),
                       [&](Operation *user) { return llvm::is_contained(consumer, user); }))
        overall = std::max(overall, arbiter.verdict(TENON_FUSION_MEMORY, producer, consumer));
  return overall;
}

/// Takes whole rows if that is faster, with or without the reduction before them.
Group groupEndingAt(Statement last, const Arbiter &arbiter) {
  Group best = withAnchor(last, arbiter);
  const Group most = findRows(last, /*takesAnchor=*/true, arbiter);
  if (most.empty())
    return best;

  // Each choice is charged for all the statements that any of them covers.
  Group all;
  for (const Group &group : plainGroupsOf(most, arbiter))
    all.append(group);
  llvm::sort(all, [](Statement a, Statement b) { return a->isBeforeInBlock(b); });
  auto timeWith = [&](const Group &group) {
    double time = arbiter.timeOf(group);
    auto isLeft = [&](Statement statement) { return !llvm::is_contained(group, statement); };
    for (const Group &other : plainGroupsOf(llvm::filter_to_vector<2>(all, isLeft), arbiter))
      time += arbiter.timeOf(other);
    return time;
  };

  double bestTime = timeWith(best);
  for (const Group &rows : {most, findRows(last, /*takesAnchor=*/false, arbiter)}) {
    const TenonFusionVerdict verdict =
        rows.empty() ? TENON_VERDICT_VETO : verdictOnRows(rows, arbiter);
    if (verdict == TENON_VERDICT_VETO || rows == best)
      continue;
    const double time = timeWith(rows);
    if (verdict == TENON_VERDICT_MERGE && std::isfinite(time))
      return rows;
    if (time < bestTime)
      std::tie(best, bestTime) = std::pair(rows, time);
  }
  return best;
}

void addToKernel(Operation *op, const Arbiter &arbiter, Kernel &kernel) {
  while (auto insert = dyn_cast<tensor::InsertSliceOp>(op)) {
    kernel.ops.push_back(insert);
    addToKernel(insert.getSource().getDefiningOp(), arbiter, kernel);
    op = insert.getDest().getDefiningOp();
  }
  if (auto statement = dyn_cast<Statement>(op))
    llvm::append_range(kernel.ops, kernel.groups.emplace_back(groupEndingAt(statement, arbiter)));
  else if (!isa<tensor::EmptyOp>(op))
    kernel.ops.push_back(op);
}

} // namespace

Statement findAnchor(Statement consumer, const Arbiter &arbiter) {
  Statement anchor;
  if (isReduction(consumer))
    return anchor;
  for (OpOperand *operand : consumer.getDpsInputOperands()) {
    auto producer = operand->get().getDefiningOp<Statement>();
    if (producer && isReduction(producer) && producer->hasOneUse() &&
        arbiter.allows(TENON_FUSION_LOOP, producer, consumer) && readsEachElementOnce(*operand) &&
        (!anchor || anchor->isBeforeInBlock(producer)))
      anchor = producer;
  }
  return anchor;
}

Partition formGroups(func::FuncOp main, const Arbiter &arbiter) {
  // Consumers come first, so that each takes its anchor before that becomes a kernel of its own.
  Partition partition;
  DenseSet<Operation *> grouped;
  main.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (!op->hasAttr(exec::kDeviceAttr) || isa<tn::BindOp>(op) || grouped.contains(op))
      return;
    Kernel &kernel = partition.emplace_back();
    addToKernel(op, arbiter, kernel);
    kernel.sort();
    grouped.insert_range(kernel.ops);
  });
  std::ranges::reverse(partition);
  return partition;
}

} // namespace tenon
