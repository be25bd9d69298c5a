// The one function that the library exports.

#include <tenon/sdk/Plugin.h>

#include "Compiler.h"
#include "Device.h"
#include "Machine.h"

TENON_PLUGIN("acme", "0.1.0", tenon::sdk::descriptionTable<chip::listMachines>(),
             tenon::sdk::compilerTable<chip::Compiler>(), tenon::sdk::driverTable<chip::Device>())
