#include "core/fuse/Arbiter.h"

#include "core/exec/Ops.h"
#include "core/schedule/Describe.h"
#include "core/tn/Ops.h"

#include <llvm/ADT/SetOperations.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace tenon {
namespace {

/// A cast that was put between two nodes bears the name of either, so it counts only when alone.
llvm::SmallDenseSet<Location> nodesOf(Statement statement) {
  llvm::SmallDenseSet<Location> nodes;
  llvm::SmallDenseSet<Location> casts;
  for (tn::MapOp map : statement.getBody()->getOps<tn::MapOp>())
    (map.getKind() == tn::MapKind::Cast ? casts : nodes).insert(map.getLoc());
  if (isView(statement))
    nodes.insert(statement.getLoc());
  return nodes.empty() ? casts : nodes;
}

sdk::FusionGroup summaryOf(ArrayRef<Group> groups) {
  Chain nests;
  for (const Chain &chain : chainsOf(groups))
    nests.append(chain);
  return summarize(nests);
}

TenonGroupWork workOf(Statement statement) {
  const LoopNest nest = buildNest({statement}, {});
  return workOf(nest, nest.extents);
}

/// Its inputs, and the tables that it gathers from.
size_t buffersReadBy(Statement statement) {
  auto isBuffer = [](OpOperand *input) { return !inlinedValueOf(*input); };
  return llvm::count_if(statement.getDpsInputOperands(), isBuffer) +
         llvm::range_size(statement.getBody()->getOps<tensor::ExtractOp>());
}

size_t symbolsOf(Statement statement) {
  auto extents = statement->getAttrOfType<AffineMapAttr>(exec::kExtentsAttr);
  if (!extents)
    return 0;
  const AffineMap map = extents.getValue();
  return llvm::count_if(llvm::seq(map.getNumSymbols()),
                        [&](unsigned symbol) { return map.isFunctionOfSymbol(symbol); });
}

/// The statements that share a kernel with this one, as pieces of one tensor.
SmallVector<Statement> piecesBeside(Statement statement) {
  SmallVector<Statement> pieces;
  for (auto insert = storedTensorOf(statement).getDefiningOp<tensor::InsertSliceOp>(); insert;
       insert = insert.getDest().getDefiningOp<tensor::InsertSliceOp>())
    if (auto piece = insert.getSource().getDefiningOp<Statement>(); piece != statement)
      pieces.push_back(piece);
  return pieces;
}

} // namespace

/// Pieces share the buffers evenly, so that what one takes does not depend on the others.
bool Arbiter::hasBuffersFor(Statement producer, Statement consumer) const {
  const std::optional<sdk::Workgroups> &grid = machineOf(consumer).workgroups;
  if (!grid)
    return true;
  const size_t sharers = 1 + llvm::count_if(piecesBeside(consumer), buffersReadBy);
  const size_t inputs = buffersReadBy(producer) + buffersReadBy(consumer) - 1;
  return (inputs + symbolsOf(producer) + symbolsOf(consumer)) * sharers < grid->maxBuffers;
}

bool Arbiter::allows(TenonFusionLayer layer, Statement producer, Statement consumer) const {
  if (producer->getBlock() != consumer->getBlock() ||
      exec::deviceOf(producer) != exec::deviceOf(consumer))
    return false;
  if (layer == TENON_FUSION_PARALLEL)
    return level_ == hal::FusionLevel::All;
  if (level_ >= (layer == TENON_FUSION_LOOP ? hal::FusionLevel::Loop : hal::FusionLevel::Stitch))
    return true;
  if (layer == TENON_FUSION_LOOP && isView(consumer) && !isPiece(consumer))
    return true;
  return llvm::set_intersects(nodesOf(producer), nodesOf(consumer));
}

TenonFusionVerdict Arbiter::verdict(TenonFusionLayer layer, ArrayRef<Group> producer,
                                    ArrayRef<Group> consumer) const {
  const Advisor &advisor = schedulerOf(consumer.front().back()).advisor();
  if (!advisor.backend().hasFusionRules())
    return TENON_VERDICT_DEFAULT;
  return advisor.verdict(layer, summaryOf(producer), summaryOf(consumer));
}

TenonFusionVerdict Arbiter::verdict(Statement producer, Statement consumer) const {
  return verdict(TENON_FUSION_LOOP, Group{producer}, Group{consumer});
}

bool Arbiter::paysToInline(Statement producer) const {
  const Advisor &advisor = schedulerOf(producer).advisor();
  const TenonGroupWork own = workOf(producer);
  const uint64_t resultBytes = tn::tensorBytes(cast<ShapedType>(producer.getType(0)));
  double gain = advisor.launchCost() + advisor.cost(own);
  for (Operation *reader : producer->getUsers()) {
    const TenonGroupWork alone = workOf(cast<Statement>(reader));
    TenonGroupWork merged = own.macs > 0 ? own : alone;
    merged.simple_operations = own.simple_operations + alone.simple_operations;
    merged.slow_operations = own.slow_operations + alone.slow_operations;
    merged.bytes = std::max(own.bytes + alone.bytes, 2 * resultBytes) - 2 * resultBytes;
    gain += advisor.cost(alone) - advisor.cost(merged);
  }
  return gain >= 0;
}

double Arbiter::timeOf(ArrayRef<Group> kernel) const {
  return schedulerOf(kernel.front().back()).schedule(chainsOf(kernel)).nanoseconds;
}

bool Arbiter::hasFailed() const {
  return llvm::any_of(schedulers_,
                      [](const Scheduler &scheduler) { return scheduler.advisor().hasFailed(); });
}

const Scheduler &Arbiter::schedulerOf(Operation *op) const {
  return schedulers_[exec::deviceOf(op)];
}

} // namespace tenon
