// The geometry of sliding windows, which convolutions and pools share.
#pragma once

#include "core/import/Node.h"

namespace tenon::importer {

/// How a window moves along one spatial axis.
struct Slide {
  int64_t inputSize;
  int64_t size;
  int64_t stride;
  int64_t dilation;
  int64_t low;
  int64_t high;
  /// Padding after `high` that only lets the last window of `ceil_mode` fit.
  int64_t overhang = 0;

  int64_t reach() const { return (size - 1) * dilation + 1; }
  int64_t end() const { return high + overhang; }
  /// How far the window can move.
  int64_t travel() const { return low + inputSize + end() - reach(); }
  int64_t positions() const { return travel() < 0 ? 0 : travel() / stride + 1; }

  /// Pads so that there are ceil(inputSize / stride) positions.
  void padToSame(bool extraGoesLow) {
    int64_t lastStart = (llvm::divideCeilSigned(inputSize, stride) - 1) * stride;
    splitPadding(lastStart + reach() - inputSize, extraGoesLow);
  }

  void splitPadding(int64_t total, bool extraGoesLow) {
    total = std::max<int64_t>(total, 0);
    low = (total + (extraGoesLow ? 1 : 0)) / 2;
    high = total - low;
  }

  /// Adds a last, partial window, and drops the last if it starts after the input.
  void roundUp() {
    int64_t lastStart = llvm::divideCeilSigned(travel(), stride) * stride;
    if (lastStart >= low + inputSize)
      lastStart -= stride;
    int64_t neededEnd = std::max<int64_t>(lastStart + reach() - low - inputSize, 0);
    high = std::min(high, neededEnd);
    overhang = neededEnd - high;
  }

  /// For each position, how many of the window's elements an average counts.
  Sizes counts(bool includesPadding) const {
    int64_t first = includesPadding ? 0 : low;
    int64_t limit = low + inputSize + (includesPadding ? high : 0);
    Sizes counts;
    for (int64_t start = 0; start <= travel(); start += stride) {
      auto tapsBefore = [&](int64_t position) {
        return std::clamp<int64_t>(llvm::divideCeilSigned(position - start, dilation), 0, size);
      };
      counts.push_back(tapsBefore(limit) - tapsBefore(first));
    }
    return counts;
  }
};

using Slides = llvm::SmallVector<Slide>;

/// One number for each axis of a tensor: `before`, then `member` of each slide, then `after`.
template <typename Member>
Sizes perAxis(llvm::ArrayRef<Slide> slides, Member member, Sizes before = {},
              llvm::ArrayRef<int64_t> after = {}) {
  for (const Slide &slide : slides)
    before.push_back(std::invoke(member, slide));
  llvm::append_range(before, after);
  return before;
}

/// Refuses the list `name` unless it has `count` numbers from `least` to a limit that keeps the
/// arithmetic on windows from overflowing.
void checkWindowList(Builder &b, llvm::StringRef name, llvm::ArrayRef<int64_t> values, size_t count,
                     int64_t least);

/// Windows of `sizes` on axes of `inputSizes`, with the node's strides, dilations and pads.
mlir::FailureOr<Slides> readExplicitSlides(Node &node, Builder &b,
                                           llvm::ArrayRef<int64_t> inputSizes,
                                           llvm::ArrayRef<int64_t> sizes);

/// The attribute `auto_pad`, which excludes other padding.
llvm::StringRef readAutoPad(Node &node, Builder &b);

/// The windows on the spatial axes of the first input. `filterSizes` is empty for pooling, which
/// has only the attribute `kernel_shape`.
mlir::FailureOr<Slides> readSlides(Node &node, Builder &b,
                                   llvm::ArrayRef<int64_t> filterSizes = {});

} // namespace tenon::importer
