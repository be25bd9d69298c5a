// The npu plugin with one change to its cost model: a product more than 8 deep is very slow.

#include "plugins/npu/Compiler.h"
#include "plugins/npu/Description.h"
#include "plugins/npu/Device.h"

#include <tenon/sdk/Plugin.h>

using namespace tenon;

namespace {

class ShallowCompiler : public npu::Compiler {
public:
  using npu::Compiler::Compiler;

  sdk::Cost tileCost(const TenonTileWork &work) const override {
    sdk::Cost cost = npu::Compiler::tileCost(work);
    if (work.kind == TENON_TILE_CONTRACT && work.k > 8)
      cost.nanoseconds *= 1e6;
    return cost;
  }
};

} // namespace

TENON_PLUGIN("npu", "0.1.0", sdk::descriptionTable<npu::describePresets>(),
             sdk::compilerTable<ShallowCompiler>(), sdk::driverTable<npu::Device>())
