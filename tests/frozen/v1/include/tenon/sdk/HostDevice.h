// A ready Device whose buffers are host memory. A vendor adds only how to load and run a kernel:
//
//   class AcmeDevice : public sdk::HostDevice {
//   public:
//     AcmeDevice(const sdk::Machine &machine, const sdk::DeviceOptions &options)
//         : HostDevice(machine, options) {}
//     static std::string probe(const sdk::Machine &) { return "acme-0"; }
//     std::unique_ptr<sdk::HostKernel> loadKernel(const std::byte *binary, size_t size) override;
//   };
#pragma once

#include <tenon/sdk/Driver.h>
#include <tenon/sdk/Error.h>
#include <tenon/sdk/Machine.h>
#include <tenon/sdk/QueuedDevice.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace tenon::sdk {

/// A launch's arguments, resolved once when it is recorded.
struct HostLaunch {
  /// The address and the bytes of each argument, in the kernel's order.
  std::vector<void *> buffers;
  std::vector<uint64_t> sizes;
  /// The first `inputCount` buffers are read-only.
  size_t inputCount = 0;
  std::vector<int64_t> scalars;
};

class HostKernel : public Executable {
public:
  /// Unless its device is reentrant, that runs one kernel at a time. An exception fails the
  /// submission.
  virtual void run(const HostLaunch &launch) = 0;

  /// Called after each run. Override to set its counters and spans, or to replace the host's
  /// measure of its duration. The counters of the launch's last run are still there.
  virtual void report(LaunchRecord & /*record*/) {}
};

/// It has one queue. Buffers live in memory 0, whose size, alignment and flags it enforces.
class HostDevice : public QueuedDevice {
public:
  HostDevice(const Machine &machine, const DeviceOptions &options,
             Concurrency concurrency = Concurrency::Serial)
      : QueuedDevice(options, concurrency), memory_(machine.memories.at(0)) {}

  /// Throws if the device cannot run these bytes, which are valid only during the call.
  virtual std::unique_ptr<HostKernel> loadKernel(const std::byte *binary, size_t size) = 0;

  std::unique_ptr<Buffer> allocateBuffer(uint32_t memory, uint64_t size) final {
    checkMemory(memory);
    auto buffer = std::make_unique<HostBuffer>(*this, size);
    void *data = nullptr;
    const size_t alignment = std::max<size_t>(memory_.alignment, alignof(std::max_align_t));
    if (posix_memalign(&data, alignment, std::max<size_t>(size, 1)) != 0)
      throw Error(TENON_ERROR_OUT_OF_MEMORY,
                  "the host cannot allocate " + std::to_string(size) + " bytes");
    buffer->owned.reset(data);
    buffer->data = static_cast<std::byte *>(data);
    return buffer;
  }

  std::unique_ptr<Buffer> importBuffer(uint32_t memory, void *host, uint64_t size) final {
    checkMemory(memory);
    if (!memory_.hasFlags(TENON_MEMORY_IMPORT))
      return Device::importBuffer(memory, host, size);
    if (!memory_.hasFlags(TENON_MEMORY_IMPORT_UNALIGNED) &&
        reinterpret_cast<uintptr_t>(host) % memory_.alignment != 0)
      throw Error(TENON_ERROR_INVALID_ARGUMENT, "imported memory must be aligned to " +
                                                    std::to_string(memory_.alignment) + " bytes");
    auto buffer = std::make_unique<HostBuffer>(*this, size);
    buffer->data = static_cast<std::byte *>(host);
    return buffer;
  }

  std::unique_ptr<Executable> loadExecutable(const std::byte *binary, size_t size) final {
    return loadKernel(binary, size);
  }

  std::unique_ptr<CommandList> record(const std::vector<Command> &commands) final {
    auto list = std::make_unique<Replay>(*this);
    for (const Command &command : commands)
      list->steps.push_back(resolve(command));
    return list;
  }

private:
  struct Free {
    void operator()(void *data) const { std::free(data); }
  };

  /// Takes its size from the memory's capacity for as long as it lives.
  struct HostBuffer final : Buffer {
    HostBuffer(HostDevice &owner, uint64_t size) : Buffer(size), device(owner) {
      device.reserve(size);
    }
    ~HostBuffer() override { device.usedBytes_ -= size(); }

    void *map() override {
      return device.memory_.hasFlags(TENON_MEMORY_HOST_VISIBLE) ? data : Buffer::map();
    }

    HostDevice &device;
    std::byte *data = nullptr;
    std::unique_ptr<void, Free> owned;
  };

  /// A launch, or without a kernel a copy.
  struct Step {
    HostKernel *kernel = nullptr;
    HostLaunch launch;
    LaunchRecord record; ///< Kept between runs, so that they allocate nothing.
    const void *from = nullptr;
    void *to = nullptr;
    size_t size = 0;
  };

  struct Replay final : HostCommandList {
    explicit Replay(HostDevice &owner) : device(owner) {}

    void run() override {
      for (Step &step : steps) {
        if (step.kernel)
          device.launch(step);
        else if (step.size != 0)
          std::memmove(step.to, step.from, step.size);
      }
    }

    HostDevice &device;
    std::vector<Step> steps;
  };

  void launch(Step &step) {
    using Clock = std::chrono::steady_clock;
    LaunchRecord &record = step.record;
    const Clock::time_point start = recordsLaunches() ? Clock::now() : Clock::time_point();
    StringSink message;
    const TenonStatus status = guard(message.get(), [&] { step.kernel->run(step.launch); });
    if (status != TENON_OK)
      throw Error(status,
                  (record.label.empty() ? "" : "in '" + record.label + "': ") + message.text());
    if (recordsLaunches())
      record.durationNs = std::chrono::duration<double, std::nano>(Clock::now() - start).count();

    step.kernel->report(record);
    report(record);
  }

  static void *address(const BufferRange &range) {
    return static_cast<HostBuffer *>(range.buffer)->data + range.offset;
  }

  static Step resolve(const Command &command) {
    Step step;
    if (command.kind != TENON_COMMAND_LAUNCH) {
      const std::vector<BufferRange> &ranges = command.ranges;
      step.from = command.kind == TENON_COMMAND_UPLOAD ? command.host : address(ranges.front());
      step.to = command.kind == TENON_COMMAND_DOWNLOAD ? command.host : address(ranges.back());
      step.size = ranges.front().size;
      return step;
    }
    step.kernel = static_cast<HostKernel *>(command.executable);
    for (const BufferRange &range : command.ranges) {
      step.launch.buffers.push_back(address(range));
      step.launch.sizes.push_back(range.size);
    }
    step.launch.inputCount = command.inputCount;
    step.launch.scalars = command.scalars;
    step.record.label = command.label;
    return step;
  }

  void reserve(uint64_t size) {
    uint64_t used = usedBytes_;
    do {
      if (size > memory_.size - used)
        throw Error(TENON_ERROR_OUT_OF_MEMORY,
                    "memory '" + memory_.name + "' has " + std::to_string(memory_.size - used) +
                        " bytes free, and " + std::to_string(size) + " are needed");
    } while (!usedBytes_.compare_exchange_weak(used, used + size));
  }

  Memory memory_;
  std::atomic<uint64_t> usedBytes_{0};
};

} // namespace tenon::sdk
