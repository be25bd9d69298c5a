#include "tests/unit/sim/Fixture.h"

namespace tenon::sim::test {
namespace {

// The first instruction is issued one cycle after the launch.
constexpr int64_t kStart = 1000 + 1;
constexpr int64_t kSetup = 8, kLatency = 200, kFill = 32;

Matmul matmul(Type type, int32_t m, int32_t n, int32_t k) {
  return {type, false, m, n, k, at(kAccumulator), at(kLhs), at(kRhs)};
}

class Timing : public testing::Test {
protected:
  Counters time(const Code &code, uint32_t cores = 1) {
    return run(code, {bytesOf(dram_)}, cores, chip);
  }

  Chip chip = datacenter();

private:
  std::vector<int8_t> dram_ = std::vector<int8_t>(1 << 16);
};

TEST_F(Timing, EmptyKernelCostsItsLaunch) {
  EXPECT_EQ(time({}).cycles, 1000);
}

TEST_F(Timing, MatrixEngineTakesWholeSteps) {
  EXPECT_EQ(time({matmul(Type::Fp16, 64, 32, 128)}).cycles, kStart + kFill + 4 * 2 * 8);
  EXPECT_EQ(time({matmul(Type::Int8, 64, 32, 128)}).cycles, kStart + kFill + 4 * 2 * 4);
  Counters ragged = time({matmul(Type::Fp32, 17, 1, 9)}, 3);
  EXPECT_EQ(ragged.cycles, kStart + kFill + 2 * 1 * 3);
  EXPECT_EQ(ragged.macs, 3 * 17 * 9);
}

TEST_F(Timing, VectorEngineMovesItsWidestOperand) {
  View buffer = contiguous(at(kVectorBuffer));
  auto cycles = [&](VectorOp op, Type from, Type to) {
    return time({Map{op, from, to, row(6400), buffer, {buffer, buffer}}}).cycles - kStart;
  };
  EXPECT_EQ(cycles(VectorOp::Add, Type::Fp32, Type::Fp32), 100);
  EXPECT_EQ(cycles(VectorOp::Add, Type::Fp16, Type::Fp16), 50);
  EXPECT_EQ(cycles(VectorOp::Cast, Type::Int8, Type::Fp32), 100);
  EXPECT_EQ(cycles(VectorOp::Exp, Type::Fp32, Type::Fp32), 400);
  EXPECT_EQ(cycles(VectorOp::Div, Type::Fp32, Type::Fp32), 400);
  EXPECT_EQ(time({Reduce{VectorOp::Add, Type::Fp32, row(1), row(6400), buffer, buffer}}).cycles,
            kStart + 100);
}

TEST_F(Timing, DramLatencyOverlapsTheNextTransfer) {
  Dma load = copy(kIn, inBinding(0), at(kL1), 12800);
  EXPECT_EQ(time({load}).cycles, kStart + kSetup + 100 + kLatency);
  EXPECT_EQ(time({load, load, load}).cycles, kStart + 3 * (kSetup + 100) + kLatency);
}

TEST_F(Timing, LocalTransfersHaveNoLatency) {
  Counters counters = time({copy(kLocal, at(kL1), at(kLhs), 5120)});
  EXPECT_EQ(counters.cycles, kStart + kSetup + 10);
  EXPECT_EQ(counters.dramBytes, 0);
}

TEST_F(Timing, DramMovesWholeBursts) {
  auto load = [&](Extents extents, Strides strides) {
    return time(
        {Dma{kIn, Type::Fp32, extents, {at(kL1), denseStrides(extents)}, {inBinding(0), strides}}});
  };
  EXPECT_EQ(load({1, 1, 50, 4}, {0, 0, 256, 1}).cycles, kStart + kSetup + 50 + kLatency);
  EXPECT_EQ(load({1, 1, 50, 4}, {0, 0, 256, 1}).dramBytes, 50 * 128);
  EXPECT_EQ(load({1, 1, 50, 33}, {0, 0, 256, 1}).dramBytes, 50 * 256);
  EXPECT_EQ(load({1, 1, 1, 64}, {0, 0, 0, 2}).dramBytes, 512);
  EXPECT_EQ(load({1, 1, 64, 64}, {0, 0, 1, 64}).dramBytes, 64 * 64 * 4) << "a transpose";
  Counters broadcast = load({1, 1, 1, 1280}, {});
  EXPECT_EQ(broadcast.dramBytes, 128);
  EXPECT_EQ(broadcast.cycles, kStart + kSetup + 10 + kLatency);
}

TEST_F(Timing, LoadsAndStoresShareTheCoresPort) {
  Code code = {copy(kIn, inBinding(0), at(kL1), 12800),
               copy(kOut, at(kVectorBuffer), inBinding(0, 12800), 12800)};
  EXPECT_EQ(time(code).cycles, kStart + kSetup + 200 + kLatency);
}

TEST_F(Timing, CoresShareDram) {
  Code code = {copy(kIn, inBinding(0), at(kL1), 64000)};
  EXPECT_EQ(time(code, 31).cycles, kStart + kSetup + 64000 / 128 + kLatency);
  EXPECT_EQ(time(code, 32).cycles, kStart + kSetup + 32 * 64000 / 4000 + kLatency);
  chip.dram.bytesPerCycle = 256;
  Counters starved = time(code, 8);
  EXPECT_EQ(starved.cycles, kStart + kSetup + 8 * 64000 / 256 + kLatency);
  EXPECT_EQ(starved.dramBytes, 8 * 64000);
}

TEST_F(Timing, EnginesOverlapUnlessOrdered) {
  Code code = {copy(kIn, inBinding(0), at(kL1), 12800), fill(25600)};
  EXPECT_EQ(time(code).cycles, kStart + kSetup + 100 + kLatency);
  code.pop_back();
  synchronize(code, kIn, kVectorEngine);
  code.emplace_back(fill(25600));
  EXPECT_EQ(time(code).cycles, kStart + kSetup + 100 + kLatency + 100);
}

TEST_F(Timing, WaitsTakeSignalsInOrder) {
  Event done{kMatrixEngine, kVectorEngine, 0};
  Matmul product = matmul(Type::Fp16, 64, 64, 64);
  Code code = {product, Signal{done}, product, Signal{done}, Wait{done}, fill(256)};
  EXPECT_EQ(time(code).cycles, kStart + 2 * (kFill + 64));
  code.insert(code.end(), {Wait{done}, fill(256)});
  EXPECT_EQ(time(code).cycles, kStart + 2 * (kFill + 64) + 1);
}

TEST_F(Timing, ScalarUnitRunsAnInstructionACycle) {
  Code code = {Constant{1, 100}, Constant{2, 1}, Loop{3, kZero, 1, 2}, CoreId{4}, End{}};
  EXPECT_EQ(time(code).cycles, 1000 + 3 + 100 * 2);
}

} // namespace
} // namespace tenon::sim::test
