#include "core/place/Place.h"

#include "core/exec/ControlFlow.h"
#include "core/place/Survey.h"
#include "core/place/Transfers.h"

using namespace mlir;

namespace tenon {
namespace {

/// A longer list would bury the message.
constexpr size_t kMaxListedNodes = 8;

class Placer {
public:
  Placer(func::FuncOp main, const Backends &backends, ArrayRef<Scheduler> schedulers,
         const Wishes &wishes)
      : main_(main), backends_(backends), schedulers_(schedulers), wishes_(wishes),
        pins_(wishes.pins), broker_(schedulers), refusals_(main.getContext()),
        strandedNodes_(main.getContext()) {}

  LogicalResult run() {
    if (failed(pins_.addFences(main_)))
      return failure();
    if (wishes_.requestedCount > 1 &&
        failed(surveyDevices(main_, schedulers_, wishes_, pins_, broker_, refusals_)))
      return failure();
    if (failed(placeBlock(main_.front())))
      return failure();
    Pins::removeFences(main_);
    if (!stranded_.empty())
      return reportStranded();
    refusals_.recordOn(main_->getParentOfType<ModuleOp>(), backends_);
    return success();
  }

private:
  using Nodes = ArrayRef<tn::SourceNode>;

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
    const SmallVector<tn::SourceNode> nodes = nodesOf(op);
    const auto wanted = cast_if_present<IntegerAttr>(op->removeAttr(exec::kWantedAttr));
    if (const Wishes::Pin *pin = pins_.pinOf(op))
      return placePinned(op, nodes, *pin);
    if (wanted) {
      const FailureOr<Broker::Answer> answer = broker_.offerWhole(op, wanted.getInt());
      if (failed(answer) || !answer->refusal)
        return answer;
    }
    return isDivisible(op) ? claimOrOpen(op, nodes) : placeOnFirst(op, nodes);
  }

  LogicalResult placePinned(Operation *op, Nodes nodes, const Wishes::Pin &pin) {
    const Location location = op->getLoc();
    const std::string target = backends_[pin.device].name();
    const FailureOr<Broker::Answer> answer = broker_.offerWhole(op, pin.device);
    if (failed(answer))
      return failure();
    if (answer->refusal)
      return emitError(location) << "--pin '" << pin.pattern << "' sends it to " << target
                                 << ", which declines: " << *answer->refusal;
    for (const unsigned device : llvm::seq(wishes_.requestedCount))
      if (device != pin.device)
        refusals_.add(nodes, device,
                      {fmt::format("--pin '{}' sends it to {}", pin.pattern, target)});
    return success();
  }

  LogicalResult claimOrOpen(Operation *composite, Nodes nodes) {
    for (const unsigned device : llvm::seq(wishes_.requestedCount)) {
      const FailureOr<Broker::Answer> answer = broker_.offer(composite, device);
      if (failed(answer) || !answer->refusal)
        return answer;
      if (!answer->refusal->empty() && backends_[device].machine().level == TENON_LEVEL_GRAPH)
        reasonsForWholes_[{tn::nodeLocation(main_.getContext(), nodes.front()), device}] =
            *answer->refusal;
    }
    open(composite);
    return success();
  }

  LogicalResult placeOnFirst(Operation *op, Nodes nodes) {
    const Location node = tn::nodeLocation(main_.getContext(), nodes.front());
    SmallVector<std::string> reasons;
    for (const unsigned device : llvm::seq(wishes_.unpinnedCount())) {
      const FailureOr<Broker::Answer> answer = broker_.offerWhole(op, device);
      if (failed(answer))
        return failure();
      if (!answer->refusal) {
        for (const auto [decliner, reason] : llvm::enumerate(reasons))
          refusals_.add(nodes, decliner, {reason, /*isFallback=*/device >= wishes_.requestedCount});
        return success();
      }
      reasons.push_back(reasonsForWholes_.lookup_or({node, device}, *answer->refusal));
    }
    stranded_.insert(op);
    for (const auto [decliner, reason] : llvm::enumerate(reasons))
      strandedNodes_.add(nodes, decliner, {reason});
    return success();
  }

  LogicalResult reportStranded() {
    const size_t count = strandedNodes_.nodeCount();
    InFlightDiagnostic error = emitError(UnknownLoc::get(main_.getContext()));
    error << "no target can run " << count << " of the model's nodes";
    if (!wishes_.hasFallback)
      error << " without a fallback";
    for (const std::string &line : strandedNodes_.describe(backends_, kMaxListedNodes))
      error << "\n  " << line;
    if (count > kMaxListedNodes)
      error << "\n  and " << count - kMaxListedNodes << " more";
    return error;
  }

  func::FuncOp main_;
  const Backends &backends_;
  ArrayRef<Scheduler> schedulers_;
  const Wishes &wishes_;
  Pins pins_;
  Broker broker_;
  /// By node and device. A device that only claims says more of a composite than of its parts.
  DenseMap<std::pair<Location, unsigned>, std::string> reasonsForWholes_;
  RefusalLog refusals_;
  DenseSet<Operation *> stranded_;
  RefusalLog strandedNodes_;
};

} // namespace

LogicalResult placeNodes(func::FuncOp main, const Backends &backends,
                         ArrayRef<Scheduler> schedulers, const Wishes &wishes) {
  if (failed(Placer(main, backends, schedulers, wishes).run()))
    return failure();
  insertTransfers(main);
  return success();
}

} // namespace tenon
