// Conversions between numbers and the integers that stand for them. A quantized op is its float op
// between these, and the graph stage makes a product of integers out of that.
#pragma once

#include "core/import/Node.h"

namespace tenon::importer {

/// A scale and a zero point, which may be null for 0. They broadcast as in NumPy.
struct Quantizer {
  mlir::Value scale;
  mlir::Value zero;

  /// The inputs `scale` and `scale + 1` of `node`.
  static Quantizer read(Node &node, size_t scale) {
    return {node.input(scale), node.input(scale + 1)};
  }
  /// The same with a scale of at least f32.
  Quantizer widened(Builder &b) const { return {b.widen(scale), zero}; }
  /// Puts a list of parameters along `axis` of `x`, instead of along the last.
  Quantizer along(Builder &b, mlir::Value x, int64_t axis) const;
};

/// The result has the scale's type.
mlir::Value dequantize(Builder &b, mlir::Value integers, Quantizer quantizer);
/// The result has the zero point's type, or without one `fallback`. Only a float8 result may
/// not saturate.
mlir::Value quantize(Builder &b, mlir::Value numbers, Quantizer quantizer, mlir::Type fallback,
                     bool saturates = true);
/// The rule by which DynamicQuantizeLinear maps the range of `x` to uint8.
Quantizer fitQuantizer(Builder &b, mlir::Value x);

} // namespace tenon::importer
