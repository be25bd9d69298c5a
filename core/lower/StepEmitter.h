// The `tile` ops of a plan's steps.
#pragma once

#include "core/lower/Buffers.h"
#include "core/lower/TileIndices.h"
#include "core/schedule/Instruction.h"

namespace tenon {

/// Where a core is in its work. Sizes are static: a short tile gets its own copy of the code.
struct TilePosition {
  /// The tile's number in loop order.
  mlir::Value number;
  /// For each loop, which of its tiles this is. The reduction loops are at 0 outside their loops.
  llvm::SmallVector<mlir::Value> indices;
  llvm::SmallVector<int64_t> sizes;
};

class StepEmitter {
public:
  /// Allocates the plan's buffers. `block` has the indices along the band, if the nest has one.
  StepEmitter(mlir::ImplicitLocOpBuilder &builder, const TilePlan &plan, const Buffers &buffers,
              mlir::ValueRange block);

  void emit(const Dataflow::Step &step, const TilePosition &position);

private:
  using Step = Dataflow::Step;
  using Offsets = llvm::SmallVector<mlir::Value, 5>;

  void repeat(llvm::ArrayRef<Instruction::Axis> axes, const Offsets &offsets,
              llvm::function_ref<void(const Offsets &)> body);
  void emitOnce(const Step &step, llvm::ArrayRef<Instruction::Axis> axes, const Offsets &offsets,
                const TilePosition &position);
  void emitProduct(const Step &step, llvm::ArrayRef<Instruction::Axis> axes, const Offsets &offsets,
                   const TilePosition &position);

  /// The first element of a buffer that a step uses.
  mlir::Value offsetOf(unsigned index, const Step &step, const TilePosition &position);
  /// The begin and end, along each axis, of the elements that are not in a border.
  llvm::SmallVector<mlir::Value> boundsOf(llvm::ArrayRef<Instruction::Axis> axes,
                                          const TilePosition &position);
  /// The number of the position's tile among those of `loops`.
  mlir::Value numberAmong(const Loops &loops, const TilePosition &position);
  /// `start`, plus each index of the block and of the tile times its step.
  mlir::Value advance(int64_t start, llvm::ArrayRef<int64_t> blockSteps,
                      llvm::ArrayRef<int64_t> steps, const TilePosition &position);
  mlir::Value view(unsigned buffer, mlir::Value offset, llvm::ArrayRef<int64_t> shape,
                   llvm::ArrayRef<int64_t> strides);

  mlir::ImplicitLocOpBuilder &builder_;
  const TilePlan &plan_;
  TileIndices indices_;
  mlir::ValueRange block_;
  /// For each buffer, a kernel argument or a `tile.alloc`.
  llvm::SmallVector<mlir::Value> storage_;
};

tile::ViewType flatViewType(int64_t size, mlir::Type element, unsigned memory);

} // namespace tenon
