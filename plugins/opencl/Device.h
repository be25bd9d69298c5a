// The driver: buffers in the device's memory, and one queue that runs in order.
#pragma once

#include "Description.h"

#include <tenon/sdk/QueuedDevice.h>

namespace tenon::opencl {

struct Buffer : sdk::Buffer {
  Buffer(uint64_t size, Owned<cl_mem> handle) : sdk::Buffer(size), memory(std::move(handle)) {}

  Owned<cl_mem> memory;
};

class Device : public sdk::QueuedDevice {
public:
  Device(const sdk::Machine &machine, const sdk::DeviceOptions &options);

  static std::string probe(const sdk::Machine &machine);

  std::unique_ptr<sdk::Buffer> allocateBuffer(uint32_t memory, uint64_t size) override;
  std::unique_ptr<sdk::Executable> loadExecutable(const std::byte *binary, size_t size) override;
  std::unique_ptr<sdk::CommandList> record(const std::vector<sdk::Command> &commands) override;

  cl_command_queue queue() const { return queue_.get(); }
  /// In each workgroup.
  size_t threads() const { return threads_; }

private:
  cl_device_id device_;
  size_t threads_;
  sdk::Cache cache_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
};

} // namespace tenon::opencl
