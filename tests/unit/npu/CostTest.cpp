// The cost model against the simulator, on a clock that makes cycles and nanoseconds differ.

#include "plugins/npu/Compiler.h"
#include "plugins/npu/Description.h"
#include "tests/unit/sim/Fixture.h"

namespace tenon::npu {
namespace {

using namespace sim;
using namespace sim::test;

// The machine's numbers for these memories and engines.
constexpr uint32_t kMachineDram = 0, kMachineL1 = 1, kMachineLhs = 2;
constexpr uint32_t kIn = 2, kLocal = 3;
constexpr double kNanosecondsPerCycle = 2;

class Cost : public testing::Test {
protected:
  /// Without the launch, and the cycle that issues the first instruction.
  double simulated(const std::string &code, uint32_t cores = 1) {
    report = run(fmt::format("cores {}\n{}", cores, code), {input(dram_)},
                 chipOf(compiler.machine()), kTimeAlone);
    return static_cast<double>(report.cycles - 1) * kNanosecondsPerCycle -
           compiler.launchCost().nanoseconds;
  }

  Compiler compiler{applyOptions(describePresets().front(), {{"clock_mhz", 500}})};
  Report report;

private:
  std::vector<int8_t> dram_ = std::vector<int8_t>(1 << 17);
};

TEST_F(Cost, OfAProduct) {
  sdk::Cost cost = compiler.tileCost(
      {.kind = TENON_TILE_CONTRACT, .type = TENON_TYPE_F16, .m = 50, .n = 70, .k = 33});
  EXPECT_EQ(cost.nanoseconds,
            simulated("matmul fp16, 50, 70, 33, accumulator(0), lhs(0), rhs(0), add"));
  EXPECT_DOUBLE_EQ(*cost.joules, report.energy.total() * 1e-12);
}

TEST_F(Cost, OfMaps) {
  TenonTileWork work{.kind = TENON_TILE_MAP,
                     .type = TENON_TYPE_F32,
                     .m = 10,
                     .n = 100,
                     .k = 1,
                     .simple_operations = 2,
                     .slow_operations = 1};
  auto map = [](std::string_view op) {
    return fmt::format("map {0}, [1000], {1}, {1}, {1}\n", op, "fp32 vector_buffer(0)[1]");
  };
  sdk::Cost cost = compiler.tileCost(work);
  EXPECT_EQ(cost.nanoseconds, simulated(map("add") + map("div") + map("mul")));
  EXPECT_DOUBLE_EQ(*cost.joules, report.energy.total() * 1e-12);
}

TEST_F(Cost, OfAStridedLoadOnAnyNumberOfCores) {
  std::string load = "copy in, [250, 130], int8 l1(0)[130, 1], int8 dram.0(0)[512, 1]\n";
  for (uint32_t cores : {1, 32}) {
    sdk::Cost cost = compiler.copyCost({.from_memory = kMachineDram,
                                        .to_memory = kMachineL1,
                                        .bytes = 250 * 130,
                                        .run_bytes = 130,
                                        .cores = cores,
                                        .engine = kIn});
    EXPECT_EQ(cost.nanoseconds, simulated(load, cores));
    EXPECT_NEAR(*cost.joules * cores * 1e12, report.energy.total(), 1);
    EXPECT_EQ(cost.latencyNs, 200 * kNanosecondsPerCycle);
  }
}

TEST_F(Cost, OfALocalCopy) {
  TenonCopyWork work{.from_memory = kMachineL1,
                     .to_memory = kMachineLhs,
                     .bytes = 5000,
                     .run_bytes = 4,
                     .cores = 1,
                     .engine = kLocal};
  EXPECT_EQ(compiler.copyCost(work).nanoseconds, simulated(copy("local", "l1(0)", "lhs(0)", 5000)));
  std::swap(work.from_memory, work.to_memory);
  EXPECT_THAT([&] { compiler.copyCost(work); },
              testing::ThrowsMessage<sdk::Error>("engine 3 does not copy from lhs to l1"));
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
