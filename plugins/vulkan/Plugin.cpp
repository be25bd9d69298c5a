#include "Description.h"
#include "Device.h"

#include <tenon/sdk/GpuCompiler.h>
#include <tenon/sdk/Plugin.h>

namespace tenon::vulkan {
namespace {

class Compiler : public sdk::GpuCompiler {
public:
  using GpuCompiler::GpuCompiler;

  static constexpr const char *kNativeLibrary = "tenon-vulkan-native.so";

  /// A device in software masks the branches that a thread does not take, but still runs them. So
  /// every workgroup would run the code of all the groups that share its launch. It also takes many
  /// seconds to compile two products with a barrier between them, and has no faster memory to gain.
  TenonFusionVerdict fusionVerdict(TenonFusionLayer layer, const sdk::FusionGroup &producer,
                                   const sdk::FusionGroup &consumer) const override {
    const bool joinsProducts =
        layer == TENON_FUSION_MEMORY && producer.work.macs > 0 && consumer.work.macs > 0;
    const bool isVetoed = machine().kind == TENON_DEVICE_SOFTWARE_GPU &&
                          (layer == TENON_FUSION_PARALLEL || joinsProducts);
    return isVetoed ? TENON_VERDICT_VETO : TENON_VERDICT_DEFAULT;
  }
};

} // namespace
} // namespace tenon::vulkan

TENON_PLUGIN("vulkan", TENON_VULKAN_VERSION,
             tenon::sdk::deviceSearchTable<tenon::sdk::listGpus<tenon::vulkan::findDevices>>(),
             tenon::sdk::compilerTable<tenon::vulkan::Compiler>(),
             tenon::sdk::driverTable<tenon::vulkan::Device>())
