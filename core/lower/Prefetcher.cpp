#include "core/lower/Prefetcher.h"

#include "core/tn/Types.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>

using namespace mlir;

namespace tenon {

Prefetcher::Prefetcher(ImplicitLocOpBuilder &builder, const sdk::Machine &machine, Value buffer)
    : builder_(builder), buffer_(buffer) {
  if (!machine.findEngine(TENON_ENGINE_VECTOR)->hasFlags(TENON_ENGINE_PREFETCHES))
    return;
  const int64_t elementBytes = tn::elementBytes(getElementTypeOrSelf(buffer));
  for (const sdk::Memory &memory : machine.memories) {
    if (memory.kind != TENON_MEMORY_CACHE)
      continue;
    line_ = llvm::divideCeilSigned(static_cast<int64_t>(memory.alignment), elementBytes);
    firstRoom_ = static_cast<int64_t>(memory.size) / 2 / elementBytes;
    if (outerRoom_ == INT64_MAX)
      outerRoom_ = firstRoom_;
  }
}

bool Prefetcher::pays(int64_t elements, Into cache) const {
  return elements > (cache == Into::FirstCache ? firstRoom_ : outerRoom_);
}

void Prefetcher::fetch(Value position, int64_t begin, int64_t end, Into cache) {
  const uint32_t locality = cache == Into::FirstCache ? 3 : 2;
  for (int64_t distance = begin; distance < end; distance += line_) {
    const Value ahead = builder_.createOrFold<arith::AddIOp>(
        position, arith::ConstantIndexOp::create(builder_, distance));
    memref::PrefetchOp::create(builder_, buffer_, ahead, /*isWrite=*/false, locality,
                               /*isDataCache=*/true);
  }
}

} // namespace tenon
