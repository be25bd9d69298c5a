#include "Compiler.h"
#include "Description.h"
#include "Device.h"

#include <tenon/sdk/Plugin.h>

namespace tenon::cpu {
namespace {

std::vector<sdk::Machine> listMachines() {
  return {describeHost()};
}

} // namespace
} // namespace tenon::cpu

TENON_PLUGIN("cpu", TENON_CPU_VERSION,
             tenon::sdk::descriptionTable<tenon::cpu::listMachines, tenon::cpu::describeFamily>(),
             tenon::sdk::compilerTable<tenon::cpu::Compiler>(),
             tenon::sdk::driverTable<tenon::cpu::Device>(),
             tenon::sdk::optionTable<tenon::cpu::listOptions, tenon::cpu::applyOptions>())
