// The loops of one nest at loop level, with its tiles unrolled into vectors.
#pragma once

#include "core/lower/Buffers.h"

namespace tenon {

/// What a nest's loops take from the kernel around them.
struct LoopContext {
  const Buffers &buffers;
  /// The kernel's, as indices.
  mlir::ValueRange symbols;
  /// The indices along the band, if the nest has one.
  mlir::ValueRange block;
  /// It runs the `part`th of `parts` even shares of its tiles.
  mlir::Value part;
  mlir::Value parts;
  const sdk::Machine &machine;
  /// Bytes on the stack, for the panel that a nest stages.
  mlir::Value stage;
};

void emitVectorLoops(mlir::ImplicitLocOpBuilder &builder, const ScheduledNest &scheduled,
                     const LoopContext &context);

} // namespace tenon
