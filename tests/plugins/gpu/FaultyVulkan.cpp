// Takes the place of the Vulkan loader, and passes on all but one kind of call.

#include "Fault.h"

#include <dlfcn.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

namespace {

PFN_vkGetDeviceProcAddr findInDevice = nullptr;

template <typename Function>
PFN_vkVoidFunction erased(Function function) {
  return reinterpret_cast<PFN_vkVoidFunction>(+function);
}

PFN_vkVoidFunction findOrSpoil(VkDevice device, const char *wanted) {
  const std::string_view name = wanted;
  if (isFault("exhausted") && name == "vkAllocateMemory")
    return erased([](VkDevice, const VkMemoryAllocateInfo *, const VkAllocationCallbacks *,
                     VkDeviceMemory *) { return VK_ERROR_OUT_OF_DEVICE_MEMORY; });
  if (isFault("lost") && name == "vkQueueSubmit")
    return erased([](VkQueue, uint32_t, const VkSubmitInfo *, VkFence) { return VK_SUCCESS; });
  if (isFault("lost") && name == "vkWaitSemaphores")
    return erased(
        [](VkDevice, const VkSemaphoreWaitInfo *, uint64_t) { return VK_ERROR_DEVICE_LOST; });
  if (isFault("unordered") && name == "vkCmdPipelineBarrier")
    return erased([](VkCommandBuffer, VkPipelineStageFlags, VkPipelineStageFlags, VkDependencyFlags,
                     uint32_t, const VkMemoryBarrier *, uint32_t, const VkBufferMemoryBarrier *,
                     uint32_t, const VkImageMemoryBarrier *) {});
  return name == "vkGetDeviceProcAddr" ? erased(findOrSpoil) : findInDevice(device, wanted);
}

} // namespace

extern "C" PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) {
  static const auto findInLoader = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      dlsym(dlopen(TENON_VULKAN_LOADER, RTLD_NOW | RTLD_LOCAL), "vkGetInstanceProcAddr"));
  const PFN_vkVoidFunction found = findInLoader(instance, name);
  if (!found || std::string_view(name) != "vkGetDeviceProcAddr")
    return found;
  findInDevice = reinterpret_cast<PFN_vkGetDeviceProcAddr>(found);
  return erased(findOrSpoil);
}
