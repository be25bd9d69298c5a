// ONNX's files hold several elements of 4 or 2 bits in a byte, the first in its lowest bits.
// Everywhere else, each element has a byte to itself.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace tenon::hal {

/// The bytes that `count` elements of `bits` bits take when packed.
size_t packedSize(size_t count, unsigned bits);

std::vector<std::byte> packElements(std::span<const std::byte> elements, unsigned bits);

/// Fills `elements`, of which `packed` must hold as many.
void unpackElements(std::span<const std::byte> packed, unsigned bits,
                    std::span<std::byte> elements);

} // namespace tenon::hal
