// Who decides on a merge: first the user's fusion level, then the plugin's verdict, then its costs.
#pragma once

#include "core/schedule/Scheduler.h"

namespace tenon {

class Arbiter {
public:
  /// `schedulers` are indexed by device.
  Arbiter(hal::FusionLevel level, llvm::ArrayRef<Scheduler> schedulers)
      : level_(level), schedulers_(schedulers) {}

  const sdk::Machine &machineOf(mlir::Operation *op) const { return schedulerOf(op).machine(); }

  /// Whether the level lets the two meet at `layer`. At any level, what one node of the model has
  /// become may be one kernel, and a view may join its producer.
  bool allows(TenonFusionLayer layer, Statement producer, Statement consumer) const;

  /// Whether a launch could bind the buffers of both.
  bool hasBuffersFor(Statement producer, Statement consumer) const;

  TenonFusionVerdict verdict(TenonFusionLayer layer, llvm::ArrayRef<Group> producer,
                             llvm::ArrayRef<Group> consumer) const;
  /// At the loop layer.
  TenonFusionVerdict verdict(Statement producer, Statement consumer) const;

  /// Whether to compute `producer` in each of its readers, by the plugin's costs for whole groups.
  bool paysToInline(Statement producer) const;

  /// The nanoseconds of a kernel of these groups as it would be scheduled, with its launch;
  /// infinite if it would not fit.
  double timeOf(llvm::ArrayRef<Group> kernel) const;

  /// Whether a plugin has given a faulty answer, and so an error was emitted.
  bool hasFailed() const;

private:
  const Scheduler &schedulerOf(mlir::Operation *op) const;

  hal::FusionLevel level_;
  llvm::ArrayRef<Scheduler> schedulers_;
};

} // namespace tenon
