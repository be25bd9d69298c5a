#include "core/exec/Ops.h"
#include "core/plan/Arena.h"
#include "core/plan/Plan.h"
#include "core/plan/StepDevices.h"
#include "core/tn/Ops.h"

#include <llvm/ADT/MapVector.h>

using namespace mlir;

namespace tenon {
namespace {

/// No element is wider, so every tensor is aligned even if the memory itself asks for less.
constexpr uint64_t kMinAlignment = 8;

/// A tensor's bytes on one device.
using Allocation = std::pair<Value, unsigned>;

uint64_t bytesOf(Value tensor) {
  return tn::tensorBytes(cast<ShapedType>(tensor.getType()));
}

class MemoryPlanner {
public:
  MemoryPlanner(func::FuncOp main, const Backends &backends)
      : main_(main), builder_(main), devices_(main) {
    for (const unsigned device : llvm::seq(backends.size()))
      arenas_.emplace_back(
          std::max(kMinAlignment, backends[device].machine().memories.front().alignment));
  }

  void run() {
    for (Operation &op : main_.front())
      for (const Allocation &allocation : allocationsUsedBy(&op))
        lastUses_[allocation] = &op;

    for (const BlockArgument input : main_.getArguments())
      allocateInput(input);
    for (Operation &op : main_.front())
      if (isa<exec::LaunchOp, exec::TransferOp>(op))
        allocateStep(&op);

    auto sizes = llvm::map_to_vector(
        arenas_, [](const Arena &arena) { return static_cast<int64_t>(arena.size()); });
    main_->getParentOp()->setAttr(exec::kArenaSizesAttr, builder_.getDenseI64ArrayAttr(sizes));
  }

private:
  SetVector<Allocation> allocationsUsedBy(Operation *op) const {
    SetVector<Allocation> allocations;
    if (isa<tn::ConstantOp, tn::ReshapeOp>(op))
      return allocations;
    for (OpOperand &operand : op->getOpOperands())
      if (const Value storage = exec::storageOf(operand.get());
          !storage.getDefiningOp<tn::ConstantOp>())
        allocations.insert({storage, devices_.readOn(operand)});
    for (const Value result : op->getResults())
      allocations.insert({result, devices_.writtenOn(op)});
    return allocations;
  }

  int64_t allocate(const Allocation &allocation) {
    const uint64_t offset = arenas_[allocation.second].allocate(bytesOf(allocation.first));
    offsets_[allocation] = offset;
    return static_cast<int64_t>(offset);
  }

  void allocateInput(BlockArgument input) {
    SmallVector<int64_t> offsets;
    for (const unsigned device : llvm::seq<unsigned>(arenas_.size()))
      offsets.push_back(lastUses_.contains({input, device}) ? allocate({input, device}) : -1);
    main_.setArgAttr(input.getArgNumber(), exec::kOffsetsAttr,
                     builder_.getDenseI64ArrayAttr(offsets));
  }

  /// Results are allocated before operands are released, so a step never overwrites its inputs.
  void allocateStep(Operation *step) {
    auto offsets = llvm::map_to_vector(step->getResults(), [&](Value result) {
      return allocate({result, devices_.writtenOn(step)});
    });
    step->setAttr(exec::kOffsetsAttr, builder_.getDenseI64ArrayAttr(offsets));
    for (const Allocation &allocation : allocationsUsedBy(step))
      if (lastUses_[allocation] == step)
        arenas_[allocation.second].release(offsets_[allocation], bytesOf(allocation.first));
  }

  func::FuncOp main_;
  Builder builder_;
  StepDevices devices_;
  std::vector<Arena> arenas_;
  DenseMap<Allocation, Operation *> lastUses_;
  DenseMap<Allocation, uint64_t> offsets_;
};

} // namespace

void planMemory(func::FuncOp main, const Backends &backends) {
  MemoryPlanner(main, backends).run();
}

} // namespace tenon
