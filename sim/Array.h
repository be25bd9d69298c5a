#pragma once

#include <tenon/sim/Isa.h>

#include <cstddef>
#include <span>
#include <vector>

/// Moves elements between simulated memory and the dense buffers on which engines compute.
namespace tenon::sim {

/// An operand at its place in host memory, which need not be aligned.
struct Array {
  Type type;
  Extents extents;
  Strides strides;
  std::byte *data;

  size_t size() const { return static_cast<size_t>(elementCount(extents)); }
};

/// A buffer that is reused from one instruction to the next.
class Buffer {
public:
  /// Room for `count` elements. The earlier contents are lost.
  template <typename T>
  std::span<T> allocate(size_t count) {
    if (bytes_.size() < count * sizeof(T))
      bytes_ = std::vector<std::byte>(count * sizeof(T));
    return {reinterpret_cast<T *>(bytes_.data()), count};
  }

  std::byte *data() { return bytes_.data(); }

private:
  std::vector<std::byte> bytes_;
};

/// Copies the elements of `source` to `buffer` in row-major order.
void gather(const Array &source, Buffer &buffer);

/// Copies the row-major elements of `buffer` to `destination`.
void scatter(Buffer &buffer, const Array &destination);

/// Like `gather`, but converts the elements to their widened type, which must be `Lane`.
template <typename Lane>
std::span<Lane> load(const Array &source, Buffer &buffer);

/// Converts the first `count` lanes of `buffer` to `type` in place. Floats round to nearest even,
/// integers wrap, and a bool is whether the lane is not zero.
void narrow(Buffer &buffer, size_t count, Type type);

} // namespace tenon::sim
