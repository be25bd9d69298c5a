#include "hal/Target.h"

#include "hal/Boundary.h"

namespace tenon::hal {

std::string Target::name() const {
  return machine.variant.empty() ? plugin->name() : plugin->name() + ":" + machine.variant;
}

Result<std::string> Target::probe() const {
  TENON_TRY(plugin->checkDriverFor(machine));
  const sdk::MachineView view(machine);
  sdk::StringSink id;
  TENON_TRY(callPlugin(plugin->driverTable()->probe, view.get(), id.get()));
  return id.take();
}

bool Target::honors(uint32_t openFlag) const {
  const TenonDriverTable *driver = plugin->driverTable();
  return driver && (driver->open_flags & openFlag) != 0;
}

} // namespace tenon::hal
