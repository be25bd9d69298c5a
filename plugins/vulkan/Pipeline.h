// An executable: a SPIR-V module, compiled for one device.
#pragma once

#include "Api.h"
#include "Executable.h"

#include <tenon/sdk/Driver.h>

#include <span>

namespace tenon::vulkan {

struct Pipeline : sdk::Executable {
  /// Each has a pipeline cache of its own in `cache`, so that one that is no longer used can go.
  Pipeline(const vk::raii::PhysicalDevice &physical, const vk::raii::Device &device,
           std::span<const std::byte> executable, const sdk::Cache &cache);

  ExecutableHeader header;
  vk::raii::DescriptorSetLayout bindings;
  vk::raii::PipelineLayout layout;
  vk::raii::Pipeline handle = nullptr;
};

} // namespace tenon::vulkan
