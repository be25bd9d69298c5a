#pragma once

#include <tenon/sim/Isa.h>

#include <cstddef>
#include <memory>
#include <span>

/// Moves elements between simulated memory and the dense lanes on which engines compute.
namespace tenon::sim {

/// An operand at its place in host memory. In a scratchpad, it is aligned to its element.
struct Array {
  Type type;
  Extents extents;
  Strides strides;
  std::byte *data;

  size_t size() const { return static_cast<size_t>(elementCount(extents)); }
};

/// Host memory that is reused from one instruction to the next.
class Buffer {
public:
  /// Room for `count` elements. The earlier contents are lost.
  template <typename T>
  std::span<T> allocate(size_t count) {
    if (size_ < count * sizeof(T)) {
      size_ = count * sizeof(T);
      bytes_ = std::make_unique_for_overwrite<std::byte[]>(size_);
    }
    return {reinterpret_cast<T *>(bytes_.get()), count};
  }

  /// Room for a dense array with the type and the extents of another.
  Array allocateLike(const Array &array);

private:
  std::unique_ptr<std::byte[]> bytes_;
  size_t size_ = 0;
};

/// The two have one type and shape, and do not overlap.
void copy(const Array &to, const Array &from);

/// Sets every element to the low bytes of `bits`.
void fill(const Array &to, int64_t bits);

/// Where one operand waits on its way to or from its lanes.
struct Staging {
  Buffer packed;
  Buffer lanes;
};

/// The elements of `source` in row-major order, widened to `Lane`: float for floats, and else
/// int32_t or int64_t. They may be the source's own bytes.
template <typename Lane>
std::span<const Lane> load(const Array &source, Staging &staging);

/// Writes row-major lanes to `result`. Floats round to nearest even, integers wrap, and a bool is
/// whether the lane is not zero.
template <typename Lane>
void store(std::span<const Lane> lanes, const Array &result, Staging &staging);

} // namespace tenon::sim
