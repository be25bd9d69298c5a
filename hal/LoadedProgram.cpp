#include "hal/LoadedProgram.h"

namespace tenon::hal {
namespace {

Result<Buffer> loadConstant(const Device &device, std::span<const std::byte> data) {
  if (data.empty())
    return device.allocate(0);
  if (device.canImport(data.data()))
    return device.import(data);
  TENON_TRY_ASSIGN(Buffer buffer, device.allocate(data.size()));
  const Command upload = Command::upload(data.data(), buffer.range(0, data.size()));
  TENON_TRY(device.execute({&upload, 1}));
  return buffer;
}

Result<> openDevices(LoadedProgram &loaded, DevicePool &pool) {
  const bool isForTiming = (pool.options().flags & TENON_OPEN_TIMING_ONLY) != 0;
  for (const Program::Device &needed : loaded.program.devices) {
    TENON_TRY_ASSIGN(const Target target,
                     withContext(pool.targetOf(needed), "cannot run the model"));
    TENON_TRY_ASSIGN(Device device,
                     withContext(pool.open(target), "cannot run on '{}'", target.name()));
    loaded.devices.push_back(std::move(device));
    if (isForTiming && target.honors(TENON_OPEN_TIMING_ONLY))
      loaded.hasValues = false;
  }
  if (!loaded.hasValues && !canRunForTimingOnly(loaded.program))
    return fail(
        "the model's branches, loops or checks need values, so it cannot run for timing only");
  return {};
}

} // namespace

bool canRunForTimingOnly(const Program &program) {
  return std::ranges::none_of(program.steps, [](const Program::Step &step) {
    return std::holds_alternative<Program::Branch>(step) ||
           std::holds_alternative<Program::Check>(step);
  });
}

Result<std::shared_ptr<const LoadedProgram>> LoadedProgram::load(Program program,
                                                                 DevicePool &pool) {
  TENON_TRY(withContext(verify(program), "the program is inconsistent"));
  auto loaded = std::make_shared<LoadedProgram>();
  loaded->ports = portsOf(program);
  loaded->program = std::move(program);
  TENON_TRY(openDevices(*loaded, pool));
  for (const auto &[index, binary] : loaded->program.executables) {
    const Device &device = loaded->devices[index];
    TENON_TRY_ASSIGN(
        Executable executable,
        withContext(device.load(binary), "cannot load a kernel on '{}'", device.target().name()));
    loaded->executables.push_back(std::move(executable));
  }
  for (const auto &[index, data] : loaded->program.constants) {
    const Device &device = loaded->devices[index];
    TENON_TRY_ASSIGN(Buffer constant,
                     withContext(loadConstant(device, data), "cannot load a constant on '{}'",
                                 device.target().name()));
    loaded->constants.push_back(std::move(constant));
  }
  return loaded;
}

} // namespace tenon::hal
