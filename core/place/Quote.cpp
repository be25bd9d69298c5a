#include "core/place/Quote.h"

#include "core/exec/ControlFlow.h"
#include "core/place/Broker.h"
#include "core/schedule/EstimateWork.h"

using namespace mlir;

namespace tenon {
namespace {

bool isElementwise(tn::CompositeOp composite) {
  return llvm::all_of(*composite.getBody(), [](Operation &part) {
    return !awaitsPlacement(&part) || fusionOf(&part) != Workload::Fusion::Never;
  });
}

Price priceOfRegions(Operation *control, const Advisor &advisor) {
  Price sum;
  for (Region &region : control->getRegions()) {
    for (Operation &op : region.front()) {
      if (!awaitsPlacement(&op))
        continue;
      const Workload::Option option = quote(&op, advisor);
      sum += fusionOf(&op) == Workload::Fusion::IntoReaders ? option.fused : option.alone;
    }
  }
  return sum;
}

} // namespace

Workload::Fusion fusionOf(Operation *op) {
  if (isa<tn::BroadcastOp, tn::TransposeOp, tn::SliceOp, tn::PadOp, tn::IotaOp>(op))
    return Workload::Fusion::IntoReaders;
  auto composite = dyn_cast<tn::CompositeOp>(op);
  return isa<tn::MapOp>(op) || (composite && isElementwise(composite))
             ? Workload::Fusion::AfterProducer
             : Workload::Fusion::Never;
}

Workload::Option quote(Operation *op, const Advisor &advisor) {
  if (exec::isControlFlow(op))
    return {.alone = priceOfRegions(op, advisor)};
  TenonGroupWork work = estimateWork(op);
  const Price alone = Price::of(advisor.kernelPrice(work));
  work.bytes = 0;
  const Price arithmetic = Price::of(advisor.price(work));
  const Price overhead = Price::of(advisor.price(TenonGroupWork{.type = work.type}));
  return {.alone = alone,
          .fused = {std::max(arithmetic.nanoseconds - overhead.nanoseconds, 0.0),
                    std::max(arithmetic.joules - overhead.joules, 0.0)},
          .canFuse = !tn::isSequential(op)};
}

bool knowsEnergy(const Advisor &advisor) {
  const std::vector<TenonElementType> &types = advisor.machine().types;
  const TenonGroupWork work{.type =
                                types.empty() ? TenonElementType{TENON_TYPE_F32} : types.front()};
  return advisor.price(work).joules.has_value();
}

} // namespace tenon
