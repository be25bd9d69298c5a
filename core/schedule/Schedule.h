// All that the schedule stage decides for a kernel, and how the later stages read it back.
#pragma once

#include "core/schedule/Chain.h"
#include "core/schedule/Dataflow.h"
#include "core/schedule/Tiling.h"

#include <cmath>

namespace tenon {

struct TileChoice {
  Tiling tiling;
  /// Only at tile level.
  std::optional<Staging> staging;
  /// As predicted for the busiest core; infinite if nothing fits.
  double nanoseconds = HUGE_VAL;
  /// With workgroups: the tiles, and the iterations of one thread's loops for each of them.
  int64_t count = 0;
  int64_t iterations = 0;
};

/// The tiles are those of the nest in its new order.
struct NestSchedule : TileChoice {
  LoopOrder order;
};

struct CoreRange {
  int64_t first = 0;
  int64_t count = 1;

  int64_t end() const { return first + count; }
};

struct ChainSchedule {
  /// Unless the chain is one nest.
  std::optional<Blocking> blocking;
  llvm::SmallVector<NestSchedule, 1> nests;
  /// They share the blocks, or the tiles of the one nest.
  CoreRange cores;
  /// Those that use main memory while one of the nests runs, but not for it.
  int64_t otherCores = 0;
  double nanoseconds = HUGE_VAL;

  /// The chain's nests as they were scheduled: cut to a block, and with their allotments.
  Chain nestsOf(const Chain &chain) const;

  /// Records it on the last statement of each group.
  void attach(const Chain &chain) const;
};

/// A nest that is ready to lower: cut to a block if it has one, and in the scheduler's order.
struct ScheduledNest {
  LoopNest nest;
  NestSchedule schedule;

  ScheduledNest inShortBlock() const;
};

struct ScheduledChain {
  std::optional<Blocking> blocking;
  /// For each loop of the band: null, or its extent in terms of the kernel's symbols.
  llvm::SmallVector<mlir::AffineExpr> boundedExtents;
  Locals locals;
  llvm::SmallVector<ScheduledNest, 1> nests;
  CoreRange cores;

  /// Of the buffers that hold its spilled tensors, in the order of `Locals::scratch`.
  llvm::SmallVector<mlir::ShapedType> scratchTypes() const;
};

/// A kernel's chains, with the schedules that were attached to them.
llvm::SmallVector<ScheduledChain, 1> scheduledChainsOf(mlir::func::FuncOp kernel);

} // namespace tenon
