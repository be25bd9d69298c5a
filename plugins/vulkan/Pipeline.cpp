#include "Pipeline.h"

#include <fmt/format.h>

#include <cstring>

namespace tenon::vulkan {
namespace {

ExecutableHeader headerOf(std::span<const std::byte> executable) {
  ExecutableHeader header{.magic = 0};
  if (executable.size() > sizeof(header) && executable.size() % sizeof(uint32_t) == 0)
    std::memcpy(&header, executable.data(), sizeof(header));
  if (header.magic != ExecutableHeader::kMagic)
    throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT,
                     "the executable is not a Vulkan kernel of Tenon's");
  return header;
}

vk::raii::DescriptorSetLayout createBindings(const vk::raii::Device &device, uint32_t count) {
  std::vector<vk::DescriptorSetLayoutBinding> bindings;
  bindings.reserve(count);
  for (uint32_t binding = 0; binding < count; ++binding)
    bindings.push_back({.binding = binding,
                        .descriptorType = vk::DescriptorType::eStorageBuffer,
                        .descriptorCount = 1,
                        .stageFlags = vk::ShaderStageFlagBits::eCompute});
  return {device, {.bindingCount = count, .pBindings = bindings.data()}};
}

} // namespace

Pipeline::Pipeline(const vk::raii::PhysicalDevice &physical, const vk::raii::Device &device,
                   std::span<const std::byte> executable, const sdk::Cache &cache)
    : header(headerOf(executable)), bindings(createBindings(device, header.buffers)),
      layout(device, {.setLayoutCount = 1, .pSetLayouts = &*bindings}) {
  // The words must be aligned.
  const std::span<const std::byte> code = executable.subspan(sizeof(header));
  std::vector<uint32_t> words(code.size() / sizeof(uint32_t));
  std::memcpy(words.data(), code.data(), code.size());
  const vk::raii::ShaderModule shader(device, {.codeSize = code.size(), .pCode = words.data()});

  const std::string key =
      fmt::format("vulkan\n{:02x}\n{}", fmt::join(physical.getProperties().pipelineCacheUUID, ""),
                  std::string_view(reinterpret_cast<const char *>(code.data()), code.size()));
  const std::string stored = cache.load(key);
  const vk::raii::PipelineCache compiled(
      device, {.initialDataSize = stored.size(), .pInitialData = stored.data()});
  handle =
      device.createComputePipeline(compiled, {.stage = {.stage = vk::ShaderStageFlagBits::eCompute,
                                                        .module = *shader,
                                                        .pName = kEntryPoint},
                                              .layout = *layout});
  if (!stored.empty())
    return;
  const std::vector<uint8_t> bytes = compiled.getData();
  cache.store(key, bytes.data(), bytes.size());
}

} // namespace tenon::vulkan
