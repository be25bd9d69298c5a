#include "Description.h"

#include <fmt/format.h>

#include <bit>

namespace tenon::opencl {
namespace {

/// Calls a function such as `clGetPlatformIDs`. It fails if there is none.
template <typename Handle, typename Function, typename... Arguments>
std::vector<Handle> list(Function function, Arguments... arguments) {
  cl_uint count = 0;
  if (function(arguments..., 0, nullptr, &count) != CL_SUCCESS || count == 0)
    return {};
  std::vector<Handle> handles(count);
  check(function(arguments..., count, handles.data(), nullptr), "list its devices");
  return handles;
}

/// 16-bit floats need no extension, since they are only stored.
std::vector<TenonElementType> typesOf(cl_device_id device) {
  std::vector<TenonElementType> types = {TENON_TYPE_BOOL, TENON_TYPE_I8,  TENON_TYPE_U8,
                                         TENON_TYPE_I16,  TENON_TYPE_U16, TENON_TYPE_I32,
                                         TENON_TYPE_U32,  TENON_TYPE_F16, TENON_TYPE_F32};
  const auto extensions = ask<std::string>(device, CL_DEVICE_EXTENSIONS);
  if (ask<std::string>(device, CL_DEVICE_PROFILE) == "FULL_PROFILE" ||
      extensions.find("cles_khr_int64") != std::string::npos)
    types.insert(types.end(), {TENON_TYPE_I64, TENON_TYPE_U64});
  if (extensions.find("cl_khr_fp64") != std::string::npos)
    types.push_back(TENON_TYPE_F64);
  return types;
}

/// A processor runs a workgroup's threads one after another, so one thread with wide vectors does
/// best, and local memory is no faster than any other.
void describeProcessor(cl_device_id device, sdk::GpuFacts &gpu) {
  constexpr uint32_t kWorkgroupsPerCore = 64;
  constexpr uint64_t kMostLocalBytes = 256 << 10;
  const uint32_t lanes = std::bit_floor(
      std::clamp(ask<cl_uint>(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT), 1U, 16U));
  gpu.isSoftware = true;
  gpu.sharedBytes = std::min(gpu.sharedBytes, kMostLocalBytes);
  gpu.workgroups.threads = gpu.workgroups.subgroupThreads = gpu.workgroups.resident = 1;
  gpu.workgroups.maxWorkgroups = std::max(gpu.cores, 4U) * kWorkgroupsPerCore;
  gpu.lanesAtOnce = lanes;
  gpu.vectorBytes = lanes * sizeof(float);
  gpu.registerBytes = (lanes == 16 ? 32 : 16) * gpu.vectorBytes;
  gpu.operationsPerCycle = 2 * lanes;
  gpu.loadedPerCycle = 2 * static_cast<double>(gpu.vectorBytes);
  gpu.transactionBytes = sizeof(float);
  gpu.mainLatencyCycles = gpu.sharedLatencyCycles = 4;
}

FoundDevice describe(cl_device_id device, const std::string &place) {
  // Each buffer is a pointer and an offset.
  constexpr size_t kBytesPerBuffer = 16;
  // Some compilers keep a little of it for a kernel's arguments.
  constexpr uint64_t kReservedLocalBytes = 1024;
  const auto maxThreads = static_cast<uint32_t>(ask<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
  const auto localBytes = ask<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE);
  sdk::GpuFacts gpu;
  gpu.name = ask<std::string>(device, CL_DEVICE_NAME);
  gpu.id = fmt::format("{} {}", place, gpu.name);
  gpu.cores = ask<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS);
  gpu.memoryBytes = ask<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE);
  gpu.sharedBytes = localBytes - std::min(kReservedLocalBytes, localBytes / 2);
  gpu.types = typesOf(device);
  gpu.workgroups.threads = std::min(gpu.workgroups.threads, std::bit_floor(maxThreads));
  gpu.workgroups.maxWorkgroups = INT32_MAX / gpu.workgroups.threads;
  gpu.workgroups.maxBuffers = ask<size_t>(device, CL_DEVICE_MAX_PARAMETER_SIZE) / kBytesPerBuffer;
  gpu.workgroups.maxBufferBytes =
      std::min<cl_ulong>(ask<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE), INT32_MAX);
  sdk::Workgroups most = gpu.workgroups;
  most.threads = maxThreads;
  most.maxWorkgroups = INT32_MAX;
  // A processor's clock changes from one process to the next, which would spoil the kernel cache.
  if ((ask<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0)
    describeProcessor(device, gpu);
  else if (const auto megahertz = ask<cl_uint>(device, CL_DEVICE_MAX_CLOCK_FREQUENCY))
    gpu.clockGhz = megahertz / 1000.0;
  return {device, sdk::describeGpu(gpu), most};
}

/// Its version is such as "OpenCL C 1.2 PoCL".
bool isUsable(cl_device_id device) {
  return ask<cl_bool>(device, CL_DEVICE_AVAILABLE) != 0 &&
         ask<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) != 0 &&
         ask<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) != 0 &&
         ask<std::string>(device, CL_DEVICE_OPENCL_C_VERSION) >= "OpenCL C 1.2";
}

std::vector<FoundDevice> search() {
  const auto platforms = list<cl_platform_id>(CL(GetPlatformIDs));
  if (platforms.empty())
    throw sdk::Error(TENON_ERROR_UNAVAILABLE, "no OpenCL driver is installed");
  std::vector<FoundDevice> found;
  for (size_t platform = 0; platform < platforms.size(); ++platform) {
    const auto devices = list<cl_device_id>(CL(GetDeviceIDs), platforms[platform],
                                            cl_device_type{CL_DEVICE_TYPE_ALL});
    for (size_t index = 0; index < devices.size(); ++index)
      if (isUsable(devices[index]))
        found.push_back(describe(devices[index], fmt::format("{}.{}", platform, index)));
  }
  if (found.empty())
    throw sdk::Error(TENON_ERROR_UNAVAILABLE, "no device here compiles OpenCL C 1.2");
  sdk::numberGpus(found);
  return found;
}

} // namespace

const std::vector<FoundDevice> &findDevices() {
  static const std::vector<FoundDevice> devices = search();
  return devices;
}

} // namespace tenon::opencl
