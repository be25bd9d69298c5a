// A program with its devices open and its executables and constants on them.
#pragma once

#include "hal/DevicePool.h"
#include "hal/Ports.h"

namespace tenon::hal {

/// Whether the program has no branch or check, which would need values.
bool canRunForTimingOnly(const Program &program);

/// Any number of executors share one. The vectors are indexed like the program's.
struct LoadedProgram {
  static Result<std::shared_ptr<const LoadedProgram>> load(Program program, DevicePool &pool);

  Program program;
  Ports ports;
  std::vector<Device> devices;
  std::vector<Executable> executables;
  std::vector<Buffer> constants;
  /// False if a device runs for timing only.
  bool hasValues = true;
};

} // namespace tenon::hal
