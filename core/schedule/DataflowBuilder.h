// Collects a dataflow's buffers and steps, and finds the copies that lead between memories.
#pragma once

#include "core/schedule/Dataflow.h"

#include <deque>

namespace tenon {

/// One copy: the DMA engine that makes it, and the memory that it reaches.
struct Hop {
  const sdk::Engine *engine;
  unsigned memory;
};

using Route = llvm::SmallVector<Hop>;

/// The fewest copies that lead from one memory to another, through scratchpads only. The engine of
/// the first has `flags`.
std::optional<Route> findRoute(const sdk::Machine &machine, unsigned from, unsigned to,
                               uint32_t flags = 0);

/// Buffers are named by their indices. After a refusal building goes on, and `finish` reports it.
class DataflowBuilder {
public:
  using Buffer = Dataflow::Buffer;
  using Step = Dataflow::Step;

  DataflowBuilder(const LoopNest &nest, const sdk::Machine &machine, const Staging &staging);

  const sdk::Machine &machine() const { return machine_; }
  const Buffer &buffer(unsigned index) const { return dataflow_.buffers[index]; }

  unsigned addBuffer(Buffer buffer);

  /// The step runs over the loops of its target, until they are changed.
  Step &addStep(Step::Kind kind, Phase phase, const sdk::Engine &engine,
                llvm::ArrayRef<unsigned> sources, unsigned target);

  /// Makes the first copy that takes the nest's read of `value` toward `memory`. The vector engine
  /// needs none of a local tensor.
  unsigned startLoad(Phase phase, mlir::Value value, const Loops &loops, unsigned memory);

  /// The same for a read that gathers by the buffer `indices`.
  unsigned startGather(Phase phase, mlir::Value value, const Loops &loops, unsigned indices,
                       unsigned memory);

  /// Loads all `size` elements that `value` may be gathered from, once.
  unsigned loadTable(mlir::Value value, int64_t size, unsigned memory);

  /// Returns a copy of `source` in `memory`, or `source` if it is there.
  unsigned move(Phase phase, unsigned source, unsigned memory);

  /// Copies `result` to where the nest writes.
  void store(unsigned result);

  void setMatrixProduct(const Dataflow::MatrixLoops &loops, llvm::ArrayRef<unsigned> operands);

  /// Keeps the first reason.
  void refuse(std::string reason);

  llvm::Expected<Dataflow> finish();

private:
  /// Refuses if there is none.
  Route routeOrRefuse(unsigned from, unsigned to, uint32_t flags = 0);

  /// Copies within the vector engine's memory.
  unsigned addVectorCopy(Phase phase, unsigned source);

  const LoopNest &nest_;
  const sdk::Machine &machine_;
  Staging staging_;
  Dataflow dataflow_;
  /// A deque, so that a step stays where it is.
  std::deque<Step> steps_;
  std::string refusal_;
};

/// Gives a vector step's result the buffer of a value that is dead, often one of its own sources.
/// Only buffers of one shape and type are shared, so that this holds for all tile sizes. Then
/// finds the writer and the last readers of each buffer that is left.
void shareBuffers(Dataflow &dataflow, const LoopNest &nest, const sdk::Machine &machine);

} // namespace tenon
