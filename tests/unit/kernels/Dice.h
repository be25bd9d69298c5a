#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>

#include <algorithm>
#include <random>

namespace tenon::test {

/// Random choices that are the same with every standard library.
class Dice {
public:
  explicit Dice(uint32_t seed) : random_(seed) {}

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % static_cast<uint64_t>(high - low + 1));
  }

  bool chance(int64_t oneIn) { return between(1, oneIn) == 1; }

  template <typename T>
  T pick(llvm::ArrayRef<T> choices) {
    return choices[random_() % choices.size()];
  }

  llvm::SmallVector<int64_t> each(int64_t count, int64_t low, int64_t high) {
    llvm::SmallVector<int64_t> values(count);
    std::ranges::generate(values, [&] { return between(low, high); });
    return values;
  }

  llvm::SmallVector<int64_t> permutation(int64_t count) {
    llvm::SmallVector<int64_t> order;
    for (int64_t next = 0; next < count; ++next)
      order.insert(order.begin() + between(0, next), next);
    return order;
  }

private:
  std::mt19937 random_;
};

} // namespace tenon::test
