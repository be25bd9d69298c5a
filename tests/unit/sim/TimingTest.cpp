#include "tests/unit/sim/Fixture.h"

namespace tenon::sim::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Pair;

// On datacenter. The first instruction is issued one cycle after the launch.
constexpr int64_t kStart = 1000 + 1;
constexpr int64_t kSetup = 8, kLatency = 200, kFill = 32;

std::string load(size_t bytes) {
  return copy("in", "dram.0(0)", "l1(0)", bytes);
}

class Time : public testing::Test {
protected:
  Report time(const std::string &code, uint32_t cores = 1) {
    Options options = kTimeAlone;
    options.traces = true;
    return run(fmt::format("cores {}\n{}", cores, code), {output(dram_)}, chip, options);
  }

  /// Without the launch, and the cycle that issues the first instruction.
  int64_t cycles(const std::string &code, uint32_t cores = 1) {
    return time(code, cores).cycles - chip.launchCycles - 1;
  }

  std::string matmul(std::string_view type, int m, int n, int k) const {
    return fmt::format("matmul {}, {}, {}, {}, {}(0), {}(0), {}(0), add\n", type, m, n, k,
                       chip.memoryName(chip.matrix.accumulator), chip.memoryName(chip.matrix.lhs),
                       chip.memoryName(chip.matrix.rhs));
  }

  Chip chip = datacenter();

private:
  std::vector<int8_t> dram_ = std::vector<int8_t>(1 << 16);
};

TEST_F(Time, EmptyKernelCostsItsLaunch) {
  EXPECT_EQ(time("").cycles, 1000);
  EXPECT_EQ(time("").limit, "launch");
}

TEST_F(Time, BlockTakesWholeSteps) {
  EXPECT_EQ(cycles(matmul("fp16", 64, 32, 128)), kFill + 4 * 2 * 8);
  EXPECT_EQ(cycles(matmul("int8", 64, 32, 128)), kFill + 4 * 2 * 4);
  Report ragged = time(matmul("fp32", 17, 1, 9), 3);
  EXPECT_EQ(ragged.cycles, kStart + kFill + 2 * 1 * 3);
  EXPECT_EQ(ragged.macs, 3 * 17 * 9);
}

// The counts are from runs of SCALE-Sim (github.com/scalesim-project/SCALE-Sim), without stalls.
// It gives the number of the last cycle, counting from 0.
TEST_F(Time, ArraysWithoutOverlapGiveScaleSimsCounts) {
  struct Case {
    int m, n, k;
    std::array<int64_t, 4> lastCycles; ///< 16 x 16 and then 32 x 32: output-stationary first.
  };
  const std::vector<Case> cases = {
      {16, 16, 16, {45, 61, 77, 109}},        {32, 32, 32, {247, 311, 93, 125}},
      {64, 64, 64, {1503, 1759, 503, 631}},   {128, 128, 128, {10111, 11135, 3039, 3551}},
      {1, 128, 64, {751, 1503, 503, 759}},    {100, 36, 50, {1679, 1751, 895, 775}},
      {17, 33, 65, {569, 944, 253, 665}},     {256, 16, 32, {991, 603, 751, 349}},
      {32, 48, 256, {1715, 3743, 635, 2015}},
  };
  size_t column = 0;
  for (int64_t side : {16, 32}) {
    for (const char *dataflow : {"output_stationary", "weight_stationary"}) {
      chip = preset("systolic", {{"matrix.rows", side},
                                 {"matrix.columns", side},
                                 {"matrix.dataflow", dataflow},
                                 {"matrix.overlap", false}});
      for (const auto &[m, n, k, lastCycles] : cases)
        EXPECT_EQ(cycles(matmul("int8", m, n, k)), lastCycles[column] + 1)
            << side << ' ' << dataflow << ' ' << m << 'x' << n << 'x' << k;
      ++column;
    }
  }
}

TEST_F(Time, OverlappedFoldsDrainOnce) {
  chip = preset("systolic");
  constexpr int64_t kSkew = 16 + 15 + 15;
  EXPECT_EQ(cycles(matmul("int8", 100, 32, 48)), 2 * 3 * 100 + kSkew);
  EXPECT_EQ(cycles(matmul("int8", 100, 32, 48) + matmul("int8", 100, 32, 48)), 1200 + kSkew);
  EXPECT_EQ(cycles(matmul("int8", 1, 32, 48)), 5 * 16 + 1 + kSkew) << "weights take 16 to load";
  EXPECT_EQ(cycles(matmul("fp32", 100, 16, 16)), 400 + kSkew);
  chip = preset("micro");
  EXPECT_EQ(cycles(matmul("int8", 32, 24, 50)), 2 * 3 * 50 + 15 + 7);
  EXPECT_EQ(cycles(matmul("int8", 32, 24, 9)), 5 * 16 + 9 + 15 + 7) << "sums take 16 to leave";
}

TEST_F(Time, VectorEngineMovesItsWidestOperand) {
  auto map = [&](std::string_view op, std::string_view from, std::string_view to) {
    return cycles(fmt::format("map {0}, [6400], {2} {3}(0)[1], {1} {3}(0)[1]", op, from, to,
                              chip.memoryName(chip.vector.memory)));
  };
  EXPECT_EQ(map("neg", "fp32", "fp32"), 100);
  EXPECT_EQ(map("neg", "fp16", "fp16"), 50);
  EXPECT_EQ(map("neg", "fp32", "fp16"), 100);
  EXPECT_EQ(map("cast", "int8", "fp32"), 100);
  EXPECT_EQ(map("exp", "fp32", "fp32"), 400);
  EXPECT_EQ(cycles("reduce add, [1], int32 vector_buffer(0)[1], [6400], int8 vector_buffer(0)[1]"),
            100);
  chip = preset("systolic");
  EXPECT_EQ(map("neg", "int8", "int8"), 400);
  EXPECT_EQ(map("neg", "int32", "int32"), 400);
  EXPECT_EQ(map("neg", "int64", "int64"), 800);
  EXPECT_EQ(cycles("gather vector, [160], int8 accumulator(0)[1], int8 accumulator(0)[0], "
                   "int32 accumulator(0)[1], 1, 0, 256"),
            40);
}

TEST_F(Time, DramLatencyOverlapsTheNextTransfer) {
  EXPECT_EQ(cycles(load(12800)), kSetup + 100 + kLatency);
  EXPECT_EQ(cycles(load(12800) + load(12800) + load(12800)), 3 * (kSetup + 100) + kLatency);
}

TEST_F(Time, AnEngineWaitsOnlyForWhatItReads) {
  auto thenGather = [&](int indices) {
    return time(load(128) + fmt::format("gather in, [1], int8 l1(512)[1], int8 dram.0(0)[0], "
                                        "int32 l1({})[1], 1, 0, 64",
                                        indices));
  };
  EXPECT_EQ(thenGather(128).cycles, kStart + 2 * (kSetup + 1) + kLatency);
  EXPECT_EQ(thenGather(124).cycles, kStart + 2 * (kSetup + 1 + kLatency));
  EXPECT_THAT(thenGather(124).stalls["in"], Contains(Pair("latency", kLatency / 32)));
}

TEST_F(Time, LocalTransfersHaveNoLatency) {
  Report report = time(copy("local", "l1(0)", "lhs(0)", 5120));
  EXPECT_EQ(report.cycles, kStart + kSetup + 10);
  EXPECT_EQ(report.dramBytes, 0);
}

TEST_F(Time, DramMovesWholeBursts) {
  auto strided = [&](int rows, int columns, std::string_view strides) {
    return time(fmt::format("copy in, [{0}, {1}], fp32 l1(0)[{1}, 1], fp32 dram.0(0)[{2}]", rows,
                            columns, strides));
  };
  EXPECT_EQ(strided(50, 4, "256, 1").cycles, kStart + kSetup + 50 + kLatency);
  EXPECT_EQ(strided(50, 4, "256, 1").dramBytes, 50 * 128);
  EXPECT_EQ(strided(50, 33, "256, 1").dramBytes, 50 * 256);
  EXPECT_EQ(strided(1, 64, "2").dramBytes, 512);
  EXPECT_EQ(strided(64, 64, "1, 64").dramBytes, 64 * 64 * 4) << "a transpose";
  EXPECT_EQ(strided(1, 1280, "0").dramBytes, 128);
  EXPECT_EQ(strided(1, 1280, "0").cycles, kStart + kSetup + 10 + kLatency);
}

TEST_F(Time, PaddingIsWrittenButNotFetched) {
  auto pad = [&](std::string_view rows) {
    return time(fmt::format(
        "pad in, [8, 512], int8 l1(0)[512, 1], int8 dram.0(0)[1024, 1], [{}, 0:512], 0", rows));
  };
  EXPECT_EQ(pad("1:7").dramBytes, 6 * 512);
  EXPECT_EQ(pad("1:7").cycles, kStart + kSetup + 6 * 4 + kLatency);
  EXPECT_EQ(pad("9:20").cycles, kStart + kSetup + 8);
}

TEST_F(Time, EachGatheredRowTakesItsOwnBursts) {
  Report report = time(
      "gather in, [10, 40], fp32 l1(0)[40, 1], fp32 dram.0(0)[1], int32 lhs(0)[1, 0], 40, 0, 800");
  EXPECT_EQ(report.dramBytes, 10 * 256);
  EXPECT_EQ(report.cycles, kStart + kSetup + 20 + kLatency);
}

TEST_F(Time, LoadsAndStoresShareTheCoresPort) {
  EXPECT_EQ(cycles(load(12800) + copy("out", "vector_buffer(0)", "dram.0(12800)", 12800)),
            kSetup + 200 + kLatency);
}

TEST_F(Time, CoresShareDram) {
  EXPECT_EQ(cycles(load(64000), 31), kSetup + 64000 / 128 + kLatency);
  EXPECT_EQ(cycles(load(64000), 32), kSetup + 32 * 64000 / 4000 + kLatency);
  chip.dram.bytesPerCycle = 256;
  Report starved = time(load(64000), 8);
  EXPECT_EQ(starved.cycles, kStart + kSetup + 8 * 64000 / 256 + kLatency);
  EXPECT_EQ(starved.dramBytes, 8 * 64000);
  EXPECT_EQ(starved.limit, "dram");
}

TEST_F(Time, DramServesCoresInTheOrderOfTime) {
  chip.dram.bytesPerCycle = 128;
  // Core 0 asks 50 cycles later than core 1, and so is served second.
  Report report = time("core_id r1\nif_equal r1, 0\nloop r2, 0:49\nend\nend\n" + load(12800), 2);
  ASSERT_EQ(report.trace.size(), 2);
  EXPECT_EQ(report.trace[0].core, 1);
  EXPECT_EQ(report.trace[0].end, kStart + 2 + kSetup + 100);
  EXPECT_EQ(report.trace[1].start, kStart + 2 + 50);
  EXPECT_EQ(report.trace[1].end, kStart + 2 + kSetup + 200);
}

TEST_F(Time, EnginesOverlapUnlessOrdered) {
  EXPECT_EQ(cycles(load(12800) + fill(25600)), kSetup + 100 + kLatency);
  EXPECT_EQ(cycles(load(12800) + order("in", "vector") + fill(25600)),
            kSetup + 100 + kLatency + 100);
}

TEST_F(Time, WaitsTakeSignalsInOrder) {
  std::string product = matmul("fp16", 64, 64, 64) + "signal matrix, vector, 0\n";
  std::string use = "wait matrix, vector, 0\n" + fill(256);
  EXPECT_EQ(cycles(product + product + use), 2 * (kFill + 64));
  EXPECT_EQ(cycles(product + product + use + use), 2 * (kFill + 64) + 1);
}

TEST_F(Time, ScalarUnitRunsAnInstructionACycle) {
  EXPECT_EQ(time("loop r1, 0:100\ncore_id r2\nend").cycles, 1000 + 1 + 100 * 2);
}

TEST_F(Time, SaysWhereTheCyclesWent) {
  chip.cores = 1;
  Report report = time(load(12800) + order("in", "vector") + fill(256000));
  EXPECT_THAT(report.busy, ElementsAre(Pair("dram", 4), Pair("dram_port", 100), Pair("in", 8 + 25),
                                       Pair("launch", 1000), Pair("local", 0), Pair("matrix", 0),
                                       Pair("out", 0), Pair("scalar", 4), Pair("vector", 1000)));
  EXPECT_THAT(report.stalls["in"], ElementsAre(Pair("dram", 75), Pair("scalar", 1)));
  EXPECT_THAT(report.stalls["vector"], ElementsAre(Pair("in", 1 + kSetup + 100 + kLatency)));
  EXPECT_EQ(report.peakBytes["l1"], 12800);
  EXPECT_EQ(report.peakBytes["vector_buffer"], 256000);
}

TEST_F(Time, CountsEnergyByEvent) {
  // An access to 32 KiB costs twice what one to 8 KiB does.
  chip = preset("micro", {{"scratchpad.sram.bytes", 32768}});
  constexpr double kByte = 2 * 1.25;
  Energy moved = time(copy("in", "dram.0(0)", "sram(0)", 40)).energy;
  EXPECT_DOUBLE_EQ(moved.dram, 64 * 160);
  EXPECT_DOUBLE_EQ(moved.scratchpads, 40 * kByte);
  Energy product = time(matmul("int8", 32, 24, 10)).energy;
  EXPECT_DOUBLE_EQ(product.matrix, 32 * 24 * 10 * 0.3);
  EXPECT_DOUBLE_EQ(product.scratchpads, (3 * 320 + 2 * 240 + 2 * 4 * 32 * 24) * kByte);
  Energy sum = time("map add, [100], int32 sram(0)[1], int8 sram(0)[1], int8 sram(0)[0]").energy;
  EXPECT_DOUBLE_EQ(sum.vector, 100 * 3.1);
  EXPECT_DOUBLE_EQ(sum.scratchpads, (400 + 100 + 1) * kByte);
}

} // namespace
} // namespace tenon::sim::test
