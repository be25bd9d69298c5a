// The npu plugin with a fault that only fusion shows: beside a product, `exp` computes `tanh`.

#include "plugins/npu/Compiler.h"
#include "plugins/npu/Description.h"
#include "plugins/npu/Device.h"

#include <tenon/sdk/Plugin.h>
#include <tenon/sim/Program.h>

#include <algorithm>

using namespace tenon;

namespace {

class FaultyCompiler : public npu::Compiler {
public:
  using npu::Compiler::Compiler;

  std::vector<uint8_t> emit(sdk::Op kernel) const override {
    std::vector<uint8_t> sound = npu::Compiler::emit(kernel);
    sim::Code code = sim::decode(std::as_bytes(std::span(sound)));
    auto isProduct = [](const sim::Instruction &instruction) {
      return std::holds_alternative<sim::Matmul>(instruction);
    };
    if (std::ranges::none_of(code.instructions, isProduct))
      return sound;

    for (sim::Instruction &instruction : code.instructions)
      if (auto *map = std::get_if<sim::Map>(&instruction); map && map->op == sim::VectorOp::Exp)
        map->op = sim::VectorOp::Tanh;
    std::vector<std::byte> binary = sim::encode(code);
    const auto *bytes = reinterpret_cast<const uint8_t *>(binary.data());
    return {bytes, bytes + binary.size()};
  }
};

} // namespace

TENON_PLUGIN("npu", "0.1.0", sdk::descriptionTable<npu::describePresets>(),
             sdk::compilerTable<FaultyCompiler>(), sdk::driverTable<npu::Device>())
