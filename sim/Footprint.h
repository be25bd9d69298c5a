#pragma once

#include <tenon/sim/Isa.h>

#include <array>
#include <cstdint>
#include <vector>

/// Which bytes an access touches, without regard to their order or values.
namespace tenon::sim {

/// The bytes from `begin` up to but not including `end`.
struct Run {
  int64_t begin = 0;
  int64_t end = 0;

  bool overlaps(const Run &other) const { return begin < other.end && other.begin < end; }
  Run movedBy(int64_t bytes) const { return {begin + bytes, end + bytes}; }
};

/// The bytes of a strided array, as contiguous runs that are as long as can be.
class Footprint {
public:
  /// No bytes.
  Footprint() = default;
  explicit Footprint(Run run) : hull_(run), runBytes_(run.end - run.begin) {}
  /// Of the array whose first element is at byte 0.
  Footprint(Type type, const Extents &extents, const Strides &strides);

  Footprint movedBy(int64_t bytes) const;

  /// The least run that holds all of it.
  const Run &hull() const { return hull_; }

  /// Whether `test` holds for any of its runs. It stops at the first.
  bool anyRun(auto &&test) const { return runBytes_ != 0 && anyRun(test, rank_, hull_.begin); }

  /// Exact, even where the two interleave.
  bool overlaps(const Footprint &other) const;

private:
  struct Repeat {
    int64_t stride;
    int64_t count;
  };

  bool anyRun(auto &test, size_t rank, int64_t begin) const {
    if (rank == 0)
      return test(Run{begin, begin + runBytes_});
    const Repeat &repeat = repeats_[rank - 1];
    for (int64_t index = 0; index < repeat.count; ++index)
      if (anyRun(test, rank - 1, begin + index * repeat.stride))
        return true;
    return false;
  }

  Run hull_;
  int64_t runBytes_ = 0;
  std::array<Repeat, kRank> repeats_{}; ///< By rising stride.
  size_t rank_ = 0;
};

/// A set of the bytes below some size, which starts empty.
class ByteSet {
public:
  explicit ByteSet(int64_t size);

  void insert(const Footprint &footprint);
  bool containsAll(const Footprint &footprint) const;
  bool containsAny(const Footprint &footprint) const;

private:
  /// Whether any bit of the run differs from that of `pattern`.
  bool differs(Run run, uint64_t pattern) const;

  std::vector<uint64_t> words_;
};

} // namespace tenon::sim
