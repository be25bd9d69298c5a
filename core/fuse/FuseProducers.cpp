#include "core/exec/Ops.h"
#include "core/fuse/Fuse.h"
#include "core/fuse/Statements.h"
#include "core/tn/Ops.h"

#include <mlir/Dialect/Linalg/Transforms/Transforms.h>
#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace tenon {
namespace {

/// Bounds a kernel's registers, local buffers and compile time.
constexpr size_t kMaxInputs = 16;
constexpr size_t kMaxBodyOps = 64;

SmallVector<int64_t> withoutOnes(ArrayRef<int64_t> shape) {
  return llvm::filter_to_vector(shape, [](int64_t size) { return size != 1; });
}

/// Makes `operand` read through a reshape that only adds or drops dimensions of size 1.
void bypassUnitReshape(Statement statement, OpOperand &operand) {
  auto reshape = operand.get().getDefiningOp<tn::ReshapeOp>();
  if (!reshape)
    return;
  const ArrayRef<int64_t> from = reshape.getInput().getType().getShape();
  const ArrayRef<int64_t> to = reshape.getType().getShape();
  if (withoutOnes(from) != withoutOnes(to))
    return;

  Builder builder(statement);
  SmallVector<AffineMap> maps = statement.getIndexingMapsArray();
  AffineMap &map = maps[operand.getOperandNumber()];
  SmallVector<AffineExpr> indices;
  for (auto [size, index] : llvm::zip_equal(to, map.getResults()))
    if (size != 1)
      indices.push_back(index);
  for (auto [dimension, size] : llvm::enumerate(from))
    if (size == 1)
      indices.insert(indices.begin() + dimension, builder.getAffineConstantExpr(0));
  map = AffineMap::get(map.getNumDims(), 0, indices, builder.getContext());
  statement.setIndexingMapsAttr(builder.getAffineMapArrayAttr(maps));
  operand.set(reshape.getInput());
  if (reshape->use_empty())
    reshape.erase();
}

/// Whether the view's last dimension is also its input's, so that rows stay contiguous.
bool keepsRows(Statement view) {
  const AffineMap map = view.getIndexingMapsArray().front();
  return map.getNumResults() > 0 &&
         map.getResults().back() == getAffineDimExpr(map.getNumDims() - 1, map.getContext());
}

bool isWorthFusing(Statement producer, OpOperand &operand, hal::FusionLevel level) {
  auto consumer = cast<Statement>(operand.getOwner());
  // A contraction reads each element many times, and a matrix engine reads only memory.
  if (contractionFactors(consumer))
    return isView(producer) && keepsRows(producer);
  if (isView(producer))
    return true;
  const size_t inputs = producer.getInputs().size() + consumer.getInputs().size();
  const size_t bodyOps =
      producer.getBody()->getOperations().size() + consumer.getBody()->getOperations().size();
  return mayFuse(level, producer, consumer) && producer->hasOneUse() &&
         readsEachElementOnce(operand) && inputs <= kMaxInputs && bodyOps <= kMaxBodyOps;
}

OpOperand *findFusibleOperand(Statement consumer, hal::FusionLevel level) {
  for (OpOperand *operand : consumer.getDpsInputOperands()) {
    auto producer = operand->get().getDefiningOp<Statement>();
    if (producer && linalg::areElementwiseOpsFusable(operand) &&
        isWorthFusing(producer, *operand, level))
      return operand;
  }
  return nullptr;
}

/// Returns the statement that replaces the operand's owner.
Statement fuse(RewriterBase &rewriter, OpOperand &operand) {
  Operation *consumer = operand.getOwner();
  Operation *producer = operand.get().getDefiningOp();
  const FailureOr<linalg::ElementwiseOpFusionResult> result =
      linalg::fuseElementwiseOps(rewriter, &operand);
  assert(succeeded(result) && "every loop of a statement is pinned by an operand");
  // Upstream keeps a producer's result that has other users. They read the original instead.
  auto fused = cast<Statement>(result->fusedOp);
  rewriter.replaceOp(consumer, fused->getResults().back());
  if (producer->use_empty())
    rewriter.eraseOp(producer);
  return fused;
}

/// Merges equal operands, so that a value read twice by one statement has one use.
Statement simplify(RewriterBase &rewriter, Statement statement) {
  for (OpOperand *operand : statement.getDpsInputOperands())
    bypassUnitReshape(statement, *operand);
  rewriter.setInsertionPoint(statement);
  return *linalg::deduplicateOperandsAndRemoveDeadResults(rewriter, statement,
                                                          /*removeOutputs=*/true);
}

} // namespace

void fuseProducers(func::FuncOp main, hal::FusionLevel level) {
  IRRewriter rewriter(main.getContext());
  // Producers come first, so each has absorbed its own by the time that it is considered.
  for (Statement statement : llvm::to_vector(main.getOps<Statement>())) {
    const unsigned device = exec::deviceOf(statement);
    const Location location = statement.getLoc();
    statement = simplify(rewriter, statement);
    while (OpOperand *operand = findFusibleOperand(statement, level))
      statement = simplify(rewriter, fuse(rewriter, *operand));
    statement->setLoc(location);
    exec::setDevice(statement, device);
  }
  (void)runRegionDCE(rewriter, main.getBody());
}

} // namespace tenon
