// A HAL driver as C++ classes. <tenon/abi/driver.h> states the contract: any thread may call, and
// an object is destroyed only after the work that uses it has finished. Failures are exceptions.
//
// For a device whose memory the host can address, start from <tenon/sdk/HostDevice.h> instead.
#pragma once

#include <tenon/abi/driver.h>
#include <tenon/sdk/Error.h>
#include <tenon/sdk/Machine.h>
#include <tenon/sdk/Profile.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::sdk {

/// What the host holds a handle to.
class DriverObject {
public:
  DriverObject() = default;
  DriverObject(const DriverObject &) = delete;
  DriverObject &operator=(const DriverObject &) = delete;
  virtual ~DriverObject() = default;
};

class Buffer : public DriverObject {
public:
  explicit Buffer(uint64_t size) : size_(size) {}

  uint64_t size() const { return size_; }

  /// Override for host-visible memory.
  virtual void *map() {
    throw Error(TENON_ERROR_UNSUPPORTED, "the buffer is not visible to the host");
  }
  /// Override for memory that is visible but not coherent.
  virtual void flush(uint64_t /*offset*/, uint64_t /*size*/) {}
  virtual void invalidate(uint64_t /*offset*/, uint64_t /*size*/) {}

private:
  uint64_t size_;
};

class Executable : public DriverObject {};

class CommandList : public DriverObject {};

class Semaphore : public DriverObject {
public:
  virtual void signal(uint64_t value) = 0;
  /// Returns false at the deadline, and throws the failure of a semaphore that has failed.
  virtual bool wait(uint64_t value, uint64_t deadlineNs) = 0;
};

/// Lies within its buffer.
struct BufferRange {
  Buffer *buffer = nullptr;
  uint64_t offset = 0;
  uint64_t size = 0;
};

/// Well formed: it has the executable, ranges and host pointer that its kind needs.
struct Command {
  TenonCommandKind kind = TENON_COMMAND_LAUNCH;
  Executable *executable = nullptr;
  std::vector<BufferRange> ranges;
  size_t inputCount = 0;
  std::vector<int64_t> scalars;
  void *host = nullptr;
  std::string label;
};

struct Timepoint {
  Semaphore *semaphore = nullptr;
  uint64_t value = 0;
};

/// A view of the caller's array, valid until `submit` returns.
class Timepoints {
public:
  Timepoints(const TenonTimepoint *first, size_t count) : first_(first), count_(count) {}

  size_t size() const { return count_; }
  Timepoint operator[](size_t index) const {
    return {reinterpret_cast<Semaphore *>(first_[index].semaphore), first_[index].value};
  }

private:
  const TenonTimepoint *first_;
  size_t count_;
};

struct Submission {
  uint32_t queue;
  bool mayBlock;
  CommandList &commands;
  Timepoints waits;
  Timepoints signals;
};

/// The host's cache for what a driver compiles. A key names all that the value depends on.
class Cache {
public:
  Cache() = default;
  explicit Cache(const TenonCache *table) : table_(table) {}

  /// Empty if there is no such entry.
  std::string load(std::string_view key) const {
    StringSink value;
    if (table_)
      table_->load(key.data(), key.size(), value.get());
    return value.take();
  }

  void store(std::string_view key, const void *value, size_t size) const {
    if (table_)
      table_->store(key.data(), key.size(), value, size);
  }

private:
  const TenonCache *table_ = nullptr;
};

struct DeviceOptions {
  /// How many host threads the device may keep busy; 0 lets it choose.
  uint32_t threads = 0;
  /// TENON_OPEN flags.
  uint32_t flags = 0;
  Cache cache = {};

  bool has(uint32_t flag) const { return (flags & flag) != 0; }
};

/// A subclass also has
///
///   MyDevice(const Machine &, const DeviceOptions &);
///   static std::string probe(const Machine &);
///
/// `probe` returns the stable id of the device that runs code for the machine, or throws an Error
/// with TENON_ERROR_UNAVAILABLE. A device is constructed only for a machine that passes it.
class Device : public DriverObject {
public:
  /// The TENON_OPEN flags that it honors. A subclass may declare its own.
  static constexpr uint32_t kOpenFlags = 0;

  virtual std::unique_ptr<Buffer> allocateBuffer(uint32_t memory, uint64_t size) = 0;
  /// Override for memory with TENON_MEMORY_IMPORT.
  virtual std::unique_ptr<Buffer> importBuffer(uint32_t /*memory*/, void * /*host*/,
                                               uint64_t /*size*/) {
    throw Error(TENON_ERROR_UNSUPPORTED, "the device cannot import host memory");
  }
  /// The bytes are valid only during the call.
  virtual std::unique_ptr<Executable> loadExecutable(const std::byte *binary, size_t size) = 0;
  virtual std::unique_ptr<CommandList> record(const std::vector<Command> &commands) = 0;
  virtual std::unique_ptr<Semaphore> createSemaphore() = 0;
  virtual void submit(const Submission &submission) = 0;
  /// What the device measured since the last call.
  virtual Profile takeProfile() { return {}; }
};

namespace detail {

inline void require(bool condition, const char *message) {
  if (!condition)
    throw Error(TENON_ERROR_INVALID_ARGUMENT, message);
}

inline BufferRange readRange(const TenonBufferRange &raw) {
  auto *buffer = reinterpret_cast<Buffer *>(raw.buffer);
  require(buffer != nullptr, "a range has no buffer");
  if (raw.offset > buffer->size() || raw.size > buffer->size() - raw.offset)
    throw Error(TENON_ERROR_INVALID_ARGUMENT, "a range of " + std::to_string(raw.size) +
                                                  " bytes at offset " + std::to_string(raw.offset) +
                                                  " leaves its buffer of " +
                                                  std::to_string(buffer->size()) + " bytes");
  return {buffer, raw.offset, raw.size};
}

inline void checkCommand(const Command &command) {
  const std::vector<BufferRange> &ranges = command.ranges;
  switch (command.kind) {
  case TENON_COMMAND_LAUNCH:
    require(command.executable != nullptr, "a launch has no executable");
    require(command.inputCount <= ranges.size(), "a launch has more inputs than ranges");
    break;
  case TENON_COMMAND_COPY:
    require(ranges.size() == 2 && ranges[0].size == ranges[1].size,
            "a copy needs two ranges of one size");
    break;
  case TENON_COMMAND_UPLOAD:
  case TENON_COMMAND_DOWNLOAD:
    require(ranges.size() == 1 && (command.host || ranges[0].size == 0),
            "an upload or download needs one range and host memory");
    break;
  default:
    throw Error(TENON_ERROR_UNSUPPORTED, "unknown command kind " + std::to_string(command.kind));
  }
}

inline Command readCommand(const TenonCommand &raw) {
  Command command;
  command.kind = raw.kind;
  command.executable = reinterpret_cast<Executable *>(raw.executable);
  for (const TenonBufferRange &range : readArray(raw.ranges, raw.range_count, "ranges"))
    command.ranges.push_back(readRange(range));
  command.inputCount = raw.input_count;
  command.scalars = readArray(raw.scalars, raw.scalar_count, "scalars");
  command.host = raw.host;
  command.label = readString(raw.label);
  checkCommand(command);
  return command;
}

/// The driver table's entries. A handle is a pointer to the base class of the same name.
namespace driver {

inline Device &unwrap(TenonDevice *device) {
  return *reinterpret_cast<Device *>(device);
}

template <typename Handle, typename Object>
void handOver(Handle **handle, std::unique_ptr<Object> object) {
  *handle = reinterpret_cast<Handle *>(object.release());
}

template <typename Object, typename Handle>
void release(TenonDevice *, Handle *handle) {
  delete reinterpret_cast<Object *>(handle);
}

template <typename VendorDevice>
TenonStatus probe(const TenonMachine *machine, const TenonSink *id, const TenonSink *error) {
  return guard(error, [&] { write(id, VendorDevice::probe(readMachine(machine))); });
}

template <typename VendorDevice>
TenonStatus openDevice(const TenonMachine *rawMachine, const TenonDeviceOptions *rawOptions,
                       TenonDevice **device, const TenonSink *error) {
  return guard(error, [&] {
    const Machine machine = readMachine(rawMachine);
    const TenonDeviceOptions options = readStruct(rawOptions);
    checkExtensions(options.extensions);
    VendorDevice::probe(machine);
    std::unique_ptr<Device> opened = std::make_unique<VendorDevice>(
        machine, DeviceOptions{options.threads, options.flags, Cache(options.cache)});
    handOver(device, std::move(opened));
  });
}

inline void closeDevice(TenonDevice *device) {
  delete &unwrap(device);
}

inline TenonStatus allocateBuffer(TenonDevice *device, uint32_t memory, uint64_t size,
                                  TenonBuffer **buffer, const TenonSink *error) {
  return guard(error, [&] { handOver(buffer, unwrap(device).allocateBuffer(memory, size)); });
}

inline TenonStatus importBuffer(TenonDevice *device, uint32_t memory, void *host, uint64_t size,
                                TenonBuffer **buffer, const TenonSink *error) {
  return guard(error, [&] { handOver(buffer, unwrap(device).importBuffer(memory, host, size)); });
}

inline TenonStatus mapBuffer(TenonDevice *, TenonBuffer *buffer, void **host,
                             const TenonSink *error) {
  return guard(error, [&] { *host = reinterpret_cast<Buffer *>(buffer)->map(); });
}

template <void (Buffer::*Synchronize)(uint64_t, uint64_t)>
TenonStatus synchronizeRange(TenonDevice *, TenonBufferRange raw, const TenonSink *error) {
  return guard(error, [&] {
    const BufferRange range = readRange(raw);
    (range.buffer->*Synchronize)(range.offset, range.size);
  });
}

inline TenonStatus loadExecutable(TenonDevice *device, const void *binary, size_t size,
                                  TenonExecutable **executable, const TenonSink *error) {
  return guard(error, [&] {
    const auto *bytes = static_cast<const std::byte *>(binary);
    handOver(executable, unwrap(device).loadExecutable(bytes, size));
  });
}

inline TenonStatus recordCommands(TenonDevice *device, const TenonCommand *raw, size_t count,
                                  TenonCommandList **list, const TenonSink *error) {
  return guard(error, [&] {
    std::vector<Command> commands;
    for (const TenonCommand &command : readStructs(raw, count, "commands"))
      commands.push_back(readCommand(command));
    handOver(list, unwrap(device).record(commands));
  });
}

inline TenonStatus submit(TenonDevice *device, const TenonSubmission *source,
                          const TenonSink *error) {
  return guard(error, [&] {
    const TenonSubmission raw = readStruct(source);
    require(raw.commands != nullptr, "a submission has no command list");
    unwrap(device).submit({raw.queue,
                           (raw.flags & TENON_SUBMIT_MAY_BLOCK) != 0,
                           *reinterpret_cast<CommandList *>(raw.commands),
                           {raw.waits, raw.wait_count},
                           {raw.signals, raw.signal_count}});
  });
}

inline TenonStatus createSemaphore(TenonDevice *device, TenonSemaphore **semaphore,
                                   const TenonSink *error) {
  return guard(error, [&] { handOver(semaphore, unwrap(device).createSemaphore()); });
}

inline TenonStatus signalSemaphore(TenonDevice *, TenonTimepoint point, const TenonSink *error) {
  return guard(error, [&] { reinterpret_cast<Semaphore *>(point.semaphore)->signal(point.value); });
}

inline TenonStatus waitSemaphore(TenonDevice *, TenonTimepoint point, uint64_t deadlineNs,
                                 const TenonSink *error) {
  bool reached = false;
  const TenonStatus status = guard(error, [&] {
    reached = reinterpret_cast<Semaphore *>(point.semaphore)->wait(point.value, deadlineNs);
  });
  if (status != TENON_OK || reached)
    return status;
  write(error, "the deadline passed");
  return TENON_ERROR_DEADLINE_EXCEEDED;
}

inline TenonStatus takeProfile(TenonDevice *device, const TenonProfileVisitor *visitor,
                               const TenonSink *error) {
  return guard(error, [&] { visit(*visitor, unwrap(device).takeProfile()); });
}

template <typename VendorDevice>
TenonDriverTable makeTable() {
  auto table = makeStruct<TenonDriverTable>();
  table.probe = probe<VendorDevice>;
  table.open_device = openDevice<VendorDevice>;
  table.close_device = closeDevice;
  table.allocate_buffer = allocateBuffer;
  table.release_buffer = release<Buffer>;
  table.load_executable = loadExecutable;
  table.release_executable = release<Executable>;
  table.record_commands = recordCommands;
  table.release_commands = release<CommandList>;
  table.submit = submit;
  table.create_semaphore = createSemaphore;
  table.release_semaphore = release<Semaphore>;
  table.signal_semaphore = signalSemaphore;
  table.wait_semaphore = waitSemaphore;
  table.import_buffer = importBuffer;
  table.map_buffer = mapBuffer;
  table.flush_range = synchronizeRange<&Buffer::flush>;
  table.invalidate_range = synchronizeRange<&Buffer::invalidate>;
  table.take_profile = takeProfile;
  table.open_flags = VendorDevice::kOpenFlags;
  return table;
}

} // namespace driver
} // namespace detail

/// The ABI's table for a subclass of Device.
template <typename VendorDevice>
const TenonDriverTable *driverTable() {
  static const TenonDriverTable table = detail::driver::makeTable<VendorDevice>();
  return &table;
}

} // namespace tenon::sdk
