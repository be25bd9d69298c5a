#include "hal/Device.h"

#include "hal/Boundary.h"
#include "hal/DriverCache.h"
#include "hal/Files.h"

#include <algorithm>
#include <atomic>

namespace tenon::hal {

struct OpenDevice {
  Target target;
  const TenonDriverTable &driver;
  std::unique_ptr<TenonDevice, void (*)(TenonDevice *)> handle;
  mutable std::atomic<bool> isLost = false;

  OpenDevice(Target opened, const TenonDriverTable &table, TenonDevice *raw)
      : target(std::move(opened)), driver(table), handle(raw, table.close_device) {}
  OpenDevice(const OpenDevice &) = delete;
  OpenDevice &operator=(const OpenDevice &) = delete;

  ~OpenDevice() {
    const PluginCall inPlugin(target.plugin->name(), "close_device");
    handle.reset();
  }

  const sdk::Memory &memory() const { return target.machine.memories.front(); }

  template <typename Entry, typename... Args>
  Result<> call(std::string_view name, Entry TenonDriverTable::*entry, Args... args) const {
    const PluginCall inPlugin(target.plugin->name(), name);
    Result<> outcome = callPlugin(driver.*entry, handle.get(), args...);
    const TenonStatus status = outcome ? TENON_OK : outcome.error().status;
    if (status == TENON_ERROR_DEVICE_LOST)
      isLost = true;
    if (status == TENON_ERROR_DEVICE_LOST || status == TENON_ERROR_INTERNAL)
      outcome.error().culprit = target.plugin->name();
    return outcome;
  }
};

template <typename Raw>
void Handle<Raw>::Deleter::operator()(Raw *raw) const {
  const PluginCall inPlugin(device->target.plugin->name(), "releasing an object");
  release(device->handle.get(), raw);
}

template class Handle<TenonBuffer>;
template class Handle<TenonExecutable>;
template class Handle<TenonCommandList>;
template class Handle<TenonSemaphore>;

namespace {

constexpr uint32_t kMainMemory = 0;

tl::unexpected<Error> unsupported(std::string message) {
  return tl::unexpected(Error{std::move(message), TENON_ERROR_UNSUPPORTED});
}

bool needsSynchronization(const sdk::Memory &memory) {
  return memory.hasFlags(TENON_MEMORY_HOST_VISIBLE) && !memory.hasFlags(TENON_MEMORY_HOST_COHERENT);
}

/// Calls an entry whose last argument but the error receives a new handle.
template <typename Object, typename Raw, typename Entry, typename... Args>
Result<Object> create(const std::shared_ptr<const OpenDevice> &device,
                      void (*release)(TenonDevice *, Raw *), std::string_view name, Entry entry,
                      Args... args) {
  Raw *raw = nullptr;
  TENON_TRY(device->call(name, entry, args..., &raw));
  return Object(device, raw, release);
}

} // namespace

Result<std::byte *> Buffer::map() const {
  if (!device().memory().hasFlags(TENON_MEMORY_HOST_VISIBLE))
    return unsupported("the buffer is not visible to the host");
  void *host = nullptr;
  TENON_TRY(device().call("map_buffer", &TenonDriverTable::map_buffer, get(), &host));
  return static_cast<std::byte *>(host);
}

Result<> Buffer::flush(uint64_t offset, uint64_t size) const {
  if (!needsSynchronization(device().memory()))
    return {};
  return device().call("flush_range", &TenonDriverTable::flush_range, range(offset, size));
}

Result<> Buffer::invalidate(uint64_t offset, uint64_t size) const {
  if (!needsSynchronization(device().memory()))
    return {};
  return device().call("invalidate_range", &TenonDriverTable::invalidate_range,
                       range(offset, size));
}

Result<> Semaphore::signal(uint64_t value) const {
  return device().call("signal_semaphore", &TenonDriverTable::signal_semaphore, at(value));
}

Result<> Semaphore::wait(uint64_t value, Deadline deadline) const {
  uint64_t deadlineNs = TENON_WAIT_FOREVER;
  if (deadline)
    deadlineNs =
        std::max<int64_t>(std::chrono::nanoseconds(deadline->time_since_epoch()).count(), 0);
  return device().call("wait_semaphore", &TenonDriverTable::wait_semaphore, at(value), deadlineNs);
}

Command Command::launch(const Executable &executable, std::vector<TenonBufferRange> inputs,
                        const std::vector<TenonBufferRange> &outputs) {
  Command command{.executable = executable.get(), .inputCount = inputs.size()};
  command.ranges = std::move(inputs);
  command.ranges.insert(command.ranges.end(), outputs.begin(), outputs.end());
  return command;
}

Command Command::copy(TenonBufferRange from, TenonBufferRange to) {
  return {TENON_COMMAND_COPY, {from, to}};
}

Command Command::upload(const std::byte *from, TenonBufferRange to) {
  return {TENON_COMMAND_UPLOAD, {to}, const_cast<std::byte *>(from)};
}

Command Command::download(TenonBufferRange from, std::byte *to) {
  return {TENON_COMMAND_DOWNLOAD, {from}, to};
}

Result<Device> Device::open(Target target, const sdk::DeviceOptions &options) {
  TENON_TRY(target.probe());
  TENON_TRY(cacheCapacity());
  const TenonDriverTable &driver = *target.plugin->driverTable();
  const sdk::MachineView machine(target.machine);
  auto raw = sdk::makeStruct<TenonDeviceOptions>();
  raw.threads = options.threads;
  raw.flags = options.flags & driver.open_flags;
  raw.cache = driverCache();
  TenonDevice *handle = nullptr;
  const std::string plugin = target.plugin->name();
  const PluginCall inPlugin(plugin, "open_device");
  if (Result<> opened = callPlugin(driver.open_device, machine.get(), &raw, &handle); !opened) {
    opened.error().culprit = plugin;
    return tl::unexpected(std::move(opened).error());
  }
  return Device(std::make_shared<const OpenDevice>(std::move(target), driver, handle));
}

const Target &Device::target() const {
  return open_->target;
}

const sdk::Memory &Device::memory() const {
  return open_->memory();
}

bool Device::isLost() const {
  return open_->isLost;
}

Result<Buffer> Device::allocate(uint64_t size) const {
  // Most vendors' APIs have no empty buffers.
  return create<Buffer>(open_, open_->driver.release_buffer, "allocate_buffer",
                        &TenonDriverTable::allocate_buffer, kMainMemory,
                        std::max<uint64_t>(size, 1));
}

bool Device::canImport(const std::byte *host) const {
  return memory().hasFlags(TENON_MEMORY_IMPORT) &&
         (memory().hasFlags(TENON_MEMORY_IMPORT_UNALIGNED) ||
          reinterpret_cast<uintptr_t>(host) % memory().alignment == 0);
}

Result<Buffer> Device::import(std::span<const std::byte> host) const {
  if (!canImport(host.data()))
    return unsupported("the device cannot import host memory at this address");
  return create<Buffer>(open_, open_->driver.release_buffer, "import_buffer",
                        &TenonDriverTable::import_buffer, kMainMemory,
                        const_cast<std::byte *>(host.data()), host.size());
}

Result<Executable> Device::load(std::span<const std::byte> binary) const {
  return create<Executable>(open_, open_->driver.release_executable, "load_executable",
                            &TenonDriverTable::load_executable, binary.data(), binary.size());
}

Result<CommandList> Device::record(std::span<const Command> commands) const {
  std::vector<TenonCommand> raw;
  for (const Command &command : commands)
    raw.push_back({.struct_size = sizeof(TenonCommand),
                   .kind = command.kind,
                   .executable = command.executable,
                   .ranges = command.ranges.data(),
                   .range_count = command.ranges.size(),
                   .input_count = command.inputCount,
                   .host = command.host,
                   .label = command.label.c_str()});
  return create<CommandList>(open_, open_->driver.release_commands, "record_commands",
                             &TenonDriverTable::record_commands, raw.data(), raw.size());
}

Result<Semaphore> Device::createSemaphore() const {
  return create<Semaphore>(open_, open_->driver.release_semaphore, "create_semaphore",
                           &TenonDriverTable::create_semaphore);
}

Result<> Device::submit(const CommandList &commands, const Submission &submission) const {
  const TenonSubmission raw{.struct_size = sizeof(TenonSubmission),
                            .flags = submission.mayBlock ? TENON_SUBMIT_MAY_BLOCK : 0U,
                            .commands = commands.get(),
                            .waits = submission.waits.data(),
                            .wait_count = submission.waits.size(),
                            .signals = submission.signals.data(),
                            .signal_count = submission.signals.size()};
  return open_->call("submit", &TenonDriverTable::submit, &raw);
}

Result<> Device::execute(std::span<const Command> commands) const {
  if (commands.empty())
    return {};
  TENON_TRY_ASSIGN(const CommandList list, record(commands));
  TENON_TRY_ASSIGN(const Semaphore semaphore, createSemaphore());
  const TenonTimepoint done = semaphore.at(1);
  TENON_TRY(submit(list, {.signals = {&done, 1}, .mayBlock = true}));
  return semaphore.wait(done.value);
}

Result<sdk::Profile> Device::takeProfile() const {
  struct Visited {
    sdk::Counters totals;
    std::vector<Result<sdk::LaunchRecord>> launches;
  };
  const auto visitTotal = [](void *context, TenonCounter total) noexcept {
    static_cast<Visited *>(context)->totals[sdk::readString(total.name)] = total.value;
  };
  const auto visitLaunch = [](void *context, const TenonLaunchRecord *launch) noexcept {
    static_cast<Visited *>(context)->launches.push_back(
        catchErrors([&] { return sdk::readLaunchRecord(launch); }));
  };
  Visited visited;
  const TenonProfileVisitor visitor{&visited, visitTotal, visitLaunch};
  if (open_->driver.take_profile)
    TENON_TRY(open_->call("take_profile", &TenonDriverTable::take_profile, &visitor));

  sdk::Profile profile{std::move(visited.totals)};
  for (Result<sdk::LaunchRecord> &launch : visited.launches) {
    TENON_TRY_ASSIGN(profile.launches.emplace_back(), std::move(launch));
  }
  return profile;
}

std::optional<std::string> limitingResource(const sdk::Counters &counters) {
  constexpr std::string_view kPrefix = "limit.";
  std::optional<std::string> resource;
  uint64_t most = 0;
  for (const auto &[name, cycles] : counters) {
    if (name.starts_with(kPrefix) && cycles > most) {
      resource = name.substr(kPrefix.size());
      most = cycles;
    }
  }
  return resource;
}

} // namespace tenon::hal
