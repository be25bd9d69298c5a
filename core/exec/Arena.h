// Offsets in one buffer, for tensors that come and go.
#pragma once

#include <cstdint>
#include <map>

namespace tenon {

/// Takes the smallest hole that fits, and grows only when there is none.
class Arena {
public:
  explicit Arena(uint64_t alignment) : alignment_(alignment) {}

  uint64_t allocate(uint64_t bytes);
  /// `bytes` must be what was allocated at `offset`.
  void release(uint64_t offset, uint64_t bytes);

  /// The end of the highest allocation so far.
  uint64_t size() const { return size_; }

private:
  uint64_t alignment_;
  uint64_t size_ = 0;
  /// The size of the hole at each offset. No two touch.
  std::map<uint64_t, uint64_t> holes_;
};

} // namespace tenon
