#include "Device.h"

#include "Commands.h"
#include "Pipeline.h"

#include <fmt/format.h>

namespace tenon::vulkan {
namespace {

vk::raii::Device open(const FoundDevice &found) {
  const float priority = 1;
  const vk::DeviceQueueCreateInfo queue{
      .queueFamilyIndex = found.queueFamily, .queueCount = 1, .pQueuePriorities = &priority};
  const Features features = featuresFor(found.machine);
  return {found.handle,
          {.pNext = &features.get(), .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue}};
}

vk::raii::Semaphore createTimeline(const vk::raii::Device &device) {
  const vk::SemaphoreTypeCreateInfo type{.semaphoreType = vk::SemaphoreType::eTimeline};
  return {device, vk::SemaphoreCreateInfo{.pNext = &type}};
}

} // namespace

Device::Device(const sdk::Machine &machine, const sdk::DeviceOptions &options) try
    : QueuedDevice(options), found_(sdk::chooseGpu(findDevices(), machine)), cache_(options.cache),
      device_(open(found_)), queue_(device_, found_.queueFamily, 0),
      timeline_(createTimeline(device_)), storage_(found_.handle, device_, Allocator::Use::Storage),
      staging_(found_.handle, device_, Allocator::Use::Staging) {
} catch (const vk::SystemError &error) {
  throw toError(error, "open the device");
}

std::string Device::probe(const sdk::Machine &machine) {
  return *sdk::chooseGpu(findDevices(), machine).machine.property(sdk::kDeviceIdKey);
}

std::unique_ptr<sdk::Buffer> Device::allocateBuffer(uint32_t memory, uint64_t size) {
  checkMemory(memory);
  return attempt(fmt::format("allocate {} bytes", size),
                 [&] { return std::make_unique<Buffer>(size, storage_); });
}

std::unique_ptr<sdk::Executable> Device::loadExecutable(const std::byte *binary, size_t size) {
  return attempt("compile a kernel", [&] {
    return std::make_unique<Pipeline>(found_.handle, device_, std::span(binary, size), cache_);
  });
}

std::unique_ptr<sdk::CommandList> Device::record(const std::vector<sdk::Command> &commands) {
  return attempt("record commands", [&] { return std::make_unique<Commands>(*this, commands); });
}

/// The specification has a wait on a lost device return in finite time.
void Device::execute(vk::CommandBuffer commands) {
  const uint64_t finished = ++submissions_;
  const vk::TimelineSemaphoreSubmitInfo value{.signalSemaphoreValueCount = 1,
                                              .pSignalSemaphoreValues = &finished};
  queue_.submit(vk::SubmitInfo{.pNext = &value,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &commands,
                               .signalSemaphoreCount = 1,
                               .pSignalSemaphores = &*timeline_});
  const vk::SemaphoreWaitInfo wait{
      .semaphoreCount = 1, .pSemaphores = &*timeline_, .pValues = &finished};
  while (device_.waitSemaphores(wait, UINT64_MAX) == vk::Result::eTimeout) {
  }
}

} // namespace tenon::vulkan
