// The composite `attention`, as the graph passes make and read it. docs/tn.md gives its formula.
#pragma once

#include "core/tn/Ops.h"

namespace tenon::graph {

inline constexpr llvm::StringLiteral kAttention = "attention";

struct AttentionParameters {
  double scale = 1;
  /// 0 for none.
  double softcap = 0;
  bool isCausal = false;
  int64_t pastLength = 0;
  /// Whether weights that are NaN, as those of a row with only -inf, count as 0.
  bool zeroesNan = false;
  /// The score where the mask is false. Set if and only if there is a mask.
  std::optional<double> maskedScore;

  static AttentionParameters of(tn::CompositeOp attention);
  llvm::SmallVector<mlir::NamedAttribute> attributes(mlir::Builder &builder) const;
};

} // namespace tenon::graph
