#include "sim/Footprint.h"

#include <algorithm>
#include <cstdlib>

namespace tenon::sim {
namespace {

constexpr int64_t kWordBits = 64;
constexpr uint64_t kAllBits = ~uint64_t{0};

/// The words that hold a run's bits, and its bits in the first and the last of them.
struct Words {
  explicit Words(Run run)
      : first(run.begin / kWordBits), last((run.end - 1) / kWordBits),
        firstMask(kAllBits << run.begin % kWordBits),
        lastMask(kAllBits >> (kWordBits - 1 - (run.end - 1) % kWordBits)) {
    if (first == last)
      firstMask = lastMask = firstMask & lastMask;
  }

  int64_t first;
  int64_t last;
  uint64_t firstMask;
  uint64_t lastMask;
};

} // namespace

Footprint::Footprint(Type type, const Extents &extents, const Strides &strides) {
  if (elementCount(extents) == 0)
    return;
  runBytes_ = sizeOf(type);
  hull_.end = runBytes_;
  std::array<Repeat, kRank> dims;
  for (size_t dim = 0; dim < kRank; ++dim) {
    int64_t stride = strides[dim] * sizeOf(type);
    (stride < 0 ? hull_.begin : hull_.end) += stride * (extents[dim] - 1);
    dims[dim] = {std::abs(stride), extents[dim]};
  }
  std::ranges::sort(dims, {}, &Repeat::stride);
  for (const Repeat &dim : dims) {
    if (dim.stride <= runBytes_)
      runBytes_ += dim.stride * (dim.count - 1);
    else if (dim.count > 1)
      repeats_[rank_++] = dim;
  }
}

Footprint Footprint::movedBy(int64_t bytes) const {
  Footprint moved = *this;
  moved.hull_ = hull_.movedBy(bytes);
  return moved;
}

bool Footprint::overlaps(const Footprint &other) const {
  if (!hull_.overlaps(other.hull_))
    return false;
  std::vector<Run> runs;
  anyRun([&](Run run) {
    runs.push_back(run);
    return false;
  });
  // They have one length, so this sorts their ends too.
  std::ranges::sort(runs, {}, &Run::begin);
  return other.anyRun([&](Run run) {
    auto next = std::ranges::upper_bound(runs, run.begin, {}, &Run::end);
    return next != runs.end() && next->overlaps(run);
  });
}

ByteSet::ByteSet(int64_t size) : words_(size / kWordBits + 1) {}

void ByteSet::insert(const Footprint &footprint) {
  footprint.anyRun([&](Run run) {
    Words words(run);
    words_[words.first] |= words.firstMask;
    for (int64_t word = words.first + 1; word < words.last; ++word)
      words_[word] = kAllBits;
    words_[words.last] |= words.lastMask;
    return false;
  });
}

bool ByteSet::containsAll(const Footprint &footprint) const {
  return !footprint.anyRun([&](Run run) { return differs(run, kAllBits); });
}

bool ByteSet::containsAny(const Footprint &footprint) const {
  return footprint.anyRun([&](Run run) { return differs(run, 0); });
}

bool ByteSet::differs(Run run, uint64_t pattern) const {
  Words words(run);
  uint64_t difference = ((words_[words.first] ^ pattern) & words.firstMask) |
                        ((words_[words.last] ^ pattern) & words.lastMask);
  for (int64_t word = words.first + 1; word < words.last; ++word)
    difference |= words_[word] ^ pattern;
  return difference != 0;
}

} // namespace tenon::sim
