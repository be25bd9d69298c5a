#include "core/plan/Storage.h"

using namespace mlir;

namespace tenon {
namespace {

/// The inverse of `successorOf`.
OpOperand *predecessorOf(OpResult result) {
  Operation *step = result.getOwner();
  if (isa<tn::LoopOp>(step))
    return &step->getOpOperand(result.getResultNumber());
  auto updated = step->getAttrOfType<IntegerAttr>(exec::kInPlaceAttr);
  return updated ? &step->getOpOperand(updated.getInt()) : nullptr;
}

} // namespace

StepDevices::StepDevices(func::FuncOp main) : kernels_(main->getParentOp()) {
  auto kernels = main->getParentOfType<ModuleOp>().getOps<ModuleOp>();
  if (!kernels.empty())
    spareDevice_ = exec::deviceOf(*kernels.begin());
}

unsigned StepDevices::writtenOn(OpResult result) const {
  Operation *step = result.getOwner();
  if (auto transfer = dyn_cast<exec::TransferOp>(step))
    return transfer.getDevice();
  if (auto launch = dyn_cast<exec::LaunchOp>(step))
    return exec::deviceOf(kernelOf(launch));
  return *exec::homeOf(result);
}

unsigned StepDevices::readOn(OpOperand &operand) const {
  Operation *reader = operand.getOwner();
  if (auto launch = dyn_cast<exec::LaunchOp>(reader))
    return exec::deviceOf(kernelOf(launch));
  if (const OpResult result = exec::resultOf(exec::storageOf(operand.get())))
    return writtenOn(result);
  // An input of the model or a constant is wherever it is needed.
  if (isa<exec::TransferOp, tn::LoopOp>(reader))
    return writtenOn(reader->getOpResult(operand.getOperandNumber()));
  return spareDevice_;
}

OpResult successorOf(OpOperand &operand) {
  Operation *step = operand.getOwner();
  if (isa<tn::LoopOp>(step))
    return step->getOpResult(operand.getOperandNumber());
  auto updated = step->getAttrOfType<IntegerAttr>(exec::kInPlaceAttr);
  return updated && updated.getInt() == operand.getOperandNumber() ? step->getOpResult(0) : nullptr;
}

Value originOf(Value tensor) {
  while (true) {
    tensor = exec::storageOf(tensor);
    auto result = dyn_cast<OpResult>(tensor);
    OpOperand *predecessor = result ? predecessorOf(result) : nullptr;
    if (!predecessor)
      return tensor;
    tensor = predecessor->get();
  }
}

} // namespace tenon
