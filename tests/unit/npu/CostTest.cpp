// The cost model against the simulator, on a clock that makes cycles and nanoseconds differ.

#include "plugins/npu/Compiler.h"
#include "plugins/npu/Description.h"
#include "tests/unit/sim/Fixture.h"

#include <filesystem>
#include <fstream>

namespace tenon::npu {
namespace {

using namespace sim;
using namespace sim::test;

// The machine's numbers for these memories.
constexpr uint32_t kMachineDram = 0, kMachineL1 = 1, kMachineLhs = 2;
constexpr double kNanosecondsPerCycle = 2;

sdk::Machine atHalfClock() {
  std::string toml(presets().front().toml);
  std::string_view clock = "clock_mhz = 1000";
  toml.replace(toml.find(clock), clock.size(), "clock_mhz = 500");
  std::string path = testing::TempDir() + "tenon-half-clock.toml";
  std::ofstream(path) << toml;
  sdk::Machine machine = describeFile(path);
  std::filesystem::remove(path);
  return machine;
}

class Cost : public testing::Test {
protected:
  /// Without the launch, and the cycle that issues the first instruction.
  double simulated(const Code &code, uint32_t cores = 1) {
    Counters counters = run(code, {bytesOf(dram_)}, cores, chipOf(compiler.machine()));
    return static_cast<double>(counters.cycles - 1) * kNanosecondsPerCycle -
           compiler.launchCost().nanoseconds;
  }

  Compiler compiler{atHalfClock()};

private:
  std::vector<int8_t> dram_ = std::vector<int8_t>(1 << 17);
};

TEST_F(Cost, OfAProduct) {
  TenonTileWork work{
      .kind = TENON_TILE_CONTRACT, .type = TENON_TYPE_F16, .m = 50, .n = 70, .k = 33};
  EXPECT_EQ(
      compiler.tileCost(work).nanoseconds,
      simulated({Matmul{Type::Fp16, true, 50, 70, 33, at(kAccumulator), at(kLhs), at(kRhs)}}));
}

TEST_F(Cost, OfMaps) {
  TenonTileWork work{.kind = TENON_TILE_MAP,
                     .type = TENON_TYPE_F32,
                     .m = 10,
                     .n = 100,
                     .k = 1,
                     .simple_operations = 2,
                     .slow_operations = 1};
  View buffer = contiguous(at(kVectorBuffer));
  auto map = [&](VectorOp op) {
    return Map{op, Type::Fp32, Type::Fp32, row(1000), buffer, {buffer}};
  };
  EXPECT_EQ(compiler.tileCost(work).nanoseconds,
            simulated({map(VectorOp::Neg), map(VectorOp::Exp), map(VectorOp::Abs)}));
}

TEST_F(Cost, OfAStridedLoadOnAnyNumberOfCores) {
  Extents extents = {1, 1, 250, 130};
  Dma load{
      kIn, Type::Int8, extents, {at(kL1), denseStrides(extents)}, {inBinding(0), {0, 0, 512, 1}}};
  for (uint32_t cores : {1, 32}) {
    TenonCopyWork work{.from_memory = kMachineDram,
                       .to_memory = kMachineL1,
                       .bytes = 250 * 130,
                       .run_bytes = 130,
                       .cores = cores};
    EXPECT_EQ(compiler.copyCost(work).nanoseconds, simulated({load}, cores));
  }
}

TEST_F(Cost, OfALocalCopy) {
  TenonCopyWork work{.from_memory = kMachineL1,
                     .to_memory = kMachineLhs,
                     .bytes = 5000,
                     .run_bytes = 4,
                     .cores = 1};
  EXPECT_EQ(compiler.copyCost(work).nanoseconds,
            simulated({copy(kLocal, at(kL1), at(kLhs), 5000)}));
  std::swap(work.from_memory, work.to_memory);
  EXPECT_THAT([&] { compiler.copyCost(work); },
              testing::ThrowsMessage<sdk::Error>("no DMA engine copies from lhs to l1"));
}

TEST_F(Cost, OfAGroupIsItsSlowestResource) {
  auto cycles = [&](const TenonGroupWork &work) {
    return compiler.groupCost(work).nanoseconds / kNanosecondsPerCycle - 2 * 200;
  };
  TenonGroupWork work{.type = TENON_TYPE_F32, .macs = 32 * 1024 * 100};
  EXPECT_EQ(cycles(work), 100);
  work.slow_operations = 32 * 64 * 50;
  EXPECT_EQ(cycles(work), 4 * 50);
  work.bytes = 4000 * 800;
  EXPECT_EQ(cycles(work), 800);
}

} // namespace
} // namespace tenon::npu
