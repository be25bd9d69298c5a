#pragma once

#include <cstdint>
#include <string>

namespace tenon::test {

/// The TOML of a valid simulated chip. Its scratchpads are small and of any number, and its DMA
/// engines connect them in any way that works. Its matrix engine may lack one type of float.
std::string generateRandomChip(uint32_t seed);

} // namespace tenon::test
