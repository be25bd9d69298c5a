// The driver: buffers in the device's own memory, and one compute queue.
#pragma once

#include "Allocator.h"
#include "Description.h"

#include <tenon/sdk/QueuedDevice.h>

namespace tenon::vulkan {

struct Buffer : sdk::Buffer {
  Buffer(uint64_t size, Allocator &allocator)
      : sdk::Buffer(size), range(allocator.allocate(size)) {}

  std::unique_ptr<Allocator::Range> range;
};

class Device : public sdk::QueuedDevice {
public:
  Device(const sdk::Machine &machine, const sdk::DeviceOptions &options);

  static std::string probe(const sdk::Machine &machine);

  std::unique_ptr<sdk::Buffer> allocateBuffer(uint32_t memory, uint64_t size) override;
  std::unique_ptr<sdk::Executable> loadExecutable(const std::byte *binary, size_t size) override;
  std::unique_ptr<sdk::CommandList> record(const std::vector<sdk::Command> &commands) override;

  const FoundDevice &found() const { return found_; }
  const vk::raii::Device &handle() const { return device_; }
  Allocator &staging() { return staging_; }

  /// Returns when the commands have finished. Only the list that is running may call it.
  void execute(vk::CommandBuffer commands);

private:
  const FoundDevice &found_;
  sdk::Cache cache_;
  vk::raii::Device device_;
  vk::raii::Queue queue_;
  /// Counts the submissions that have finished.
  vk::raii::Semaphore timeline_;
  uint64_t submissions_ = 0;
  Allocator storage_;
  Allocator staging_;
};

} // namespace tenon::vulkan
