// The layout of a .tnn file: this header, the table of Artifact.fbs, then the data section.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace tenon::hal::artifact {

static_assert(std::endian::native == std::endian::little, "the header is written as it is stored");

/// Like PNG's, it does not survive a transfer that treats the file as text.
inline constexpr std::string_view kMagic = "\x89TNN\r\n\x1a\n";
inline constexpr uint64_t kVersion = 1;
/// The data section starts at a multiple of this, so that mapped weights can be imported.
inline constexpr uint64_t kDataAlignment = 4096;

struct Header {
  std::array<char, kMagic.size()> magic;
  uint64_t version;
  /// Of the bytes from the next field to the data section, whose parts have their own.
  uint64_t checksum;
  uint64_t fileSize;
  uint64_t tableSize;
};

inline constexpr size_t kChecksummedFrom = offsetof(Header, fileSize);

constexpr uint64_t alignUp(uint64_t size, uint64_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

constexpr uint64_t dataOffset(uint64_t tableSize) {
  return alignUp(sizeof(Header) + tableSize, kDataAlignment);
}

/// The 64-bit XXH3 of the pieces end to end.
uint64_t checksum(std::span<const std::span<const std::byte>> pieces);

} // namespace tenon::hal::artifact
