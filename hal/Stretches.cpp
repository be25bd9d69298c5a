#include "hal/Stretches.h"

#include <algorithm>

namespace tenon::hal {
namespace {

using Sizes = std::span<const int64_t>;

/// The dimensions that are left to walk in one of the places.
struct Cursor {
  Sizes bounds;
  /// The row-major position among the dimensions that were left off in front.
  int64_t outer = 0;

  Cursor enter(int64_t index) const { return {bounds.subspan(1), outer * bounds.front() + index}; }
};

/// Calls `visit(from, to, size)`, in bytes, for each stretch that is contiguous in both places.
void forEachStretch(Sizes sizes, int64_t width, Cursor from, Cursor to, const auto &visit) {
  if (sizes.empty())
    return visit(from.outer * width, to.outer * width, width);
  const Sizes inner = sizes.subspan(1);
  if (std::ranges::equal(inner, from.bounds.subspan(1)) &&
      std::ranges::equal(inner, to.bounds.subspan(1))) {
    int64_t row = width;
    for (const int64_t size : inner)
      row *= size;
    return visit(from.enter(0).outer * row, to.enter(0).outer * row, sizes.front() * row);
  }
  for (int64_t index = 0; index < sizes.front(); ++index)
    forEachStretch(inner, width, from.enter(index), to.enter(index), visit);
}

void forEachStretch(const TensorType &type, Sizes from, Sizes to, const auto &visit) {
  if (type.elementCount() != 0)
    forEachStretch(type.shape, static_cast<int64_t>(elementSize(type.element)), {from}, {to},
                   visit);
}

} // namespace

void copyOnHost(const TensorType &type, const std::byte *from, const Shape &fromBounds,
                std::byte *to, const Shape &toBounds) {
  forEachStretch(type, fromBounds, toBounds, [&](int64_t source, int64_t target, int64_t size) {
    std::copy_n(from + source, size, to + target);
  });
}

Result<> copyOnDevice(const Device &device, const TensorType &type, TenonBufferRange from,
                      const Shape &fromBounds, TenonBufferRange to, const Shape &toBounds) {
  std::vector<Command> copies;
  forEachStretch(type, fromBounds, toBounds, [&](uint64_t source, uint64_t target, uint64_t size) {
    copies.push_back(Command::copy({from.buffer, from.offset + source, size},
                                   {to.buffer, to.offset + target, size}));
  });
  return device.execute(copies);
}

} // namespace tenon::hal
