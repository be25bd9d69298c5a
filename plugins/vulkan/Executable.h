// The bytes that the compiler gives the driver: this header, and then a SPIR-V module.
#pragma once

#include <cstdint>

namespace tenon::vulkan {

struct ExecutableHeader {
  /// "TVK1".
  static constexpr uint32_t kMagic = 0x314b5654;

  uint32_t magic = kMagic;
  uint32_t workgroups = 0;
  /// They are the storage buffers of descriptor set 0, in the order of the launch.
  uint32_t buffers = 0;
};

inline constexpr const char *kEntryPoint = "main";

} // namespace tenon::vulkan
