#pragma once

#include "core/lower/Loops.h"

#include <tenon/sdk/Machine.h>

namespace tenon {

/// Asks a machine's caches for lines before a kernel needs them. Sizes are in elements of the
/// buffer.
class Prefetcher {
public:
  enum class Into : uint8_t { FirstCache, OuterCache };

  Prefetcher(mlir::ImplicitLocOpBuilder &builder, const sdk::Machine &machine, mlir::Value buffer);

  /// Whether the machine prefetches, and `elements` would not stay in the cache beside other data.
  bool pays(int64_t elements, Into cache) const;
  int64_t line() const { return line_; }

  /// Fetches a line for each `line()` elements in a range, which counts from `position`. It may
  /// reach beyond the buffer.
  void fetch(mlir::Value position, int64_t begin, int64_t end, Into cache);

private:
  mlir::ImplicitLocOpBuilder &builder_;
  mlir::Value buffer_;
  int64_t line_ = 1;
  /// Half of each cache, or all there could be if the machine does not prefetch.
  int64_t firstRoom_ = INT64_MAX;
  int64_t outerRoom_ = INT64_MAX;
};

} // namespace tenon
