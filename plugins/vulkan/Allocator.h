// Ranges of a few large buffers. A device allows only some thousands of allocations, and each is
// slow.
#pragma once

#include "Api.h"

#include <list>
#include <map>
#include <memory>
#include <mutex>

namespace tenon::vulkan {

/// Thread-safe. It must outlive its allocations.
class Allocator {
  struct Block;

public:
  enum class Use : uint8_t {
    /// In the device's own memory.
    Storage,
    /// Mapped and coherent, for the copies from and to the host.
    Staging,
  };

  struct Range {
    Range(const Range &) = delete;
    Range &operator=(const Range &) = delete;
    Range(Allocator &allocator, Block &block, uint64_t offset, uint64_t size);
    ~Range();

    vk::Buffer buffer() const { return *block_.buffer; }
    uint64_t offset() const { return offset_; }
    /// For staging.
    std::byte *data() const { return block_.data + offset_; }

  private:
    Allocator &allocator_;
    Block &block_;
    uint64_t offset_;
    uint64_t size_;
  };

  Allocator(const vk::raii::PhysicalDevice &physical, const vk::raii::Device &device, Use use);

  std::unique_ptr<Range> allocate(uint64_t size);

private:
  struct Block {
    vk::raii::DeviceMemory memory;
    vk::raii::Buffer buffer;
    uint64_t size;
    std::byte *data;
    /// The size of each, by its offset. No two touch.
    std::map<uint64_t, uint64_t> gaps;
  };

  Block createBlock(uint64_t size) const;
  uint32_t memoryTypeAmong(uint32_t allowed) const;
  void release(Block &block, uint64_t offset, uint64_t size);

  const vk::raii::Device &device_;
  Use use_;
  vk::PhysicalDeviceMemoryProperties memory_;
  uint64_t largestAllocation_;
  std::mutex mutex_;
  std::list<Block> blocks_;
};

} // namespace tenon::vulkan
