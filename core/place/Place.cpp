#include "core/place/Place.h"

#include "core/exec/Ops.h"
#include "core/place/Capability.h"
#include "core/tn/Locations.h"
#include "core/tn/Ops.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringExtras.h>

using namespace mlir;

namespace tenon {
namespace {

/// A longer list would bury the message.
constexpr size_t kMaxListedNodes = 8;

/// The reason for each of the model's nodes, by its location.
using Refusals = llvm::MapVector<Location, std::string>;

void addRefusal(Refusals &refusals, Operation *op, const std::string &reason) {
  SmallVector<tn::SourceNode> nodes = tn::sourceNodes(op->getLoc());
  if (nodes.empty())
    nodes.push_back({"", op->getName().getStringRef()});
  for (const tn::SourceNode &node : nodes)
    refusals[tn::nodeLocation(op->getContext(), node)] = reason;
}

class Placer {
public:
  Placer(const Backends &backends, unsigned requestedCount)
      : backends_(backends), requestedCount_(requestedCount) {
    for (const unsigned device : llvm::seq(backends.size()))
      capabilities_.emplace_back(backends[device]);
  }

  /// Goes backward, so that a rule for a pattern sees its root before the producers are placed.
  LogicalResult run(func::FuncOp main) {
    Operation *settled = main.front().getTerminator();
    while (Operation *op = settled->getPrevNode()) {
      if (isOpTriviallyDead(op))
        op->erase();
      else if (op->hasAttr(exec::kDeviceAttr) || isa<tn::ConstantOp, tn::ReshapeOp>(op) ||
               stranded_.contains(op))
        settled = op;
      else if (failed(place(op)))
        return failure();
    }
    if (!strandedNodes_.empty())
      return reportStranded(main.getContext());
    recordFallbacks(main->getParentOfType<ModuleOp>());
    return success();
  }

private:
  /// Gives `op` a device, replaces it, or marks it as stranded.
  LogicalResult place(Operation *op) {
    SmallVector<std::string> reasons;
    auto composite = dyn_cast<tn::CompositeOp>(op);
    for (const unsigned device : llvm::seq(composite ? requestedCount_ : backends_.size())) {
      const FailureOr<Operation *> taken = offer(op, device, reasons);
      if (failed(taken))
        return failure();
      if (!*taken)
        continue;
      if (device >= requestedCount_)
        addRefusal(fallbacks_, *taken, llvm::join(reasons, "; "));
      return success();
    }
    if (composite) {
      IRRewriter rewriter(op);
      tn::openComposite(rewriter, composite);
    } else {
      stranded_.insert(op);
      addRefusal(strandedNodes_, op, llvm::join(reasons, "; "));
    }
    return success();
  }

  /// Returns the op now placed on `device`, or null after adding any reason for a refusal.
  FailureOr<Operation *> offer(Operation *op, unsigned device,
                               SmallVectorImpl<std::string> &reasons) {
    const Backend &backend = backends_[device];
    std::string claimRefusal;
    const FailureOr<Operation *> claimed = backend.claim(op, &claimRefusal);
    if (succeeded(claimed) && *claimed)
      exec::setDevice(*claimed, device);
    if (failed(claimed) || *claimed || isa<tn::CompositeOp>(op))
      return claimed;

    const FailureOr<Capability::Refusal> refusal = capabilities_[device].refusalOf(op);
    if (failed(refusal))
      return failure();
    if (const Capability::Refusal &reason = *refusal) {
      reasons.push_back(backend.name() + ": " + (claimRefusal.empty() ? *reason : claimRefusal));
      return static_cast<Operation *>(nullptr);
    }
    exec::setDevice(op, device);
    return op;
  }

  LogicalResult reportStranded(MLIRContext *context) const {
    InFlightDiagnostic error = emitError(UnknownLoc::get(context));
    error << "no target can run " << strandedNodes_.size() << " of the model's nodes";
    if (backends_.size() == requestedCount_)
      error << " without a fallback";
    for (const auto &[node, reason] :
         llvm::reverse(strandedNodes_.getArrayRef().take_back(kMaxListedNodes)))
      error << "\n  " << tn::describeNode(node) << ": " << reason;
    if (strandedNodes_.size() > kMaxListedNodes)
      error << "\n  and " << strandedNodes_.size() - kMaxListedNodes << " more";
    return error;
  }

  void recordFallbacks(ModuleOp model) const {
    Builder builder(model);
    SmallVector<Attribute> entries;
    for (const auto &[location, reason] : llvm::reverse(fallbacks_)) {
      const tn::SourceNode node = tn::sourceNodes(location).front();
      entries.push_back(exec::FallbackAttr::get(builder.getContext(), node.name, node.opType,
                                                reason, tn::formatLine(node)));
    }
    if (!entries.empty())
      model->setAttr(exec::kFallbacksAttr, builder.getArrayAttr(entries));
  }

  const Backends &backends_;
  unsigned requestedCount_;
  std::vector<Capability> capabilities_;
  DenseSet<Operation *> stranded_;
  Refusals strandedNodes_;
  Refusals fallbacks_;
};

/// A tensor crosses to a device once, before its first reader there.
void insertTransfers(func::FuncOp main) {
  DenseMap<std::pair<Value, unsigned>, Value> copies;
  for (Operation &op : main.front()) {
    if (!op.hasAttr(exec::kDeviceAttr))
      continue;
    const unsigned device = exec::deviceOf(&op);
    for (OpOperand &operand : op.getOpOperands()) {
      Operation *producer = exec::storageOf(operand.get()).getDefiningOp();
      if (!producer || isa<tn::ConstantOp>(producer) || exec::deviceOf(producer) == device)
        continue;
      Value &copy = copies[{operand.get(), device}];
      if (!copy) {
        ImplicitLocOpBuilder builder(producer->getLoc(), &op);
        copy = exec::TransferOp::create(builder, operand.get().getType(), operand.get(), device);
      }
      operand.set(copy);
    }
  }
}

} // namespace

LogicalResult placeNodes(func::FuncOp main, const Backends &backends, unsigned requestedCount) {
  if (failed(Placer(backends, requestedCount).run(main)))
    return failure();
  insertTransfers(main);
  return success();
}

} // namespace tenon
