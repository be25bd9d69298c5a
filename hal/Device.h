// An open device and the objects made on it. <tenon/abi/driver.h> states the contract.
//
// All are thread-safe. Each object keeps its device open, and must itself outlive the submissions
// that use it. Errors carry the driver's status and message.
#pragma once

#include "hal/Result.h"
#include "hal/Target.h"

#include <tenon/abi/driver.h>
#include <tenon/sdk/Driver.h>
#include <tenon/sdk/Profile.h>

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tenon::hal {

struct OpenDevice;

/// The most host threads that a user may give a device.
inline constexpr uint32_t kMostThreads = 1024;

/// Owns one of a driver's handles.
template <typename Raw>
class Handle {
public:
  using Release = void (*)(TenonDevice *, Raw *);

  Handle(std::shared_ptr<const OpenDevice> device, Raw *raw, Release release)
      : raw_(raw, Deleter{std::move(device), release}) {}

  Raw *get() const { return raw_.get(); }

protected:
  const OpenDevice &device() const { return *raw_.get_deleter().device; }

private:
  struct Deleter {
    std::shared_ptr<const OpenDevice> device;
    Release release;

    void operator()(Raw *raw) const;
  };

  std::unique_ptr<Raw, Deleter> raw_;
};

using Executable = Handle<TenonExecutable>;
using CommandList = Handle<TenonCommandList>;

class Buffer : public Handle<TenonBuffer> {
public:
  using Handle::Handle;

  TenonBufferRange range(uint64_t offset, uint64_t size) const { return {get(), offset, size}; }

  /// For host-visible memory. The mapping lasts as long as the buffer.
  Result<std::byte *> map() const;
  /// After the host writes mapped bytes, and before it reads them. Free for coherent memory.
  Result<> flush(uint64_t offset, uint64_t size) const;
  Result<> invalidate(uint64_t offset, uint64_t size) const;
};

class Semaphore : public Handle<TenonSemaphore> {
public:
  using Handle::Handle;
  using Deadline = std::optional<std::chrono::steady_clock::time_point>;

  TenonTimepoint at(uint64_t value) const { return {get(), value}; }

  Result<> signal(uint64_t value) const;
  /// Fails with TENON_ERROR_DEADLINE_EXCEEDED, or with what made the semaphore fail.
  Result<> wait(uint64_t value, Deadline deadline = std::nullopt) const;
};

struct Command {
  static Command launch(const Executable &executable, std::vector<TenonBufferRange> inputs,
                        const std::vector<TenonBufferRange> &outputs);
  static Command copy(TenonBufferRange from, TenonBufferRange to);
  /// The host memory must outlive the command list.
  static Command upload(const std::byte *from, TenonBufferRange to);
  static Command download(TenonBufferRange from, std::byte *to);

  TenonCommandKind kind = TENON_COMMAND_LAUNCH;
  std::vector<TenonBufferRange> ranges;
  void *host = nullptr;
  TenonExecutable *executable = nullptr;
  size_t inputCount = 0;
  /// Names a launch in its failure and in its record.
  std::string label;
};

struct Submission {
  std::span<const TenonTimepoint> waits;
  std::span<const TenonTimepoint> signals;
  /// Set if the caller waits for the work next.
  bool mayBlock = false;
};

/// Copies refer to the same device.
class Device {
public:
  /// Drops the flags that the target does not honor.
  static Result<Device> open(Target target, const sdk::DeviceOptions &options = {});

  const Target &target() const;
  /// The memory that holds its buffers.
  const sdk::Memory &memory() const;
  /// Whether a call has failed with TENON_ERROR_DEVICE_LOST.
  bool isLost() const;

  Result<Buffer> allocate(uint64_t size) const;
  /// Whether `import` takes memory at this address, which must be aligned for its elements.
  bool canImport(const std::byte *host) const;
  /// The bytes must outlive the buffer. A command may write it only if they are writable.
  Result<Buffer> import(std::span<const std::byte> host) const;

  Result<Executable> load(std::span<const std::byte> binary) const;
  Result<CommandList> record(std::span<const Command> commands) const;
  Result<Semaphore> createSemaphore() const;
  Result<> submit(const CommandList &commands, const Submission &submission) const;
  /// Runs commands that are needed only once, and waits for them.
  Result<> execute(std::span<const Command> commands) const;

  /// What it measured since the last call; empty if its driver measures nothing.
  Result<sdk::Profile> takeProfile() const;

  bool operator==(const Device &) const = default;

private:
  explicit Device(std::shared_ptr<const OpenDevice> open) : open_(std::move(open)) {}

  std::shared_ptr<const OpenDevice> open_;
};

/// The resource that limited the most cycles, or nothing if the counters do not say.
std::optional<std::string> limitingResource(const sdk::Counters &counters);

} // namespace tenon::hal
