#include "Compiler.h"
#include "Description.h"
#include "Device.h"

#include <tenon/sdk/Plugin.h>

using namespace tenon;

TENON_PLUGIN("npu", "0.2.0", sdk::descriptionTable<npu::describePresets, npu::describeFile>(),
             sdk::compilerTable<npu::Compiler>(), sdk::driverTable<npu::Device>(),
             sdk::optionTable<npu::listOptions, npu::applyOptions>())
