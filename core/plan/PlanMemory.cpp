#include "core/exec/Arena.h"
#include "core/plan/Plan.h"
#include "core/plan/Storage.h"

#include <llvm/ADT/MapVector.h>

using namespace mlir;

namespace tenon {
namespace {

/// No element is wider, so every tensor is aligned even if the memory itself asks for less.
constexpr uint64_t kMinAlignment = 8;

/// Bytes on one device, named by the tensor that owns them.
using Allocation = std::pair<Value, unsigned>;

uint64_t bytesOf(Value tensor) {
  return tn::tensorBytes(cast<ShapedType>(tensor.getType()));
}

bool isView(Operation *op) {
  return isa<tn::ConstantOp, tn::ReshapeOp>(op);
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
    main_.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!isView(op)) {
        shareMemory(op);
        extendLives(op);
      }
    });
    for (const auto &[allocation, step] : lastUses_)
      if (!isa<BlockArgument>(allocation.first))
        releasedAfter_[step].push_back(allocation);

    for (const BlockArgument input : main_.getArguments())
      allocateInput(input);
    for (const auto &[allocation, step] : lastUses_)
      if (step == main_.front().getTerminator())
        offsetOf(allocation);
    allocateSteps(main_.front());

    auto sizes = llvm::map_to_vector(
        arenas_, [](const Arena &arena) { return static_cast<int64_t>(arena.size()); });
    main_->getParentOp()->setAttr(exec::kArenaSizesAttr, builder_.getDenseI64ArrayAttr(sizes));
  }

private:
  Value ownerOf(Value tensor) const {
    const Value storage = exec::storageOf(tensor);
    return owners_.lookup_or(storage, storage);
  }

  /// A result is in the memory that it takes over, and so is all that regions carry or yield to it.
  void shareMemory(Operation *step) {
    for (OpOperand &operand : step->getOpOperands()) {
      if (const Value successor = successorOf(operand)) {
        const Value owner = ownerOf(operand.get());
        owners_[successor] = owner;
      }
    }
    for (Region &region : step->getRegions()) {
      for (const OpResult result : step->getResults()) {
        const unsigned index = result.getResultNumber();
        const Value owner = ownerOf(result);
        owners_[originOf(region.front().getTerminator()->getOperand(index))] = owner;
        if (isa<tn::LoopOp>(step))
          owners_[region.getArgument(index)] = owner;
      }
    }
  }

  /// What a branch or a loop uses from outside lives until all of it has ended.
  void extendLives(Operation *step) {
    auto extend = [&](Value tensor, unsigned device) {
      Value owner = ownerOf(tensor);
      if (!owner.getDefiningOp<tn::ConstantOp>())
        lastUses_[{owner, device}] = owner.getParentBlock()->findAncestorOpInBlock(*step);
    };
    for (OpOperand &operand : step->getOpOperands())
      extend(operand.get(), devices_.readOn(operand));
    for (const OpResult result : step->getResults())
      extend(result, devices_.writtenOn(result));
  }

  /// Allocates the bytes if they are asked for the first time.
  int64_t offsetOf(const Allocation &allocation) {
    const auto [entry, isNew] = offsets_.try_emplace(allocation);
    if (isNew)
      entry->second = arenas_[allocation.second].allocate(bytesOf(allocation.first));
    return static_cast<int64_t>(entry->second);
  }

  void allocateInput(BlockArgument input) {
    SmallVector<int64_t> offsets;
    for (const unsigned device : llvm::seq<unsigned>(arenas_.size()))
      offsets.push_back(lastUses_.contains({input, device}) ? offsetOf({input, device}) : -1);
    main_.setArgAttr(input.getArgNumber(), exec::kOffsetsAttr,
                     builder_.getDenseI64ArrayAttr(offsets));
  }

  /// Results are allocated before operands are released, so no step overwrites an input by chance.
  void allocateSteps(Block &block) {
    for (Operation &step : block) {
      if (!isView(&step) && step.getNumResults() != 0) {
        auto offsets = llvm::map_to_vector(step.getResults(), [&](OpResult result) {
          return offsetOf({ownerOf(result), devices_.writtenOn(result)});
        });
        step.setAttr(exec::kOffsetsAttr, builder_.getDenseI64ArrayAttr(offsets));
      }
      for (Region &region : step.getRegions())
        allocateSteps(region.front());
      for (const Allocation &allocation : releasedAfter_.lookup(&step))
        arenas_[allocation.second].release(offsets_[allocation], bytesOf(allocation.first));
    }
  }

  func::FuncOp main_;
  Builder builder_;
  StepDevices devices_;
  std::vector<Arena> arenas_;
  /// For the tensors that have no memory of their own.
  DenseMap<Value, Value> owners_;
  llvm::MapVector<Allocation, Operation *> lastUses_;
  DenseMap<Operation *, SmallVector<Allocation>> releasedAfter_;
  DenseMap<Allocation, uint64_t> offsets_;
};

} // namespace

void planMemory(func::FuncOp main, const Backends &backends) {
  MemoryPlanner(main, backends).run();
}

} // namespace tenon
