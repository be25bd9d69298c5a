#include "core/exec/Ops.h"
#include "core/fuse/Fuse.h"
#include "core/fuse/Statements.h"
#include "core/tn/Constants.h"
#include "core/tn/Ops.h"

#include <mlir/Dialect/Linalg/Transforms/Transforms.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace tenon {
namespace {

/// Bounds a kernel's registers and compile time.
constexpr size_t kMaxValues = 80;

struct Policy {
  hal::FusionLevel level;
  /// The most inputs and operations in one statement.
  size_t maxValues;
  /// A copy into a scratchpad can transpose, at no cost to what reads it there.
  bool copiesOperands;
};

/// In a scratchpad each value takes at least one aligned slot, and a reduction shares the slots
/// with its epilogue.
size_t maxValuesOn(const sdk::Machine &machine) {
  const sdk::Engine *engine = machine.findEngine(TENON_ENGINE_VECTOR);
  if (machine.level != TENON_LEVEL_TILE || !engine)
    return kMaxValues;
  const sdk::Memory &memory = machine.memories[engine->resultMemory];
  const uint64_t slots = memory.size / std::max<uint64_t>(memory.alignment, sizeof(int64_t));
  return std::min<uint64_t>(kMaxValues, slots / 2);
}

/// Counts the accumulator and the terminator too, which leaves room for a partial result.
size_t valueCount(Statement statement) {
  return statement.getBody()->getNumArguments() + statement.getBody()->getOperations().size();
}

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

/// Whether the statement's last dimension is also its one input's, so that rows stay contiguous.
bool keepsRows(Statement view) {
  const AffineMap map = view.getIndexingMapsArray().front();
  return map.getNumResults() > 0 &&
         map.getResults().back() == getAffineDimExpr(map.getNumDims() - 1, map.getContext());
}

/// Whether `statement` only casts its input to a wider type of the same sort.
bool onlyWidens(Statement statement) {
  tn::MapOp cast = tn::wideningCastOf(yieldedValue(statement));
  return cast && isa<BlockArgument>(cast.getOperand(0));
}

/// The width at which `factor` of a contraction would be read, if that took in any widening.
unsigned narrowestBits(Statement contraction, BlockArgument factor) {
  auto producer = contraction.getMatchingOpOperand(factor)->get().getDefiningOp<Statement>();
  const bool isWidened = cast<tn::MapOp>(*factor.user_begin()).getKind() == tn::MapKind::Cast;
  if (isWidened || !producer || !onlyWidens(producer))
    return factor.getType().getIntOrFloatBitWidth();
  return yieldedValue(producer).getDefiningOp()->getOperand(0).getType().getIntOrFloatBitWidth();
}

/// Whether `statement` computes one number from constants.
bool isUniform(Statement statement) {
  return !statement.hasIndexSemantics() && llvm::all_of(statement.getDpsInputs(), [](Value input) {
    return bool(tn::splatValue(input));
  }) && statement.getBody()->getOps<tensor::ExtractOp>().empty();
}

/// Whether `producer` narrows a reduction's sums, and would leave them to be stored wide, because
/// `consumer` cannot be the epilogue of a further reduction.
bool strandsWideSums(Statement producer, Statement consumer, hal::FusionLevel level) {
  auto bitsOf = [](Statement statement) {
    return yieldedValue(statement).getType().getIntOrFloatBitWidth();
  };
  const Statement anchor = findAnchor(producer, level);
  return anchor && bitsOf(producer) < bitsOf(anchor) &&
         (isReduction(consumer) || findAnchor(consumer, level));
}

bool isWorthFusing(Statement producer, OpOperand &operand, const Policy &policy) {
  auto consumer = cast<Statement>(operand.getOwner());
  // A contraction reads each element many times, and a matrix engine reads only memory.
  if (const auto factors = contractionFactors(consumer)) {
    const unsigned bits = narrowestBits(consumer, factors->front());
    const bool narrowsBoth = bits == narrowestBits(consumer, factors->back()) &&
                             bits < getElementTypeOrSelf(operand.get()).getIntOrFloatBitWidth();
    return (isView(producer) || narrowsBoth) && (policy.copiesOperands || keepsRows(producer));
  }
  // A widening stays bare, to join each of its readers. Memory then holds the narrow type.
  if (onlyWidens(consumer) && llvm::all_of(consumer->getUsers(), llvm::IsaPred<Statement>))
    return false;
  if (isView(producer) || onlyWidens(producer))
    return true;
  if (valueCount(producer) + valueCount(consumer) > policy.maxValues)
    return false;
  return isUniform(producer) ||
         (mayFuse(policy.level, producer, consumer) && producer->hasOneUse() &&
          readsEachElementOnce(operand) && !strandsWideSums(producer, consumer, policy.level));
}

OpOperand *findFusibleOperand(Statement consumer, const Policy &policy) {
  for (OpOperand *operand : consumer.getDpsInputOperands()) {
    auto producer = operand->get().getDefiningOp<Statement>();
    if (producer && linalg::areElementwiseOpsFusable(operand) &&
        isWorthFusing(producer, *operand, policy))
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

void fuseProducers(func::FuncOp main, hal::FusionLevel level, Machines machines) {
  IRRewriter rewriter(main.getContext());
  // An empty tensor is a constant by now, and the statements that fed it have no reader.
  (void)runRegionDCE(rewriter, main.getBody());
  // Producers come first, so each has absorbed its own by the time that it is considered.
  SmallVector<Statement> statements;
  main.walk([&](Statement statement) { statements.push_back(statement); });
  for (Statement statement : statements) {
    const unsigned device = exec::deviceOf(statement);
    const Policy policy = {level, maxValuesOn(*machines[device]),
                           machines[device]->level == TENON_LEVEL_TILE};
    const Location location = statement.getLoc();
    const Attribute extents = statement->getAttr(exec::kExtentsAttr);
    statement = simplify(rewriter, statement);
    while (OpOperand *operand = findFusibleOperand(statement, policy))
      statement = simplify(rewriter, fuse(rewriter, *operand));
    statement->setLoc(location);
    exec::setDevice(statement, device);
    if (extents)
      statement->setAttr(exec::kExtentsAttr, extents);
  }
  (void)runRegionDCE(rewriter, main.getBody());
}

} // namespace tenon
