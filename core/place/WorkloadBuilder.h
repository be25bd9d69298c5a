// Makes a workload of a model's ops, and asks the plugins what their tensors cost to move.
#pragma once

#include "core/place/Workload.h"
#include "core/schedule/Scheduler.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

class WorkloadBuilder {
public:
  /// `schedulers` are indexed by device.
  WorkloadBuilder(mlir::func::FuncOp main, llvm::ArrayRef<Scheduler> schedulers);

  /// Called in program order. It fills in the node's tensors, among them those that regions use.
  void add(mlir::Operation *op, Workload::Node node);

  /// Fails only by a plugin's fault.
  mlir::FailureOr<Workload> finish() &&;

private:
  void addTensor(mlir::Value value, std::optional<unsigned> producer);
  /// Looks through reshapes and transfers, and into the branches and loops that are not nodes.
  /// Nothing for a constant.
  std::optional<unsigned> findTensor(mlir::Value value) const;

  mlir::func::FuncOp main_;
  llvm::ArrayRef<Scheduler> schedulers_;
  Workload workload_;
  llvm::DenseMap<mlir::Value, unsigned> tensors_;
};

} // namespace tenon
