#include "core/place/WorkloadBuilder.h"

#include "core/exec/Ops.h"
#include "core/tn/Ops.h"

#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace tenon {

WorkloadBuilder::WorkloadBuilder(func::FuncOp main, ArrayRef<Scheduler> schedulers)
    : main_(main), schedulers_(schedulers) {
  workload_.deviceCount = schedulers.size();
  constexpr uint32_t kShares =
      TENON_MEMORY_IMPORT | TENON_MEMORY_HOST_VISIBLE | TENON_MEMORY_HOST_COHERENT;
  for (const Scheduler &scheduler : schedulers)
    workload_.worksInPlace.push_back(
        scheduler.advisor().machine().memories.front().hasFlags(kShares));
  for (const Value input : main.getArguments())
    addTensor(input, std::nullopt);
}

void WorkloadBuilder::add(Operation *op, Workload::Node node) {
  const unsigned index = workload_.nodes.size();
  SetVector<Value> reads(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), reads);
  for (const Value value : reads) {
    if (const std::optional<unsigned> tensor = findTensor(value)) {
      node.inputs.push_back(*tensor);
      workload_.tensors[*tensor].readers.push_back(index);
    }
  }
  for (const Value result : op->getResults()) {
    node.outputs.push_back(workload_.tensors.size());
    addTensor(result, index);
  }
  workload_.nodes.push_back(std::move(node));
}

FailureOr<Workload> WorkloadBuilder::finish() && {
  for (const Value result : main_.front().getTerminator()->getOperands())
    if (const std::optional<unsigned> tensor = findTensor(result))
      workload_.tensors[*tensor].isOutput = true;
  if (llvm::any_of(schedulers_, [](const Scheduler &each) { return each.advisor().hasFailed(); }))
    return failure();
  return std::move(workload_);
}

void WorkloadBuilder::addTensor(Value value, std::optional<unsigned> producer) {
  tensors_[value] = workload_.tensors.size();
  Workload::Tensor &tensor = workload_.tensors.emplace_back();
  tensor.producer = producer;
  const uint64_t bytes = tn::tensorBytes(cast<ShapedType>(value.getType()));
  for (const Scheduler &scheduler : schedulers_) {
    const Advisor &advisor = scheduler.advisor();
    tensor.uploads.push_back(
        Price::of(advisor.price(TenonTransferWork{.bytes = bytes, .is_upload = 1})));
    tensor.downloads.push_back(Price::of(advisor.price(TenonTransferWork{.bytes = bytes})));
  }
}

std::optional<unsigned> WorkloadBuilder::findTensor(Value value) const {
  value = exec::storageOf(value);
  if (auto transfer = value.getDefiningOp<exec::TransferOp>())
    return findTensor(transfer.getSource());
  if (auto fence = value.getDefiningOp<UnrealizedConversionCastOp>())
    return findTensor(fence.getOperand(0));
  if (const auto found = tensors_.find(value); found != tensors_.end())
    return found->second;

  if (const auto carried = dyn_cast<BlockArgument>(value))
    return findTensor(carried.getOwner()->getParentOp()->getOperand(carried.getArgNumber()));
  const auto result = cast<OpResult>(value);
  for (Region &region : result.getOwner()->getRegions())
    if (const auto yielded =
            findTensor(region.front().getTerminator()->getOperand(result.getResultNumber())))
      return yielded;
  return std::nullopt;
}

} // namespace tenon
