// A command list, recorded once into command buffers.
#pragma once

#include "Device.h"

#include <span>

namespace tenon::vulkan {

class Commands : public sdk::HostCommandList {
public:
  Commands(Device &device, std::span<const sdk::Command> commands);

  void run() override;

private:
  /// Host memory, and its place in a staging buffer.
  struct Transfer {
    void *host;
    uint64_t size;
    std::unique_ptr<Allocator::Range> staged;
  };

  /// The host stages the uploads before it, and takes the downloads after it.
  struct Batch {
    vk::raii::CommandBuffer commands;
    std::vector<Transfer> uploads = {};
    std::vector<Transfer> downloads = {};
  };

  void createPools(std::span<const sdk::Command> commands);
  void recordBatch(std::span<const sdk::Command> commands);
  void recordLaunch(const sdk::Command &launch, const vk::raii::CommandBuffer &buffer);
  void recordCopy(const sdk::Command &copy, Batch &batch);
  void reportLaunches();

  Device &device_;
  vk::raii::CommandPool commandPool_;
  vk::raii::DescriptorPool descriptorPool_ = nullptr;
  /// Two for each launch, if the device records them.
  vk::raii::QueryPool timestamps_ = nullptr;
  std::vector<sdk::LaunchRecord> launches_;
  std::vector<Batch> batches_;
};

} // namespace tenon::vulkan
