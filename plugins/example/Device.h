// The driver. sdk::HostDevice has the buffers, the queue and the semaphores of a device whose
// memory is the host's; one with memory of its own derives from sdk::QueuedDevice instead.
#pragma once

#include "MatMul.h"

#include <tenon/sdk/HostDevice.h>

namespace chip {

class Program : public sdk::HostKernel {
public:
  explicit Program(std::vector<Instruction> instructions)
      : instructions_(std::move(instructions)) {}

  void run(const sdk::HostLaunch &launch) override {
    for (const Instruction &instruction : instructions_) {
      Pointers pointers{};
      for (size_t index = 0; index < pointers.size(); ++index)
        pointers[index] = resolve(instruction.addresses[index], launch);
      execute(instruction, pointers);
    }
  }

private:
  void *resolve(Address address, const sdk::HostLaunch &launch) {
    if (address.buffer < 0)
      return nullptr;
    return static_cast<std::byte *>(launch.buffers.at(address.buffer)) + address.offset;
  }

  static void execute(const Instruction &instruction, const Pointers &pointers) {
    if (instruction.opcode == matmul::kOpcode)
      return matmul::run(instruction.fields<matmul::Fields>(), pointers);
    throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT,
                     "unknown opcode " + std::to_string(instruction.opcode));
  }

  std::vector<Instruction> instructions_;
};

class Device : public sdk::HostDevice {
public:
  Device(const sdk::Machine &machine, const sdk::DeviceOptions &options)
      : HostDevice(machine, options) {}

  /// The stable id of the device that runs code for a machine. Throw the reason if there is none.
  static std::string probe(const sdk::Machine & /*machine*/) { return "example-0"; }

  std::unique_ptr<sdk::HostKernel> loadKernel(const std::byte *binary, size_t size) override {
    if (size == 0)
      throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT, "the executable is empty");
    return std::make_unique<Program>(sdk::fromBytes<Instruction>({binary, size}));
  }
};

} // namespace chip
