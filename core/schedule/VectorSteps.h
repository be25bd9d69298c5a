// The part of a dataflow that the vector engine computes.
#pragma once

#include "core/schedule/DataflowBuilder.h"
#include "core/tn/Ops.h"

namespace tenon {

/// Turns a nest's values into steps, one operation each. A value's buffer has only the loops along
/// which it varies.
class VectorSteps {
public:
  /// `layout` is the order of loops in every buffer.
  VectorSteps(DataflowBuilder &builder, const LoopNest &nest, Loops layout);

  void addReduction(Method method);

  /// Takes the reduction's result from another engine.
  void adoptReduction(unsigned result);

  /// Computes what the nest stores, and returns its buffer.
  unsigned addEpilogue();

private:
  using Step = Dataflow::Step;

  /// Starts to compute `value` in `phase`, by loading all that it reads.
  void loadOperands(Phase phase, mlir::Value value);

  /// These return the buffer that holds the value.
  unsigned compute(mlir::Value value);
  unsigned computeAnew(mlir::Value value);
  unsigned computeMap(tn::MapOp map);
  unsigned computeGather(mlir::Value value);
  /// As `compute`, for arithmetic to read: before a cast that the engine can do as it reads.
  unsigned computeOperand(mlir::Value value);

  void accumulate(unsigned total);
  unsigned reduce(tn::MapKind combiner, mlir::Value term, const Loops &loops, const Loops &kept);
  unsigned fill(Phase phase, mlir::TypedAttr value, const Loops &loops);
  Step &addMap(llvm::StringRef operation, llvm::ArrayRef<unsigned> sources, unsigned target);
  unsigned addBuffer(mlir::Type element, const Loops &loops);

  Loops parallelLayout() const;
  /// The loops of any of the buffers, or of `access`.
  Loops loopsOf(llvm::ArrayRef<unsigned> buffers, const Access *access = nullptr) const;
  unsigned memory() const { return engine_->resultMemory; }

  DataflowBuilder &builder_;
  const LoopNest &nest_;
  Loops layout_;
  const sdk::Engine *engine_;
  Phase phase_ = Phase::Epilogue;
  llvm::DenseMap<mlir::Value, unsigned> buffers_;
};

} // namespace tenon
