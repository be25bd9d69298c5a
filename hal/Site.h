// One of a program's devices, opened and loaded.
#pragma once

#include "hal/Device.h"
#include "hal/Program.h"

#include <map>

namespace tenon::hal {

/// For a caller that waits for each command list in turn. Errors do not repeat the site's name.
class Site {
public:
  static Result<Site> open(const Target &target, uint64_t arenaSize,
                           const sdk::DeviceOptions &options);

  /// The target's name.
  const std::string &name() const { return name_; }
  const Device &device() const { return device_; }
  /// Null unless the host can simply read and write the arena.
  std::byte *mappedArena() const { return mappedArena_; }

  /// `index` is the program's. The bytes of a constant must outlive the site.
  Result<> addExecutable(uint32_t index, std::span<const std::byte> binary);
  Result<> addConstant(uint32_t index, std::span<const std::byte> data);

  const Executable &executable(uint32_t index) const { return executables_.at(index); }
  TenonBufferRange resolve(const Program::Range &range) const;

  /// Returns when the commands have finished.
  Result<> run(const CommandList &commands);

private:
  Site(Device device, Buffer arena, std::byte *mappedArena);

  Result<> submitAndWait(const CommandList &commands);

  std::string name_;
  Device device_;
  Buffer arena_;
  std::byte *mappedArena_;
  std::map<uint32_t, Executable> executables_;
  std::map<uint32_t, Buffer> constants_;
  std::optional<Semaphore> semaphore_;
  uint64_t submissions_ = 0;
};

} // namespace tenon::hal
