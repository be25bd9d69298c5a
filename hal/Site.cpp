#include "hal/Site.h"

namespace tenon::hal {

Site::Site(Device device, Buffer arena, std::byte *mappedArena)
    : name_(device.target().name()), device_(std::move(device)), arena_(std::move(arena)),
      mappedArena_(mappedArena) {}

Result<Site> Site::open(const Target &target, uint64_t arenaSize,
                        const sdk::DeviceOptions &options) {
  TENON_TRY_ASSIGN(const Device device, Device::open(target, options));
  TENON_TRY_ASSIGN(Buffer arena, device.allocate(arenaSize));
  std::byte *mapped = nullptr;
  if (device.memory().hasFlags(TENON_MEMORY_HOST_VISIBLE | TENON_MEMORY_HOST_COHERENT)) {
    TENON_TRY_ASSIGN(mapped, arena.map());
  }
  return Site(device, std::move(arena), mapped);
}

Result<> Site::addExecutable(uint32_t index, std::span<const std::byte> binary) {
  TENON_TRY_ASSIGN(Executable loaded, device_.load(binary));
  executables_.emplace(index, std::move(loaded));
  return {};
}

Result<> Site::addConstant(uint32_t index, std::span<const std::byte> data) {
  const bool isImported = !data.empty() && device_.canImport(data.data());
  TENON_TRY_ASSIGN(Buffer buffer,
                   isImported ? device_.import(data) : device_.allocate(data.size()));
  const TenonBufferRange whole = buffer.range(0, data.size());
  constants_.emplace(index, std::move(buffer));
  if (isImported || data.empty())
    return {};
  const Command upload = Command::upload(data.data(), whole);
  TENON_TRY_ASSIGN(const CommandList commands, device_.record({&upload, 1}));
  return run(commands);
}

TenonBufferRange Site::resolve(const Program::Range &range) const {
  const Buffer &buffer = range.constant ? constants_.at(*range.constant) : arena_;
  return buffer.range(range.offset, range.size);
}

Result<> Site::run(const CommandList &commands) {
  Result<> outcome = submitAndWait(commands);
  // A semaphore that has failed stays failed, so the next run needs another.
  if (!outcome)
    semaphore_.reset();
  return outcome;
}

Result<> Site::submitAndWait(const CommandList &commands) {
  if (!semaphore_) {
    TENON_TRY_ASSIGN(semaphore_, device_.createSemaphore());
  }
  const TenonTimepoint done = semaphore_->at(++submissions_);
  TENON_TRY(device_.submit(commands, {.signals = {&done, 1}, .mayBlock = true}));
  return semaphore_->wait(done.value);
}

} // namespace tenon::hal
