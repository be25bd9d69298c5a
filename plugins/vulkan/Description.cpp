#include "Description.h"

#include <fmt/format.h>

#include <bit>
#include <thread>

namespace tenon::vulkan {
namespace {

using vk::raii::PhysicalDevice;

template <typename Properties>
Properties propertiesOf(const PhysicalDevice &device) {
  return device.getProperties2<vk::PhysicalDeviceProperties2, Properties>()
      .template get<Properties>();
}

bool hasExtension(const PhysicalDevice &device, std::string_view name) {
  return std::ranges::any_of(device.enumerateDeviceExtensionProperties(),
                             [&](const auto &offer) { return offer.extensionName.data() == name; });
}

std::optional<uint32_t> computeFamilyOf(const PhysicalDevice &device) {
  const std::vector<vk::QueueFamilyProperties> families = device.getQueueFamilyProperties();
  for (uint32_t family = 0; family < families.size(); ++family)
    if (families[family].queueFlags & vk::QueueFlagBits::eCompute)
      return family;
  return std::nullopt;
}

/// Empty if it is usable.
std::string_view whatItLacks(const PhysicalDevice &device) {
  if (device.getProperties().apiVersion < VK_API_VERSION_1_2)
    return "Vulkan 1.2";
  if (!computeFamilyOf(device))
    return "a compute queue";
  if (!propertiesOf<vk::PhysicalDeviceVulkan12Properties>(device)
           .shaderSignedZeroInfNanPreserveFloat32)
    return "floats that keep infinities and NaNs";
  return {};
}

/// There is no float64, since shaders have no exp, log or pow for it.
std::vector<TenonElementType> typesOf(const PhysicalDevice &device) {
  const Features features =
      device.getFeatures2<vk::PhysicalDeviceFeatures2, vk::PhysicalDeviceVulkan11Features,
                          vk::PhysicalDeviceVulkan12Features>();
  const vk::PhysicalDeviceFeatures &core = features.get<vk::PhysicalDeviceFeatures2>().features;
  const auto &recent = features.get<vk::PhysicalDeviceVulkan12Features>();
  const bool stores16 = features.get<vk::PhysicalDeviceVulkan11Features>().storageBuffer16BitAccess;
  const auto floats = propertiesOf<vk::PhysicalDeviceVulkan12Properties>(device);

  std::vector<TenonElementType> types = {TENON_TYPE_I32, TENON_TYPE_U32, TENON_TYPE_F32};
  if (recent.shaderInt8 && recent.storageBuffer8BitAccess)
    types.insert(types.end(), {TENON_TYPE_BOOL, TENON_TYPE_I8, TENON_TYPE_U8});
  if (core.shaderInt16 && stores16)
    types.insert(types.end(), {TENON_TYPE_I16, TENON_TYPE_U16});
  if (core.shaderInt64)
    types.insert(types.end(), {TENON_TYPE_I64, TENON_TYPE_U64});
  if (recent.shaderFloat16 && stores16 && floats.shaderRoundingModeRTEFloat16 &&
      floats.shaderSignedZeroInfNanPreserveFloat16)
    types.push_back(TENON_TYPE_F16);
  return types;
}

uint64_t memoryBytesOf(const PhysicalDevice &device) {
  const vk::PhysicalDeviceMemoryProperties memory = device.getMemoryProperties();
  uint64_t bytes = 0;
  for (uint32_t heap = 0; heap < memory.memoryHeapCount; ++heap)
    if (memory.memoryHeaps[heap].flags & vk::MemoryHeapFlagBits::eDeviceLocal)
      bytes = std::max(bytes, memory.memoryHeaps[heap].size);
  return bytes;
}

/// Only extensions count them. The others get a typical number.
uint32_t coresOf(const PhysicalDevice &device) {
  if (hasExtension(device, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME))
    return propertiesOf<vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV>(device).shaderSMCount;
  if (hasExtension(device, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME))
    return propertiesOf<vk::PhysicalDeviceShaderCoreProperties2AMD>(device).activeComputeUnitCount;
  return device.getProperties().deviceType == vk::PhysicalDeviceType::eDiscreteGpu ? 32 : 8;
}

/// A subgroup is one vector of the processor, which loads its lanes one at a time from any memory.
void describeSoftware(sdk::GpuFacts &gpu) {
  gpu.isSoftware = true;
  gpu.cores = std::max(std::thread::hardware_concurrency(), 1U);
  gpu.workgroups.threads = std::min(gpu.workgroups.threads, 4 * gpu.workgroups.subgroupThreads);
  gpu.workgroups.resident = 1;
  gpu.operationsPerCycle = gpu.workgroups.subgroupThreads;
  gpu.loadedPerCycle = 2;
  gpu.transactionBytes = sizeof(float);
  gpu.mainLatencyCycles = gpu.sharedLatencyCycles = 4;
}

FoundDevice describe(PhysicalDevice device) {
  // lavapipe silently ends a thread's loops after 65,535 iterations. The margin is for the loops
  // of branches that the thread does not take, which it enters too.
  constexpr uint32_t kLavapipeIterations = 60000;
  const vk::PhysicalDeviceProperties properties = device.getProperties();
  const vk::PhysicalDeviceLimits &limits = properties.limits;
  const auto identity = propertiesOf<vk::PhysicalDeviceVulkan11Properties>(device);
  const uint32_t maxThreads =
      std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]);

  sdk::GpuFacts gpu;
  gpu.name = properties.deviceName.data();
  gpu.id = fmt::format("{:02x}", fmt::join(identity.deviceUUID, ""));
  gpu.cores = coresOf(device);
  gpu.memoryBytes = memoryBytesOf(device);
  gpu.bufferAlignment = std::max(gpu.bufferAlignment, limits.minStorageBufferOffsetAlignment);
  gpu.sharedBytes = limits.maxComputeSharedMemorySize;
  gpu.types = typesOf(device);
  sdk::Workgroups &grid = gpu.workgroups;
  grid.threads = std::min(grid.threads, std::bit_floor(maxThreads));
  grid.subgroupThreads = identity.subgroupSize;
  grid.maxWorkgroups = std::min(limits.maxComputeWorkGroupCount[0], INT32_MAX / grid.threads);
  grid.maxBuffers = std::min({limits.maxPerStageDescriptorStorageBuffers,
                              limits.maxDescriptorSetStorageBuffers, limits.maxPerStageResources});
  grid.maxBufferBytes = std::min<uint32_t>(limits.maxStorageBufferRange, INT32_MAX);
  if (properties.deviceType == vk::PhysicalDeviceType::eCpu)
    describeSoftware(gpu);
  if (propertiesOf<vk::PhysicalDeviceVulkan12Properties>(device).driverID ==
      vk::DriverId::eMesaLlvmpipe)
    grid.maxIterations = kLavapipeIterations;
  const uint32_t family = *computeFamilyOf(device);
  sdk::Workgroups most = grid;
  most.threads = maxThreads;
  most.maxWorkgroups = limits.maxComputeWorkGroupCount[0];
  return {std::move(device), sdk::describeGpu(gpu), most, family};
}

std::vector<FoundDevice> search() {
  std::vector<FoundDevice> found;
  std::string reason = "the Vulkan drivers find no device";
  // A laptop may list its integrated GPU before its discrete one.
  for (const bool isDiscrete : {true, false}) {
    for (PhysicalDevice &device : instance().enumeratePhysicalDevices()) {
      const vk::PhysicalDeviceProperties properties = device.getProperties();
      if (isDiscrete != (properties.deviceType == vk::PhysicalDeviceType::eDiscreteGpu))
        continue;
      if (const std::string_view lack = whatItLacks(device); !lack.empty())
        reason = fmt::format("'{}' does not have {}", properties.deviceName.data(), lack);
      else
        found.push_back(describe(std::move(device)));
    }
  }
  if (found.empty())
    throw sdk::Error(TENON_ERROR_UNAVAILABLE, reason);
  sdk::numberGpus(found);
  return found;
}

} // namespace

const std::vector<FoundDevice> &findDevices() {
  static const std::vector<FoundDevice> devices = attempt("list its devices", search);
  return devices;
}

Features featuresFor(const sdk::Machine &machine) {
  const bool has8 = machine.hasType(TENON_TYPE_I8);
  const bool has16 = machine.hasType(TENON_TYPE_I16);
  const bool hasHalf = machine.hasType(TENON_TYPE_F16);
  return {{.features = {.shaderInt64 = machine.hasType(TENON_TYPE_I64), .shaderInt16 = has16}},
          {.storageBuffer16BitAccess = has16 || hasHalf},
          {.storageBuffer8BitAccess = has8,
           .shaderFloat16 = hasHalf,
           .shaderInt8 = has8,
           .timelineSemaphore = true}};
}

} // namespace tenon::vulkan
