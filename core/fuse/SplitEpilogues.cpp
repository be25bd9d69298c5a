#include "core/exec/Ops.h"
#include "core/fuse/Fuse.h"
#include "core/fuse/StatementBuilder.h"

#include <mlir/Dialect/Utils/ReshapeOpsUtils.h>
#include <mlir/IR/IRMapping.h>

using namespace mlir;

namespace tenon {
namespace {

/// Rebuilds `epilogue` with the shape that `joined` had before `join`, and joins its result
/// instead.
void split(Statement epilogue, OpOperand &joined, tn::ReshapeOp join,
           ArrayRef<ReassociationIndices> groups) {
  ImplicitLocOpBuilder builder(epilogue.getLoc(), epilogue);
  const RankedTensorType type = join.getInput().getType();
  StatementBuilder statement(builder, tn::extentsOf(type));
  SmallVector<AffineExpr> loops;
  for (const ReassociationIndices &group : groups) {
    AffineExpr &loop = loops.emplace_back(builder.getAffineConstantExpr(0));
    for (const int64_t axis : group)
      loop = loop * type.getDimSize(axis) + statement.parallelLoop(axis);
  }
  for (OpOperand *operand : epilogue.getDpsInputOperands()) {
    if (operand == &joined)
      statement.addInput(join.getInput(), statement.parallelLoops());
    else
      statement.addInput(
          operand->get(),
          llvm::map_to_vector(epilogue.getMatchingIndexingMap(operand).getResults(),
                              [&](AffineExpr index) { return index.replaceDims(loops); }));
  }

  const Value yielded = yieldedValue(epilogue);
  const Value result =
      statement.map(yielded.getType(), [&](ImplicitLocOpBuilder &inner, ValueRange elements) {
        IRMapping values;
        values.map(epilogue.getRegionInputArgs(), elements);
        for (Operation &op : epilogue.getBody()->without_terminator())
          inner.clone(op, values);
        return values.lookup(yielded);
      });
  exec::setDevice(result.getDefiningOp(), exec::deviceOf(epilogue));
  epilogue->replaceAllUsesWith(tn::ReshapeOp::create(builder, epilogue.getType(0), result));
  epilogue.erase();
  join.erase();
}

void splitIfJoined(Statement epilogue, const Arbiter &arbiter) {
  if (isReduction(epilogue) || epilogue.hasIndexSemantics() || findAnchor(epilogue, arbiter) ||
      epilogue->hasAttr(exec::kExtentsAttr) || isPiece(epilogue))
    return;
  for (OpOperand *operand : epilogue.getDpsInputOperands()) {
    auto join = operand->get().getDefiningOp<tn::ReshapeOp>();
    auto anchor = join ? join.getInput().getDefiningOp<Statement>() : nullptr;
    if (!anchor || !isReduction(anchor) || !anchor->hasOneUse() || !join->hasOneUse() ||
        !arbiter.allows(TENON_FUSION_LOOP, anchor, epilogue) ||
        !epilogue.getMatchingIndexingMap(operand).isIdentity())
      continue;
    const auto groups = getReassociationIndicesForCollapse(join.getInput().getType().getShape(),
                                                           join.getType().getShape());
    if (groups && !anchor->hasAttr(exec::kExtentsAttr))
      return split(epilogue, *operand, join, *groups);
  }
}

} // namespace

void splitEpilogues(func::FuncOp main, const Arbiter &arbiter) {
  SmallVector<Statement> statements;
  main.walk([&](Statement statement) { statements.push_back(statement); });
  for (const Statement statement : statements)
    splitIfJoined(statement, arbiter);
}

} // namespace tenon
