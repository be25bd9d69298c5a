#include "hal/Target.h"

#include "hal/Boundary.h"
#include "hal/Program.h"

namespace tenon::hal {

std::string Target::name() const {
  return targetName(plugin->name(), machine);
}

Result<std::string> Target::probe() const {
  TENON_TRY(plugin->checkDriverFor(machine));
  const sdk::MachineView view(machine);
  sdk::StringSink id;
  const PluginCall call(plugin->name(), "probe");
  Result<> found = callPlugin(plugin->driverTable()->probe, view.get(), id.get());
  if (!found && found.error().status == TENON_ERROR_INTERNAL)
    found.error().culprit = plugin->name();
  return found.map([&] { return id.take(); });
}

Result<TenonDeviceKind> Target::kindHere() const {
  TENON_TRY_ASSIGN(const std::string device, probe());
  for (const sdk::Machine &local : plugin->machines())
    if (Target{plugin, local}.probe() == device)
      return local.kind;
  return machine.kind;
}

bool Target::honors(uint32_t openFlag) const {
  const TenonDriverTable *driver = plugin->driverTable();
  return driver && (driver->open_flags & openFlag) != 0;
}

bool takeBoundedShapes(std::span<const Target> targets) {
  return std::ranges::all_of(targets, [](const Target &target) {
    return target.machine.hasFlags(TENON_MACHINE_BOUNDED_SHAPES);
  });
}

} // namespace tenon::hal
