#include "core/place/Survey.h"

#include "core/exec/ControlFlow.h"
#include "core/place/Quote.h"
#include "core/place/WorkloadBuilder.h"

#include <mlir/IR/IRMapping.h>

using namespace mlir;

namespace tenon {
namespace {

/// What a device says of an op.
struct Verdict {
  bool isTaken = false;
  bool isClaimed = false;
  std::optional<unsigned> absorber;
  /// Empty if it was not asked.
  std::string refusal;
};

void markWanted(Operation *op, unsigned device) {
  if (!exec::isControlFlow(op))
    return op->setAttr(exec::kWantedAttr, Builder(op).getI64IntegerAttr(device));
  for (Region &region : op->getRegions())
    for (Operation &inner : region.front())
      if (awaitsPlacement(&inner))
        markWanted(&inner, device);
}

void record(RefusalLog &log, Operation *op, unsigned device, RefusalLog::Entry entry) {
  log.add(nodesOf(op), device, entry);
  if (!exec::isControlFlow(op))
    return;
  entry.reason.insert(0, "it moves with its whole branch or loop; ");
  op->walk([&](Operation *inner) {
    if (inner->hasAttr(exec::kWantedAttr) && inner->getLoc() != op->getLoc())
      log.add(nodesOf(inner), device, entry);
  });
}

class Surveyor {
public:
  Surveyor(func::FuncOp main, ArrayRef<Scheduler> schedulers, const Wishes &wishes,
           const Pins &pins, Broker &broker)
      : main_(main), schedulers_(schedulers), wishes_(wishes), pins_(pins), broker_(broker) {}

  LogicalResult run(RefusalLog &log) {
    do {
      if (failed(askDevices()))
        return failure();
    } while (openUnwanted());
    objective_ = chooseObjective();
    const FailureOr<Workload> workload = buildWorkload();
    if (failed(workload))
      return failure();

    const Placement placement = searchPlacement(*workload, objective_);
    Predictor predictor(*workload);
    whole_ = predictor.predict(placement).run;
    for (const unsigned node : llvm::reverse(llvm::seq<unsigned>(ops_.size()))) {
      if (pinOf(node) || !isWanted(node))
        continue;
      markWanted(ops_[node], placement[node]);
      for (const unsigned device : llvm::seq(wishes_.requestedCount))
        if (device != placement[node])
          record(log, ops_[node], device, whyNot(node, device, placement, predictor));
    }
    return success();
  }

private:
  const Advisor &advisor(unsigned device) const { return schedulers_[device].advisor(); }

  const Wishes::Pin *pinOf(unsigned node) const {
    return exec::isControlFlow(ops_[node]) ? nullptr : pins_.pinOf(ops_[node]);
  }

  /// Whether a requested target takes it.
  bool isWanted(unsigned node) const {
    return llvm::any_of(llvm::seq(wishes_.requestedCount),
                        [&](unsigned device) { return verdicts_[device][node].isTaken; });
  }

  bool mayAsk(unsigned device, unsigned node) const {
    if (const Wishes::Pin *pin = pinOf(node))
      return pin->device == device;
    return device < wishes_.requestedCount || (device < wishes_.unpinnedCount() && !isWanted(node));
  }

  LogicalResult askDevices() {
    ops_ = llvm::filter_to_vector(llvm::make_pointer_range(main_.front()), awaitsPlacement);
    verdicts_.assign(schedulers_.size(), std::vector<Verdict>(ops_.size()));
    for (const unsigned device : llvm::seq<unsigned>(schedulers_.size()))
      if (failed(ask(device)))
        return failure();
    return success();
  }

  LogicalResult ask(unsigned device) {
    IRMapping copies;
    const OwningOpRef<Operation *> trial = main_->clone(copies);
    DenseMap<Operation *, unsigned> unasked;
    for (const auto [node, op] : llvm::enumerate(ops_))
      unasked[copies.lookup(op)] = node;

    std::vector<Verdict> &verdicts = verdicts_[device];
    for (const unsigned node : llvm::reverse(llvm::seq<unsigned>(ops_.size()))) {
      Operation *copy = copies.lookup(ops_[node]);
      if (!unasked.erase(copy) || !mayAsk(device, node))
        continue;
      const FailureOr<Broker::Answer> answer = broker_.offerWhole(copy, device);
      if (failed(answer))
        return failure();
      verdicts[node] = {!answer->refusal, answer->isClaimed, std::nullopt,
                        answer->refusal.value_or("")};
      for (Operation *absorbed : broker_.takeAbsorbed()) {
        if (const auto found = unasked.find(absorbed); found != unasked.end()) {
          verdicts[found->second] = {
              .isTaken = true, .isClaimed = answer->isClaimed, .absorber = node};
          unasked.erase(found);
        }
      }
    }
    return success();
  }

  /// Returns whether there were any.
  bool openUnwanted() {
    bool hasOpened = false;
    for (const unsigned node : llvm::seq<unsigned>(ops_.size())) {
      if (isDivisible(ops_[node]) && !isWanted(node) && !pinOf(node)) {
        open(ops_[node]);
        hasOpened = true;
      }
    }
    return hasOpened;
  }

  hal::Objective chooseObjective() {
    if (wishes_.objective == hal::Objective::Latency)
      return wishes_.objective;
    for (const unsigned device : llvm::seq(wishes_.requestedCount)) {
      if (!knowsEnergy(advisor(device))) {
        emitWarning(UnknownLoc::get(main_.getContext()))
            << "the energy of '" << advisor(device).backend().name()
            << "' is unknown, so the nodes are placed for latency";
        return hal::Objective::Latency;
      }
    }
    return wishes_.objective;
  }

  FailureOr<Workload> buildWorkload() const {
    const bool fuses = wishes_.fusion != hal::FusionLevel::None;
    WorkloadBuilder builder(main_, schedulers_);
    for (const auto [index, op] : llvm::enumerate(ops_)) {
      Workload::Node node{.fusion = fusionOf(op)};
      if (!fuses && node.fusion == Workload::Fusion::AfterProducer)
        node.fusion = Workload::Fusion::Never;
      for (const unsigned device : llvm::seq<unsigned>(schedulers_.size())) {
        std::optional<Workload::Option> &option = node.options.emplace_back();
        if (const Verdict &verdict = verdicts_[device][index]; verdict.isTaken) {
          option = quote(op, advisor(device));
          option->canFuse &= !verdict.isClaimed;
          option->absorber = verdict.absorber;
        }
      }
      // No device takes all of it, so its cost is the same whatever is decided here.
      if (llvm::none_of(node.options, [](const auto &option) { return option.has_value(); }))
        node.options.front().emplace();
      builder.add(op, std::move(node));
    }
    return std::move(builder).finish();
  }

  RefusalLog::Entry whyNot(unsigned node, unsigned device, const Placement &placement,
                           Predictor &predictor) const {
    const Verdict &verdict = verdicts_[device][node];
    if (!verdict.isTaken)
      return {verdict.refusal};
    const auto format = [&](const Price &price) {
      return formatCost(price.in(objective_), objective_);
    };
    Placement moved = placement;
    moved[node] = device;
    if (!predictor.settle(moved) || moved[node] != device)
      return {.reason = "it is bound to a neighbour's kernel", .cost = 0};
    const Price here = predictor.priceOf(node, placement);
    return {.reason =
                fmt::format("by cost: {} there against {} on {}, and with the copies {} for the "
                            "whole run against {}",
                            format(predictor.priceOf(node, moved)), format(here),
                            advisor(placement[node]).backend().name(),
                            format(predictor.predict(moved).run), format(whole_)),
            .cost = here.in(objective_)};
  }

  func::FuncOp main_;
  ArrayRef<Scheduler> schedulers_;
  const Wishes &wishes_;
  const Pins &pins_;
  Broker &broker_;
  hal::Objective objective_ = hal::Objective::Latency;
  /// The nodes of the workload.
  SmallVector<Operation *> ops_;
  /// By device, and then by node.
  std::vector<std::vector<Verdict>> verdicts_;
  /// The predicted cost of the chosen placement.
  Price whole_;
};

} // namespace

LogicalResult surveyDevices(func::FuncOp main, ArrayRef<Scheduler> schedulers, const Wishes &wishes,
                            const Pins &pins, Broker &broker, RefusalLog &log) {
  return Surveyor(main, schedulers, wishes, pins, broker).run(log);
}

} // namespace tenon
