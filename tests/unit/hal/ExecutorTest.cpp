#include "Support.h"

#include "hal/Executor.h"

#include <cstring>

namespace tenon::hal::test {
namespace {

using ::testing::Pair;

Result<Executor> create(Program program) {
  return Executor::create(std::move(program), testRegistry());
}

std::vector<int32_t> runOnce(Executor &executor, const std::vector<int32_t> &input) {
  std::vector<Tensor> outputs;
  must(executor.run(std::vector{int32Tensor(input)}, outputs));
  return int32Values(outputs.at(0).data);
}

std::string runError(Executor &executor, const std::vector<Tensor> &inputs) {
  std::vector<Tensor> outputs;
  return errorOf(executor.run(inputs, outputs));
}

Program::Launch &launchAt(Program &program, size_t step) {
  return std::get<Program::Launch>(program.steps[step]);
}

class TwoDevices : public ::testing::TestWithParam<std::tuple<const char *, const char *>> {
protected:
  Program program_ = twoDeviceProgram(std::get<0>(GetParam()), std::get<1>(GetParam()));
};

TEST_P(TwoDevices, ComputeTheResultOnEveryRun) {
  Executor executor = must(create(program_));
  EXPECT_THAT(runOnce(executor, {1, 2, 3, 4}), ElementsAre(22, 44, 66, 88));
  EXPECT_THAT(runOnce(executor, {0, 0, 5, 0}), ElementsAre(20, 40, 70, 80));
}

TEST_P(TwoDevices, AllocateNothingOnceWarm) {
  Executor executor = must(create(program_));
  const std::vector inputs{int32Tensor({1, 2, 3, 4})};
  std::vector<Tensor> outputs;
  const size_t cold = allocationCount();
  must(executor.run(inputs, outputs));
  const size_t warm = allocationCount();
  must(executor.run(inputs, outputs));
  EXPECT_EQ(allocationCount(), warm);
  EXPECT_GT(warm, cold);
}

TEST_P(TwoDevices, TransferAValueBeforeItsRangeIsReused) {
  const Program::Launch first = launchAt(program_, 0);
  const Program::Range sum = first.outputs[0];
  const Program::Range spare{0, std::nullopt, 128, sum.size};
  // After the transfer, device 0 copies its sum aside and then doubles it in place.
  program_.steps.insert(program_.steps.begin() + 2,
                        {Program::Transfer{sum, spare}, Program::Launch{0, {sum, sum}, {sum}}});
  program_.outputs.push_back({"sum", program_.outputs[0].type, spare});
  program_.outputs.push_back({"doubled", program_.outputs[0].type, sum});

  std::vector<Tensor> outputs;
  must(must(create(program_)).run(std::vector{int32Tensor({1, 2, 3, 4})}, outputs));
  EXPECT_THAT(int32Values(outputs.at(0).data), ElementsAre(22, 44, 66, 88));
  EXPECT_THAT(int32Values(outputs.at(1).data), ElementsAre(11, 22, 33, 44));
  EXPECT_THAT(int32Values(outputs.at(2).data), ElementsAre(22, 44, 66, 88));
}

TEST_P(TwoDevices, ReturnInputsAndConstantsWithoutAStep) {
  program_.steps.clear();
  program_.outputs[0].range = program_.inputs[0].ranges[1];
  program_.outputs.push_back({"c", {TENON_TYPE_I32, {2}}, {0, 0, 8, 8}});
  std::vector<Tensor> outputs;
  must(must(create(program_)).run(std::vector{int32Tensor({1, 2, 3, 4})}, outputs));
  EXPECT_THAT(int32Values(outputs.at(0).data), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(int32Values(outputs.at(1).data), ElementsAre(30, 40));
  EXPECT_EQ(outputs.at(1).type.str(), "int32[2]");
}

TEST_P(TwoDevices, RunOnEmptyTensors) {
  const TensorType type{TENON_TYPE_I32, {0}};
  const Program::Range first{0};
  const Program::Range second{1};
  for (Program::Device &device : program_.devices)
    device.arenaSize = 0;
  program_.constants = {{0, {}}};
  program_.inputs = {{"x", type, {first}}};
  program_.steps = {Program::Launch{0, {first, {0, 0}}, {first}}, Program::Transfer{first, second}};
  program_.outputs = {{"y", type, second}};
  Executor executor = must(create(program_));
  EXPECT_THAT(runOnce(executor, {}), IsEmpty());
}

TEST_P(TwoDevices, LoopOverBoundedTensorsWithoutAllocating) {
  Executor executor = must(create(loopProgram(std::get<0>(GetParam()), std::get<1>(GetParam()))));
  std::vector<Tensor> outputs;
  // The kernel reads past the extents, and would refuse what fresh memory may hold there.
  must(executor.run(loopInputs({1, 4}, 0), outputs));
  must(executor.run(loopInputs({1, 1}, 1), outputs));
  EXPECT_THAT(int32Values(outputs.at(0).data), ElementsAre(11));

  const std::vector<Tensor> larger = loopInputs({2, 3}, 3);
  const size_t warm = allocationCount();
  must(executor.run(larger, outputs));
  EXPECT_EQ(allocationCount(), warm);
  EXPECT_EQ(outputs.at(0).type.str(), "int32[2x3]");
  EXPECT_THAT(int32Values(outputs.at(0).data), ElementsAre(31, 62, 93, 4, 5, 6));

  EXPECT_EQ(runError(executor, loopInputs({1, 4}, 2, /*ok=*/false)), "no");
  must(executor.run(loopInputs({2, 2}, 0), outputs));
  EXPECT_THAT(int32Values(outputs.at(0).data), ElementsAre(1, 2, 3, 4));
  must(executor.run(loopInputs({2, 0}, 1), outputs));
  EXPECT_EQ(outputs.at(0).type.str(), "int32[2x0]");
}

INSTANTIATE_TEST_SUITE_P(Memories, TwoDevices,
                         ::testing::Combine(::testing::Values("shared", "private", "incoherent"),
                                            ::testing::Values("shared", "private")));

TEST(Executor, ImportsAConstantOnlyWhereTheMemoryAndItsAlignmentAllow) {
  alignas(64) const std::array<std::byte, 32> storage{};
  const auto isImported = [](const char *variant, std::span<const std::byte> constant) {
    Program program = twoDeviceProgram(variant, "private");
    const Program::Range result{0, std::nullopt, 0, sizeof(void *)};
    program.constants[0].data = constant;
    program.executables[0].binary = bytesOf("locate");
    program.inputs.clear();
    program.steps = {Program::Launch{0, {{0, 0, 0, constant.size()}}, {result}}};
    program.outputs = {{"address", {TENON_TYPE_U64, {}}, result}};
    std::vector<Tensor> outputs;
    must(must(create(program)).run({}, outputs));
    uintptr_t address = 0;
    std::memcpy(&address, outputs.at(0).data.data(), sizeof(address));
    return address == reinterpret_cast<uintptr_t>(constant.data());
  };
  EXPECT_TRUE(isImported("shared", storage));
  EXPECT_FALSE(isImported("shared", std::span(storage).subspan(4)));
  EXPECT_FALSE(isImported("private", storage));
}

TEST(Executor, CountsEachRunOnEachDevice) {
  Program program = twoDeviceProgram("shared", "private");
  program.steps.insert(program.steps.begin(), launchAt(program, 0));
  Executor executor = must(create(program));
  runOnce(executor, {1, 2, 3, 4});
  std::vector<Tensor> outputs;
  RunProfile profile;
  must(executor.run(std::vector{int32Tensor({1, 2, 3, 4})}, outputs, &profile));
  EXPECT_THAT(profile.totals,
              ElementsAre(ElementsAre(Pair("launches", 2)), ElementsAre(Pair("launches", 1))));
}

TEST(Executor, RecordsALaunchEachTimeThatItRuns) {
  Executor executor = must(Executor::create(loopProgram("shared", "private"), testRegistry(),
                                            {.flags = TENON_OPEN_RECORD_LAUNCHES}));
  std::vector<Tensor> outputs;
  RunProfile profile;
  must(executor.run(loopInputs({1, 4}, 2), outputs, &profile));
  ASSERT_EQ(profile.launches.size(), 2);
  EXPECT_EQ(profile.launches[1].step, 1);
  EXPECT_EQ(profile.launches[1].device, 1);
  EXPECT_EQ(profile.launches[1].record.label, "sum");
}

TEST(Executor, RefusesSizesOutsideTheirRanges) {
  Program program = loopProgram("shared", "private");
  Executor executor = must(create(program));
  EXPECT_EQ(runError(executor, loopInputs({0, 4}, 0)),
            "input 'x' must be int32[1..2x0..4], not int32[0x4]");
  EXPECT_EQ(runError(executor, loopInputs({1, 5}, 0)),
            "input 'x' must be int32[1..2x0..4], not int32[1x5]");

  program.inputs[1].boundedAxes = {{0, 1}};
  executor = must(create(program));
  EXPECT_EQ(
      runError(executor, loopInputs({1, 3}, 0)),
      "dimension 0 of input 'again' is 4, but must equal dimension 1 of input 'x', which is 3");

  program.outputs[0].extents[0].range = program.outputs[0].extents[1].range;
  executor = must(create(program));
  EXPECT_EQ(runError(executor, loopInputs({1, 4}, 0)),
            "dimension 0 of output 'y' came out as 4, but its bound is 2");
}

TEST(Executor, ChecksItsInputs) {
  Program program = twoDeviceProgram("shared", "private");
  const Tensor good = int32Tensor({1, 2, 3, 4});
  program.inputs[0].requiredValue = good.data;
  Executor executor = must(create(program));

  EXPECT_EQ(runError(executor, {}), "input 'x' is missing");
  EXPECT_EQ(runError(executor, {good, good}), "too many inputs: 2 for a model that takes 1");
  EXPECT_EQ(runError(executor, {{{TENON_TYPE_F32, {4}}, good.data}}),
            "input 'x' must be int32[4], not float32[4]");
  EXPECT_EQ(runError(executor, {{{TENON_TYPE_I32, {2, 2}}, good.data}}),
            "input 'x' must be int32[4], not int32[2x2]");
  EXPECT_EQ(runError(executor, {{good.type, {}}}), "input 'x' has 0 bytes, but int32[4] takes 16");
  EXPECT_EQ(runError(executor, {int32Tensor({1, 2, 3, 5})}),
            "input 'x' decides a shape, and the model was compiled for another value of it");
  EXPECT_THAT(runOnce(executor, {1, 2, 3, 4}), ElementsAre(22, 44, 66, 88));
}

TEST(Executor, RunsAgainAfterAKernelFails) {
  Executor executor = must(create(twoDeviceProgram("private", "shared")));
  EXPECT_EQ(runError(executor, {int32Tensor({1, -2, 3, 4})}),
            "the run failed on 'fake:private': an element is negative");
  EXPECT_THAT(runOnce(executor, {1, 2, 3, 4}), ElementsAre(22, 44, 66, 88));
}

TEST(Executor, KeepsReportingALostDevice) {
  Program program = twoDeviceProgram("shared", "private");
  program.executables[1].binary = bytesOf("unplug");
  Executor executor = must(create(program));
  for (int run = 0; run < 2; ++run)
    EXPECT_EQ(runError(executor, {int32Tensor({1, 2, 3, 4})}),
              "the run failed on 'fake:private': the device was unplugged");
}

TEST(Executor, SaysWhyItCannotStart) {
  EXPECT_EQ(errorOf(create(twoDeviceProgram("shared", "absent"))),
            "cannot run on 'fake:absent': the board is not plugged in");

  Program program = twoDeviceProgram("shared", "private");
  program.devices[1].arenaSize = (1 << 20) - 8;
  EXPECT_EQ(errorOf(create(program)), "cannot run on 'fake:private': memory 'main' has 1048560 "
                                      "bytes free, and 1048568 are needed");
  program.executables[0].binary = bytesOf("sub");
  EXPECT_EQ(errorOf(create(program)),
            "cannot load a kernel on 'fake:shared': no kernel is named 'sub'");
  program.devices[1].plugin = "gone";
  EXPECT_THAT(errorOf(create(program)),
              HasSubstr("cannot run the model: no plugin is named 'gone' (known targets: fake:"));
  program.devices.pop_back();
  EXPECT_EQ(errorOf(create(program)),
            "the program is inconsistent: executable 1: device 1 does not exist");
}

TEST(Program, VerifierNamesThePartAtFault) {
  const auto faultAfter = [](auto spoil) {
    Program program = twoDeviceProgram("shared", "private");
    spoil(program);
    return errorOf(verify(program));
  };
  EXPECT_EQ(faultAfter([](Program &p) { p.devices[1].machine.memories.clear(); }),
            "device 1: it has no memory");
  EXPECT_EQ(faultAfter([](Program &p) { p.constants[0].device = 2; }),
            "constant 0: device 2 does not exist");
  EXPECT_EQ(faultAfter([](Program &p) { p.inputs[0].type.shape = {-4}; }),
            "input 0: int32[-4] is not a valid type");
  EXPECT_EQ(faultAfter([](Program &p) { p.inputs[0].type.shape = {1LL << 62}; }),
            "input 0: int32[4611686018427387904] is not a valid type");
  EXPECT_EQ(faultAfter([](Program &p) { p.inputs[0].requiredValue.emplace(3); }),
            "input 0: int32[4] takes 16 bytes, not 3");
  EXPECT_EQ(faultAfter([](Program &p) { p.outputs[0].range.size = 20; }),
            "output 0: int32[4] takes 16 bytes, not 20");
  EXPECT_EQ(faultAfter([](Program &p) { p.outputs[0].range.offset = UINT64_MAX; }),
            "output 0: 16 bytes at offset 18446744073709551615 leave an arena of 256 bytes");
  EXPECT_EQ(faultAfter([](Program &p) { launchAt(p, 0).executable = 2; }),
            "step 0: executable 2 does not exist");
  EXPECT_EQ(faultAfter([](Program &p) { launchAt(p, 0).executable = 1; }),
            "step 0: it runs on device 1, but has an argument on device 0");
  EXPECT_EQ(faultAfter([](Program &p) { launchAt(p, 0).inputs[1].offset = 4; }),
            "step 0: 16 bytes at offset 4 leave a constant of 16 bytes");
  EXPECT_EQ(faultAfter([](Program &p) { launchAt(p, 0).inputs[1].constant = 1; }),
            "step 0: constant 1 is not on device 0");
  EXPECT_EQ(faultAfter([](Program &p) { launchAt(p, 0).outputs[0].constant = 0; }),
            "step 0: it writes constant 0");
  EXPECT_EQ(faultAfter([](Program &p) { std::get<Program::Transfer>(p.steps[1]).to.size = 8; }),
            "step 1: it copies 16 bytes to a range of 8");
}

TEST(Program, VerifierChecksSymbolsAndControlFlow) {
  const auto faultAfter = [](auto spoil) {
    Program program = loopProgram("shared", "private");
    spoil(program);
    return errorOf(verify(program));
  };
  EXPECT_EQ(faultAfter([](Program &p) { p.steps[4] = Program::Jump{7}; }),
            "step 4: step 7 does not exist");
  EXPECT_EQ(faultAfter([](Program &p) { std::get<Program::Branch>(p.steps[0]).target = 7; }),
            "step 0: step 7 does not exist");
  EXPECT_EQ(
      faultAfter([](Program &p) { std::get<Program::Branch>(p.steps[0]).condition.size = 0; }),
      "step 0: bool[scalar] takes 1 bytes, not 0");
  EXPECT_EQ(
      faultAfter([](Program &p) { std::get<Program::Check>(p.steps[5]).condition.device = 2; }),
      "step 5: device 2 does not exist");
  EXPECT_EQ(faultAfter([](Program &p) { p.symbols[0].least = -1; }),
            "symbol 0: its least size is -1");
  EXPECT_EQ(faultAfter([](Program &p) { p.symbols[0].ranges[0].size = 4; }),
            "symbol 0: int64[scalar] takes 8 bytes, not 4");
  EXPECT_EQ(faultAfter([](Program &p) { p.symbols.emplace_back(); }),
            "symbol 2: it is the size of no input");
  EXPECT_EQ(faultAfter([](Program &p) { p.symbols.pop_back(); }),
            "input 0: symbol 1 does not exist");
  EXPECT_EQ(faultAfter([](Program &p) { p.inputs[0].boundedAxes[0].axis = 2; }),
            "input 0: dimension 2 does not exist");
  EXPECT_EQ(faultAfter([](Program &p) { p.outputs[0].extents[0].axis = 2; }),
            "output 0: dimension 2 does not exist");
}

} // namespace
} // namespace tenon::hal::test
