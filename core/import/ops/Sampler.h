// Reads images between their pixels.
#pragma once

#include "core/import/Node.h"

namespace tenon::importer {

enum class Filter : uint8_t { Nearest = 1, Linear = 2, Cubic = 4 };

/// What lies outside an image. A mirror stands on the centre or on the edge of the last pixel.
enum class Outside : uint8_t { Zeros, Border, MirrorAtCenter, MirrorAtEdge };

struct Sampler {
  Filter filter;
  Outside outside;
  /// How the weighted pixels make a value.
  tn::ReduceKind combiner = tn::ReduceKind::Sum;

  /// Reads `images` of shape [N, C, spatial...]. `image` says which, and `points` where, in pixels
  /// along each spatial axis. Both broadcast to `shape`, and the result is [shape..., C].
  mlir::Value sample(Node &node, Builder &b, mlir::Value images, mlir::Value image,
                     llvm::ArrayRef<mlir::Value> points, const Shape &shape) const;
};

} // namespace tenon::importer
