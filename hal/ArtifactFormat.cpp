#include "hal/ArtifactFormat.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tenon::hal::artifact {

uint64_t checksum(std::span<const std::span<const std::byte>> pieces) {
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  for (const std::span<const std::byte> piece : pieces)
    XXH3_64bits_update(&state, piece.data(), piece.size());
  return XXH3_64bits_digest(&state);
}

} // namespace tenon::hal::artifact
