#include "core/exec/Ops.h"
#include "core/fuse/Fuse.h"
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

/// Whether a widening is the first of two, and gives what the machine's dot products read.
bool widensForDotProduct(Statement widening, const sdk::Machine &machine) {
  return dotProductOf(machine) && llvm::all_of(widening->getUsers(), [](Operation *user) {
           return onlyWidens(cast<Statement>(user));
         });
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

/// Whether `consumer` waits for work that comes after `producer`, and can instead join the epilogue
/// of a later reduction, as the rescaling in an online softmax can.
bool suitsLaterEpilogue(Statement producer, Statement consumer, const Arbiter &arbiter) {
  auto comesLater = [&](Value input) {
    auto other = input.getDefiningOp<Statement>();
    while (other && isView(other))
      other = other.getDpsInputs().front().getDefiningOp<Statement>();
    return other && other->getBlock() == producer->getBlock() && producer->isBeforeInBlock(other);
  };
  auto reader = consumer->hasOneUse() ? dyn_cast<Statement>(*consumer->user_begin()) : nullptr;
  return reader && findAnchor(reader, arbiter) && llvm::any_of(consumer.getDpsInputs(), comesLater);
}

/// Whether `producer` is an epilogue that had better stay with its reduction. A nest has only one
/// of those, so the other's sums would be stored: wide, and until `consumer` runs.
bool strandsSums(Statement producer, Statement consumer, const Arbiter &arbiter) {
  auto bitsOf = [](Statement statement) {
    return yieldedValue(statement).getType().getIntOrFloatBitWidth();
  };
  const Statement anchor = findAnchor(producer, arbiter);
  if (!anchor)
    return false;
  const bool narrows = bitsOf(producer) < bitsOf(anchor);
  if (findAnchor(consumer, arbiter))
    return narrows || !suitsLaterEpilogue(anchor, producer, arbiter);
  return suitsLaterEpilogue(producer, consumer, arbiter) || (isReduction(consumer) && narrows);
}

/// A contraction reads each element many times, and a matrix engine reads only memory.
bool suitsContraction(Statement producer, OpOperand &operand, const sdk::Machine &machine) {
  auto consumer = cast<Statement>(operand.getOwner());
  const auto [lhs, rhs] = *contractionFactors(consumer);
  const unsigned bits = narrowestBits(consumer, lhs);
  const bool narrowsBoth = bits == narrowestBits(consumer, rhs) &&
                           bits < getElementTypeOrSelf(operand.get()).getIntOrFloatBitWidth();
  // The factors of a dot product may differ in width.
  if (dotProductOf(machine) && onlyWidens(producer) &&
      yieldedValue(producer).getType() == yieldedValue(consumer).getType())
    return keepsRows(producer);
  // A copy into a scratchpad can transpose, at no cost to what reads it there.
  return (isView(producer) || narrowsBoth) &&
         (machine.level == TENON_LEVEL_TILE || keepsRows(producer));
}

/// Whether the merged statement could be lowered, and the level allows it.
bool canCompute(Statement producer, Statement consumer, const Arbiter &arbiter) {
  return !contractionFactors(consumer) &&
         valueCount(producer) + valueCount(consumer) <= maxValuesOn(arbiter.machineOf(consumer)) &&
         (isUniform(producer) || (arbiter.allows(TENON_FUSION_LOOP, producer, consumer) &&
                                  arbiter.hasBuffersFor(producer, consumer)));
}

bool isWorthFusing(Statement producer, OpOperand &operand, const Arbiter &arbiter) {
  auto consumer = cast<Statement>(operand.getOwner());
  // The target accepted a product together with its widenings, so it cannot veto those.
  if (contractionFactors(consumer))
    return suitsContraction(producer, operand, arbiter.machineOf(consumer)) &&
           (!isView(producer) || arbiter.verdict(producer, consumer) != TENON_VERDICT_VETO);
  // A widening stays bare, to join each of its readers. Memory then holds the narrow type.
  if (onlyWidens(consumer) && llvm::all_of(consumer->getUsers(), llvm::IsaPred<Statement>) &&
      !widensForDotProduct(consumer, arbiter.machineOf(consumer)))
    return false;
  const bool isFree = isView(producer) || onlyWidens(producer);
  if (!isFree && !canCompute(producer, consumer, arbiter))
    return false;
  if (const TenonFusionVerdict verdict = arbiter.verdict(producer, consumer);
      verdict != TENON_VERDICT_DEFAULT)
    return verdict == TENON_VERDICT_MERGE;
  return isFree || isUniform(producer) ||
         (producer->hasOneUse() && readsEachElementOnce(operand) &&
          !strandsSums(producer, consumer, arbiter) && arbiter.paysToInline(producer));
}

/// Whether to compute `producer` anew in each of its several readers. An epilogue stays with its
/// reduction, and what a reduction shares with other readers is left to stitching.
bool isWorthRepeating(Statement producer, const Arbiter &arbiter) {
  auto takesIt = [&](OpOperand &use) {
    auto reader = dyn_cast<Statement>(use.getOwner());
    return reader && !isReduction(reader) && !onlyWidens(reader) &&
           linalg::areElementwiseOpsFusable(&use) && readsEachElementOnce(use) &&
           canCompute(producer, reader, arbiter) &&
           arbiter.verdict(producer, reader) != TENON_VERDICT_VETO;
  };
  return producer.getResult(0).hasNUsesOrMore(2) && !findAnchor(producer, arbiter) &&
         llvm::all_of(producer->getUses(), takesIt) && arbiter.paysToInline(producer);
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

/// Replaces `statement` by one that computes each producer that `isWanted`.
void absorb(RewriterBase &rewriter, Statement statement,
            function_ref<bool(Statement, OpOperand &)> isWanted) {
  const Location location = statement.getLoc();
  const DictionaryAttr attributes = statement->getDiscardableAttrDictionary();
  auto keep = [&](Statement replacement) {
    statement = simplify(rewriter, replacement);
    statement->setLoc(location);
    for (const StringRef name : {exec::kDeviceAttr, exec::kExtentsAttr})
      if (const Attribute value = attributes.get(name))
        statement->setAttr(name, value);
  };
  auto nextOperand = [&]() -> OpOperand * {
    for (OpOperand *operand : statement.getDpsInputOperands()) {
      auto producer = operand->get().getDefiningOp<Statement>();
      if (producer && linalg::areElementwiseOpsFusable(operand) && isWanted(producer, *operand))
        return operand;
    }
    return nullptr;
  };
  keep(statement);
  while (OpOperand *operand = nextOperand())
    keep(fuse(rewriter, *operand));
}

/// Drops dead code, and returns the statements that are left.
SmallVector<Statement> liveStatements(RewriterBase &rewriter, func::FuncOp main) {
  (void)runRegionDCE(rewriter, main.getBody());
  SmallVector<Statement> statements;
  main.walk([&](Statement statement) { statements.push_back(statement); });
  return statements;
}

} // namespace

void fuseProducers(func::FuncOp main, const Arbiter &arbiter) {
  IRRewriter rewriter(main.getContext());
  // Producers come first, so each has absorbed its own by the time that it is considered.
  for (const Statement statement : liveStatements(rewriter, main))
    absorb(rewriter, statement, [&](Statement producer, OpOperand &operand) {
      return isWorthFusing(producer, operand, arbiter);
    });

  // Here readers come first, since repeating a statement gives its producers more readers.
  const SmallVector<Statement> statements = liveStatements(rewriter, main);
  for (const Statement repeated : llvm::reverse(statements)) {
    if (!isWorthRepeating(repeated, arbiter))
      continue;
    const SetVector<Operation *> readers(llvm::from_range, repeated->getUsers());
    for (Operation *reader : readers)
      absorb(rewriter, cast<Statement>(reader),
             [&](Statement producer, OpOperand &) { return producer == repeated; });
  }
  (void)runRegionDCE(rewriter, main.getBody());
}

} // namespace tenon
