#include "hal/Packing.h"

namespace tenon::hal {
namespace {

std::byte lowBits(std::byte value, unsigned bits) {
  return value & ~(std::byte{0xFF} << bits);
}

} // namespace

size_t packedSize(size_t count, unsigned bits) {
  const size_t perByte = 8 / bits;
  return (count + perByte - 1) / perByte;
}

std::vector<std::byte> packElements(std::span<const std::byte> elements, unsigned bits) {
  std::vector<std::byte> packed(packedSize(elements.size(), bits));
  for (size_t index = 0; index < elements.size(); ++index)
    packed[index * bits / 8] |= lowBits(elements[index], bits) << (index * bits % 8);
  return packed;
}

void unpackElements(std::span<const std::byte> packed, unsigned bits,
                    std::span<std::byte> elements) {
  for (size_t index = 0; index < elements.size(); ++index)
    elements[index] = lowBits(packed[index * bits / 8] >> (index * bits % 8), bits);
}

} // namespace tenon::hal
