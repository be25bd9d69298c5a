#include "core/exec/Arena.h"

#include <llvm/Support/MathExtras.h>

namespace tenon {

uint64_t Arena::allocate(uint64_t bytes) {
  bytes = llvm::alignTo(bytes, alignment_);
  if (bytes == 0)
    return 0;

  auto best = holes_.end();
  for (auto hole = holes_.begin(); hole != holes_.end(); ++hole)
    if (hole->second >= bytes && (best == holes_.end() || hole->second < best->second))
      best = hole;
  if (best == holes_.end()) {
    const bool endsInHole =
        !holes_.empty() && holes_.rbegin()->first + holes_.rbegin()->second == size_;
    best = endsInHole ? std::prev(holes_.end()) : holes_.emplace(size_, 0).first;
    best->second = bytes;
    size_ = best->first + bytes;
  }

  const auto [offset, available] = *best;
  holes_.erase(best);
  if (available > bytes)
    holes_[offset + bytes] = available - bytes;
  return offset;
}

void Arena::release(uint64_t offset, uint64_t bytes) {
  bytes = llvm::alignTo(bytes, alignment_);
  if (bytes == 0)
    return;

  if (const auto after = holes_.find(offset + bytes); after != holes_.end()) {
    bytes += after->second;
    holes_.erase(after);
  }
  const auto hole = holes_.emplace(offset, bytes).first;
  if (hole == holes_.begin())
    return;
  if (const auto before = std::prev(hole); before->first + before->second == offset) {
    before->second += bytes;
    holes_.erase(hole);
  }
}

} // namespace tenon
