#include "Allocator.h"

#include <fmt/format.h>

namespace tenon::vulkan {
namespace {

using Usage = vk::BufferUsageFlagBits;
using Property = vk::MemoryPropertyFlagBits;

/// A larger range gets a block of its own.
constexpr uint64_t kBlockBytes = 32 << 20;
/// The most that any device may ask of a storage buffer's offset.
constexpr uint64_t kAlignment = 256;

} // namespace

Allocator::Range::Range(Allocator &allocator, Block &block, uint64_t offset, uint64_t size)
    : allocator_(allocator), block_(block), offset_(offset), size_(size) {}

Allocator::Range::~Range() {
  allocator_.release(block_, offset_, size_);
}

Allocator::Allocator(const vk::raii::PhysicalDevice &physical, const vk::raii::Device &device,
                     Use use)
    : device_(device), use_(use), memory_(physical.getMemoryProperties()),
      largestAllocation_(
          physical
              .getProperties2<vk::PhysicalDeviceProperties2, vk::PhysicalDeviceVulkan11Properties>()
              .get<vk::PhysicalDeviceVulkan11Properties>()
              .maxMemoryAllocationSize) {}

std::unique_ptr<Allocator::Range> Allocator::allocate(uint64_t size) {
  if (size > largestAllocation_ - kAlignment)
    throw sdk::Error(
        TENON_ERROR_OUT_OF_MEMORY,
        fmt::format("the device allocates less than {} bytes at once, and {} are needed",
                    largestAllocation_, size));
  size = (size + kAlignment - 1) / kAlignment * kAlignment;
  const auto fits = [&](const auto &gap) { return gap.second >= size; };

  const std::lock_guard lock(mutex_);
  auto block = std::ranges::find_if(
      blocks_, [&](const Block &other) { return std::ranges::any_of(other.gaps, fits); });
  if (block == blocks_.end())
    block = blocks_.insert(block, createBlock(std::max(size, kBlockBytes)));
  const auto [offset, room] = *std::ranges::find_if(block->gaps, fits);
  block->gaps.erase(offset);
  if (room > size)
    block->gaps[offset + size] = room - size;
  return std::make_unique<Range>(*this, *block, offset, size);
}

/// The first block stays, so that a run of short-lived ranges does not allocate for each.
void Allocator::release(Block &block, uint64_t offset, uint64_t size) {
  const std::lock_guard lock(mutex_);
  if (const auto next = block.gaps.extract(offset + size))
    size += next.mapped();
  auto gap = block.gaps.emplace(offset, size).first;
  if (gap != block.gaps.begin() && std::prev(gap)->first + std::prev(gap)->second == offset) {
    std::prev(gap)->second += size;
    block.gaps.erase(gap);
  }
  if (block.gaps.begin()->second == block.size && &block != &blocks_.front())
    blocks_.remove_if([&](const Block &other) { return &other == &block; });
}

Allocator::Block Allocator::createBlock(uint64_t size) const {
  const vk::BufferUsageFlags copies = Usage::eTransferSrc | Usage::eTransferDst;
  vk::raii::Buffer buffer(
      device_,
      {.size = size, .usage = use_ == Use::Storage ? copies | Usage::eStorageBuffer : copies});
  const vk::MemoryRequirements needs = buffer.getMemoryRequirements();
  const uint32_t type = memoryTypeAmong(needs.memoryTypeBits);
  if (const uint64_t heap = memory_.memoryHeaps[memory_.memoryTypes[type].heapIndex].size;
      needs.size > heap)
    throw sdk::Error(TENON_ERROR_OUT_OF_MEMORY,
                     fmt::format("the device has {} bytes, and {} are needed", heap, needs.size));
  vk::raii::DeviceMemory memory(device_, {.allocationSize = needs.size, .memoryTypeIndex = type});
  buffer.bindMemory(*memory, 0);
  void *data = use_ == Use::Staging ? memory.mapMemory(0, size) : nullptr;
  return {std::move(memory), std::move(buffer), size, static_cast<std::byte *>(data), {{0, size}}};
}

/// Every device has the last of each use's choices. The host reads uncached memory very slowly.
uint32_t Allocator::memoryTypeAmong(uint32_t allowed) const {
  const vk::MemoryPropertyFlags mapped = Property::eHostVisible | Property::eHostCoherent;
  const std::vector<vk::MemoryPropertyFlags> choices =
      use_ == Use::Storage ? std::vector<vk::MemoryPropertyFlags>{Property::eDeviceLocal}
                           : std::vector{mapped | Property::eHostCached, mapped};
  for (const vk::MemoryPropertyFlags wanted : choices)
    for (uint32_t type = 0; type < memory_.memoryTypeCount; ++type)
      if ((allowed >> type & 1) != 0 &&
          (memory_.memoryTypes[type].propertyFlags & wanted) == wanted)
        return type;
  throw sdk::Error(TENON_ERROR_UNSUPPORTED, "the device has no memory for buffers");
}

} // namespace tenon::vulkan
