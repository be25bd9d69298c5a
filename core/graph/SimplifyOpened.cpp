// A transfer stands between any two devices, so ops that read one another directly share theirs.
#include "core/graph/SimplifyOpened.h"

#include "core/exec/Ops.h"
#include "core/graph/Matching.h"
#include "core/graph/Rewrites.h"

#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace tenon {
namespace {

using graph::Axes;

/// Enough for any mask.
constexpr int kDeepestExpansion = 8;

/// Gives what a pattern makes the device of the op that it matched.
class DeviceKeeper : public RewriterBase::Listener {
public:
  void notifyPatternBegin(const Pattern &, Operation *op) override {
    device_ = op->getAttr(exec::kDeviceAttr);
  }

  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) override {
    if (device_ && !isa<tn::ConstantOp, tn::ReshapeOp>(op))
      op->setAttr(exec::kDeviceAttr, device_);
  }

private:
  Attribute device_;
};

bool keepsWideSizes(tn::ReshapeOp reshape) {
  return graph::wideSizes(reshape) == graph::wideSizes(reshape.getInput());
}

/// Whether maps compute `value` from nothing but smaller tensors, as they do a mask from positions.
/// Its readers can compute their parts of it, so it need never be stored.
bool isExpansion(Value value, int depth = kDeepestExpansion) {
  Operation *op = value.getDefiningOp();
  if (!op || depth == 0)
    return false;
  if (isa<tn::BroadcastOp>(op) && !graph::onlyReshapes(op))
    return true;
  auto reshape = dyn_cast<tn::ReshapeOp>(op);
  return (isa<tn::MapOp, tn::BroadcastOp>(op) || (reshape && keepsWideSizes(reshape))) &&
         llvm::all_of(op->getOperands(), [&](Value x) { return isExpansion(x, depth - 1); });
}

/// Slices `x` as `op` does its own input. Axis `own[i]` of `x` stands for axis `original[i]` there,
/// and the others stay whole.
Value sliceAlike(PatternRewriter &rewriter, tn::SliceOp op, Value x, ArrayRef<int64_t> own,
                 ArrayRef<int64_t> original) {
  graph::Extents extents = graph::extentsOf(x);
  const graph::Extents wanted = graph::extentsOf(op);
  Axes starts(extents.size(), 0);
  Axes steps(extents.size(), 1);
  for (auto [to, from] : llvm::zip_equal(own, original)) {
    extents[to] = wanted[from];
    starts[to] = op.getStarts()[from];
    steps[to] = op.getSteps()[from];
  }
  const Type type = tn::tensorOf(extents, getElementTypeOrSelf(x));
  if (type == x.getType() && llvm::all_of(starts, [](int64_t start) { return start == 0; }))
    return x;
  return tn::SliceOp::create(rewriter, op.getLoc(), type, x, starts, steps);
}

LogicalResult sliceBeforeExpansion(tn::SliceOp op, PatternRewriter &rewriter) {
  if (!isExpansion(op.getInput()) || op.getType().getNumElements() == 0)
    return failure();
  Operation *producer = op.getInput().getDefiningOp();
  auto broadcast = dyn_cast<tn::BroadcastOp>(producer);
  const Axes axes = broadcast ? graph::varyingAxes(broadcast) : graph::wideAxes(op.getInput());
  const auto parts = llvm::map_to_vector(producer->getOperands(), [&](Value x) {
    return sliceAlike(rewriter, op, x, graph::wideAxes(x), axes);
  });
  Operation *copy = rewriter.clone(*producer);
  copy->setOperands(parts);
  copy->getResult(0).setType(op.getType());
  rewriter.replaceOp(op, copy);
  return success();
}

LogicalResult mergeSlices(tn::SliceOp op, PatternRewriter &rewriter) {
  auto inner = op.getInput().getDefiningOp<tn::SliceOp>();
  if (!inner)
    return failure();
  Axes starts(inner.getStarts());
  Axes steps(inner.getSteps());
  for (auto [start, step, skipped, stride] :
       llvm::zip_equal(starts, steps, op.getStarts(), op.getSteps())) {
    start += skipped * step;
    step *= stride;
  }
  rewriter.replaceOpWithNewOp<tn::SliceOp>(op, op.getType(), inner.getInput(), starts, steps);
  return success();
}

/// Compares ops by what they compute, and on which device.
struct SameWork : DenseMapInfo<Operation *> {
  static unsigned getHashValue(Operation *op) {
    return OperationEquivalence::computeHash(op, OperationEquivalence::directHashValue,
                                             OperationEquivalence::ignoreHashValue,
                                             OperationEquivalence::IgnoreLocations);
  }

  static bool isEqual(Operation *first, Operation *second) {
    auto isMarker = [](Operation *op) { return op == getEmptyKey() || op == getTombstoneKey(); };
    if (isMarker(first) || isMarker(second))
      return first == second;
    return OperationEquivalence::isEquivalentTo(first, second,
                                                OperationEquivalence::IgnoreLocations);
  }
};

/// Sharing a result keeps it in memory until its last reader. For the chunks of a mask or of
/// attention's scores, that would add up to the whole matrix.
bool isWorthSharing(Operation *op) {
  if (!isa_and_present<tn::TnDialect, exec::ExecDialect>(op->getDialect()) ||
      op->getNumResults() != 1 || op->getNumRegions() != 0 || !isMemoryEffectFree(op))
    return false;
  auto isProduct = llvm::IsaPred<tn::ContractOp, tn::ConvolveOp>;
  const Value result = op->getResult(0);
  const bool widensFactor = tn::wideningCastOf(result) && llvm::any_of(op->getUsers(), isProduct);
  return !isProduct(op) && !widensFactor && !(isa<tn::MapOp>(op) && isExpansion(result));
}

void shareEqualWork(Block *block) {
  DenseSet<Operation *, SameWork> seen;
  for (Operation &op : llvm::make_early_inc_range(*block)) {
    if (!isWorthSharing(&op))
      continue;
    if (const auto [first, isNew] = seen.insert(&op); !isNew) {
      op.replaceAllUsesWith(*first);
      op.erase();
    }
  }
}

} // namespace

LogicalResult simplifyOpened(func::FuncOp main) {
  RewritePatternSet patterns(main.getContext());
  graph::addViewMerges(patterns);
  graph::addTransposeMerges(patterns);
  graph::addIdentities(patterns);
  patterns.add(sliceBeforeExpansion);
  patterns.add(mergeSlices);
  DeviceKeeper keeper;
  if (failed(graph::applyPatterns(main, std::move(patterns), &keeper)))
    return failure();
  main.walk(shareEqualWork);
  return success();
}

} // namespace tenon
