// Lower bounds on what `predictTime` says, from tile sizes alone, for a small part of the work of
// making and pricing a plan.
#pragma once

#include "core/schedule/StepCosts.h"
#include "core/schedule/TileCounts.h"

#include <cmath>

namespace tenon {

/// The bounds hold if the plugin never prices an instruction above the parts that it could be cut
/// into.
class TimeBound {
public:
  /// In nanoseconds, without and with `Staging::keepsFactors`. Each is infinite if its buffers do
  /// not fit, and the second also if no factor would be kept.
  struct Times {
    double streaming = HUGE_VAL;
    double keeping = HUGE_VAL;
  };

  TimeBound(const LoopNest &nest, const Dataflow &dataflow, const sdk::Machine &machine,
            StepCosts &costs);

  Times at(const Tiling &tiling, const TileCounts &counts);

  /// The vector engine's work for the whole nest, on one core, which no sizes make less.
  double vectorWork() const;

private:
  /// Loops that move along one dimension of a buffer, each with its step.
  struct Dimension {
    llvm::SmallVector<std::pair<unsigned, int64_t>, 2> loops;
    /// Of a step of 1, in main memory.
    int64_t stride = 0;
  };

  /// A tile of a buffer.
  struct Shape {
    /// In ascending order of their strides.
    llvm::SmallVector<Dimension, 4> dimensions;
    /// The loops that it spans whole, as bits.
    uint64_t wholeLoops = 0;
  };

  struct Step {
    const Dataflow::Step *step;
    const Dataflow::Buffer *target;
    /// The bytes that each element takes of a scratchpad, if this step is the first to write it.
    int64_t newBytes = 0;
    /// Set for a copy from or to main memory.
    const Access *access = nullptr;
    Shape shape;
    /// Set for the vector engine: the nanoseconds for each element of a long row.
    double rate = 0;
    double issue = 0;

    /// At the sizes that are being bounded.
    int64_t elements = 0;
    /// How many of them are adjacent in main memory.
    int64_t run = 0;
    double busy = 0;
    double latency = 0;
    int64_t tileRun = 1;
  };

  class Load;

  Step describe(unsigned position);
  Shape shapeOf(const Dataflow::Buffer &buffer, const Access *access) const;
  void measure(Step &step, llvm::ArrayRef<int64_t> sizes) const;
  void time(unsigned position, llvm::ArrayRef<int64_t> sizes, int64_t cores);
  bool share(const TileCounts &counts, bool keepsFactors);
  double firstTile(const TileCounts &counts) const;
  double period(const TileCounts &counts) const;

  const LoopNest &nest_;
  const Dataflow &dataflow_;
  const sdk::Machine &machine_;
  StepCosts &costs_;
  llvm::SmallVector<Step, 0> steps_;
};

} // namespace tenon
