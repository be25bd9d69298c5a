// The time that a grid of workgroups takes for a nest, from the plugin's costs.
#pragma once

#include "core/schedule/Advisor.h"
#include "core/schedule/Workgroup.h"

namespace tenon {

class WorkgroupPricer {
public:
  WorkgroupPricer(const LoopNest &nest, const Advisor &advisor);

  /// The longest of three: the busiest core's work, its waiting for the loads that its other
  /// workgroups do not hide, and main memory's time for the whole nest.
  double nanoseconds(const Tiling &tiling) const;

private:
  /// For one workgroup. A core's instructions and its traffic overlap.
  struct Load {
    double instructions = 0;
    double traffic = 0;
    double latency = 0;

    void add(const Load &part, double times);
  };

  /// A read or a write.
  struct Use {
    const Access *access;
    int64_t elementBytes;
    /// For each loop, whether the element changes along it.
    llvm::SmallVector<bool> varies;
    bool isContiguous;
  };

  Use useOf(const Access &access, mlir::Value value) const;
  Load step(const Tiling &tiling) const;
  Load stagedStep(const Tiling &tiling) const;
  Load finish(const Tiling &tiling) const;
  Load access(const Use &use, const Tiling &tiling, int64_t width) const;
  Load traffic(const Use &use, const Tiling &tiling, llvm::ArrayRef<int64_t> sizes) const;
  /// Each thread moves `bytes` between its registers and the memory.
  Load instruction(uint32_t memory, int64_t bytes) const;
  /// Each thread works on `vectors` of `width` elements.
  double arithmetic(TenonTileKind kind, TenonOperations operations, int64_t vectors,
                    int64_t width) const;

  const LoopNest &nest_;
  const Advisor &advisor_;
  const sdk::Machine &machine_;
  uint32_t scratchpad_;
  uint32_t registers_;
  TenonElementType type_;
  TenonOperations perTerm_;
  TenonOperations perResult_;
  llvm::SmallVector<Use> termUses_;
  llvm::SmallVector<Use> resultUses_;
  double memoryTime_ = 0;
};

} // namespace tenon
