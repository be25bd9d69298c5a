#include "Device.h"

#include "Commands.h"
#include "Program.h"

#include <fmt/format.h>

namespace tenon::opencl {

Device::Device(const sdk::Machine &machine, const sdk::DeviceOptions &options)
    : QueuedDevice(options), device_(sdk::chooseGpu(findDevices(), machine).handle),
      threads_(machine.workgroups->threads), cache_(options.cache),
      context_(
          create("open the device", CL(CreateContext), nullptr, 1, &device_, nullptr, nullptr)),
      queue_(create("create a queue", CL(CreateCommandQueue), context_.get(), device_,
                    recordsLaunches() ? CL_QUEUE_PROFILING_ENABLE : 0)) {}

std::string Device::probe(const sdk::Machine &machine) {
  return *sdk::chooseGpu(findDevices(), machine).machine.property(sdk::kDeviceIdKey);
}

std::unique_ptr<sdk::Buffer> Device::allocateBuffer(uint32_t memory, uint64_t size) {
  checkMemory(memory);
  if (const auto most = ask<cl_ulong>(device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE); size > most)
    throw sdk::Error(TENON_ERROR_OUT_OF_MEMORY,
                     fmt::format("the device allocates at most {} bytes at once, and {} are needed",
                                 most, size));
  return std::make_unique<Buffer>(size,
                                  create(fmt::format("allocate {} bytes", size), CL(CreateBuffer),
                                         context_.get(), CL_MEM_READ_WRITE, size, nullptr));
}

std::unique_ptr<sdk::Executable> Device::loadExecutable(const std::byte *binary, size_t size) {
  const std::string_view source(reinterpret_cast<const char *>(binary), size);
  return std::make_unique<Program>(context_.get(), device_, source, cache_);
}

std::unique_ptr<sdk::CommandList> Device::record(const std::vector<sdk::Command> &commands) {
  return std::make_unique<Commands>(*this, commands);
}

} // namespace tenon::opencl
