// The system's Vulkan devices, described from what they report.
#pragma once

#include "Api.h"

#include <tenon/sdk/Gpu.h>

namespace tenon::vulkan {

using Features = vk::StructureChain<vk::PhysicalDeviceFeatures2, vk::PhysicalDeviceVulkan11Features,
                                    vk::PhysicalDeviceVulkan12Features>;

struct FoundDevice {
  vk::raii::PhysicalDevice handle;
  sdk::Machine machine;
  /// The most that it can run.
  sdk::Workgroups limits;
  /// Of the queues that compute.
  uint32_t queueFamily;
};

/// At least one, or it throws the reason. They are searched for once.
const std::vector<FoundDevice> &findDevices();

/// What the kernels for a machine use.
Features featuresFor(const sdk::Machine &machine);

} // namespace tenon::vulkan
