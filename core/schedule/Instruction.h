// The shapes and strides of a plan's buffers and steps, for a tile of given sizes.
#pragma once

#include "core/schedule/TilePlan.h"

namespace tenon {

/// Where the elements of a tile lie in one slot of a scratchpad buffer.
struct Layout {
  /// A loop, or a window at every `step`th of its positions.
  struct Dimension {
    int64_t size = 1;
    unsigned loop = 0;
    const Window *window = nullptr;
    int64_t step = 0;
    int64_t stride = 0;
  };

  /// Those longer than 1, and those that are padded.
  llvm::SmallVector<Dimension, 8> dimensions;
  /// For each loop.
  llvm::SmallVector<int64_t, 8> strides;
  /// With the padding that aligns the next slot.
  int64_t elements = 1;
  /// No two points of the loops share an element.
  bool isDense = true;

  Layout(const TilePlan &plan, const Dataflow::Buffer &buffer, llvm::ArrayRef<int64_t> sizes);
};

/// A step as its engine takes it: in as few dimensions as can be, and repeated by the scalar unit
/// along those that the engine lacks.
struct Instruction {
  struct Axis {
    int64_t size = 1;
    /// For each source, and last for the target.
    llvm::SmallVector<int64_t, 5> strides;
    /// Set if the axis may reach into a border, in which it moves by `step`.
    const Window *border = nullptr;
    int64_t step = 1;

    bool isReduced() const { return size > 1 && strides.back() == 0; }
  };

  llvm::SmallVector<Axis, 4> repeats;
  /// At least one; a product has m, n and k, without strides.
  llvm::SmallVector<Axis, 8> axes;

  /// Nothing if the engine cannot do the step at these sizes.
  static std::optional<Instruction> of(const TilePlan &plan, const Dataflow::Step &step,
                                       llvm::ArrayRef<int64_t> sizes);
};

} // namespace tenon
