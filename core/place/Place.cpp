#include "core/place/Place.h"

#include "core/exec/ControlFlow.h"
#include "core/place/Capability.h"
#include "core/place/Transfers.h"
#include "core/tn/Locations.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringExtras.h>
#include <mlir/IR/IRMapping.h>

using namespace mlir;

namespace tenon {
namespace {

/// A longer list would bury the message.
constexpr size_t kMaxListedNodes = 8;

/// The reason for each of the model's nodes, by its location.
using Refusals = llvm::MapVector<Location, std::string>;

/// The location of each node that `op` was made from, or else one that names the op itself.
SmallVector<Location> nodesOf(Operation *op) {
  SmallVector<tn::SourceNode> nodes = tn::sourceNodes(op->getLoc());
  if (nodes.empty())
    nodes.push_back({"", op->getName().getStringRef()});
  return llvm::map_to_vector(
      nodes, [&](const tn::SourceNode &node) { return tn::nodeLocation(op->getContext(), node); });
}

void addRefusal(Refusals &refusals, ArrayRef<Location> nodes, ArrayRef<std::string> reasons) {
  for (const Location node : nodes)
    refusals[node] = llvm::join(reasons, "; ");
}

/// Quantized ops are placed whole, so that no device is handed their wide intermediate values.
bool isIndivisible(tn::CompositeOp composite) {
  const StringRef name = composite.getName();
  return name == "quantize" || name == "dequantize" || name.starts_with("quantized_") ||
         name.starts_with("integer_");
}

bool awaitsPlacement(Operation *op) {
  return !op->hasAttr(exec::kDeviceAttr) &&
         !isa<tn::ConstantOp, tn::ReshapeOp, tn::BindOp, tn::CheckOp>(op);
}

/// Moves `settled` back over the ops that need nothing, erasing dead ones, and returns the op
/// before it. Going backward lets a rule for a pattern see its root before its producers are
/// placed.
Operation *nextToPlace(Operation *&settled) {
  while (Operation *op = settled->getPrevNode()) {
    if (isOpTriviallyDead(op))
      op->erase();
    else if (awaitsPlacement(op))
      return op;
    else
      settled = op;
  }
  return nullptr;
}

void open(tn::CompositeOp composite) {
  IRRewriter rewriter(composite);
  tn::openComposite(rewriter, composite);
}

/// A product was tried together with the casts that widen its factors, so it gets its own.
void assign(Operation *primitive, unsigned device) {
  exec::setDevice(primitive, device);
  OpBuilder builder(primitive);
  for (OpOperand &factor : primitive->getOpOperands()) {
    if (const tn::MapOp cast = wideningOf(factor)) {
      Operation *copy = builder.clone(*cast);
      exec::setDevice(copy, device);
      factor.set(copy->getResult(0));
    }
  }
}

class Placer {
public:
  Placer(const Backends &backends, ArrayRef<Scheduler> schedulers, unsigned requestedCount)
      : backends_(backends), requestedCount_(requestedCount) {
    for (const Scheduler &scheduler : schedulers)
      capabilities_.emplace_back(scheduler);
  }

  LogicalResult run(func::FuncOp main) {
    if (failed(placeBlock(main.front())))
      return failure();
    if (!strandedNodes_.empty())
      return reportStranded(main.getContext());
    recordFallbacks(main->getParentOfType<ModuleOp>());
    return success();
  }

private:
  using Reasons = SmallVector<std::string>;

  LogicalResult placeBlock(Block &block) {
    Operation *settled = block.getTerminator();
    while (Operation *op = nextToPlace(settled)) {
      if (exec::isControlFlow(op)) {
        for (Region &region : llvm::reverse(op->getRegions()))
          if (failed(placeBlock(region.front())))
            return failure();
        settled = op;
      } else if (stranded_.contains(op)) {
        settled = op;
      } else if (failed(place(op))) {
        return failure();
      }
    }
    return success();
  }

  /// Gives `op` a device, replaces it, or marks it as stranded.
  LogicalResult place(Operation *op) {
    const SmallVector<Location> nodes = nodesOf(op);
    auto composite = dyn_cast<tn::CompositeOp>(op);
    const bool isDivisible = composite && !isIndivisible(composite);
    Reasons reasons;
    for (const unsigned device : llvm::seq(isDivisible ? requestedCount_ : backends_.size())) {
      FailureOr<bool> isTaken = offer(op, device, reasons);
      if (succeeded(isTaken) && !*isTaken && composite && !isDivisible)
        isTaken = offerParts(composite, device, reasons);
      if (failed(isTaken))
        return failure();
      if (!*isTaken)
        continue;
      if (device >= requestedCount_)
        addRefusal(fallbacks_, nodes, reasons);
      return success();
    }
    if (isDivisible) {
      open(composite);
    } else {
      stranded_.insert(op);
      addRefusal(strandedNodes_, nodes, reasons);
    }
    return success();
  }

  /// Returns whether `op`, or what replaced it, is now on `device`. The refusal of a primitive adds
  /// its reason.
  FailureOr<bool> offer(Operation *op, unsigned device, Reasons &reasons) {
    const Backend &backend = backends_[device];
    auto decline = [&](const std::string &reason) {
      if (!isa<tn::CompositeOp>(op))
        reasons.push_back(backend.name() + ": " + reason);
      return false;
    };
    if (tn::isBounded(op) && !backend.machine().hasFlags(TENON_MACHINE_BOUNDED_SHAPES))
      return decline("it needs sizes that are fixed when compiling");

    std::string claimRefusal;
    const FailureOr<Operation *> claimed = backend.claim(op, &claimRefusal);
    if (failed(claimed))
      return failure();
    if (*claimed)
      exec::setDevice(*claimed, device);
    if (*claimed || isa<tn::CompositeOp>(op))
      return *claimed != nullptr;

    const FailureOr<Capability::Refusal> refusal = capabilities_[device].refusalOf(op);
    if (failed(refusal))
      return failure();
    if (const Capability::Refusal &reason = *refusal)
      return decline(claimRefusal.empty() ? *reason : claimRefusal);
    assign(op, device);
    return true;
  }

  /// Places a copy of the decomposition on `device`, and keeps it only if every part is taken.
  FailureOr<bool> offerParts(tn::CompositeOp composite, unsigned device, Reasons &reasons) {
    IRMapping mapping;
    mapping.map(composite.getBody()->getArguments(), composite.getInputs());
    Block parts;
    for (Operation &part : *composite.getBody())
      parts.push_back(part.clone(mapping));

    Operation *settled = &parts.back();
    while (Operation *part = nextToPlace(settled)) {
      auto nested = dyn_cast<tn::CompositeOp>(part);
      const FailureOr<bool> isTaken = offer(part, device, reasons);
      if (failed(isTaken) || (!*isTaken && !nested))
        return isTaken;
      if (!*isTaken)
        open(nested);
    }
    composite->replaceAllUsesWith(parts.back().getOperands());
    parts.back().erase();
    composite->getBlock()->getOperations().splice(composite->getIterator(), parts.getOperations());
    composite.erase();
    return true;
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

} // namespace

LogicalResult placeNodes(func::FuncOp main, const Backends &backends,
                         ArrayRef<Scheduler> schedulers, unsigned requestedCount) {
  if (failed(Placer(backends, schedulers, requestedCount).run(main)))
    return failure();
  insertTransfers(main);
  return success();
}

} // namespace tenon
